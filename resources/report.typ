// Prints a report's blocks. Every string in them is shown as text, and none is read as markup.
#let report = json("report.json")

#let accent = rgb("#1f3f66")
#let quiet = rgb("#505a66")
#let rule = rgb("#c3c9d1")
#let caution = rgb("#8a3b00")

#set document(title: report.title + " " + report.identifier, author: report.laboratory)
// After the first, which is part of Typst, fonts for other scripts are used where installed.
#set text(size: 10.5pt, lang: "en", hyphenate: false, ligatures: false, font: (
  "Libertinus Serif", "Noto Serif", "Noto Naskh Arabic", "Noto Serif Devanagari", "DejaVu Sans",
))
// Fixed edges keep the lines evenly spaced, whichever fonts they mix.
#set text(top-edge: 0.68em, bottom-edge: "baseline")
#set par(leading: 0.58em, spacing: 0.95em)
#set page(
  width: report.width * 1mm,
  height: report.height * 1mm,
  margin: (x: report.margin * 1mm, top: 21mm, bottom: 22mm),
  header: align(center, text(8.5pt, caution, weight: "bold", report.mark)),
  footer: context {
    set text(8.5pt, quiet)
    block(stroke: (top: 0.4pt + rule), inset: (top: 5pt), grid(
      columns: (1fr, auto), column-gutter: 8mm,
      [#report.footer_label #report.identifier],
      [Page #counter(page).display() of #counter(page).final().first()],
    ))
  },
)
#show heading: set text(accent)
#show heading.where(level: 1): set text(14pt)
#show heading.where(level: 1): set block(above: 1.7em, below: 0.8em)
#show heading.where(level: 2): set text(11pt)
#show heading.where(level: 2): set block(above: 1.3em, below: 0.7em)

// A word too long for its column, such as a file's name, is broken rather than left to overflow.
#let long-word = regex("[^\s-]{24,}|[\d-]{28,}")
#let breakable(words) = if words.contains(long-word) {
  show long-word: it => it.text.clusters().map(box).join()
  words
} else { words }

#let words(it) = if it.look == "hash" {
  text(font: "DejaVu Sans Mono", size: 7.2pt, it.text)
} else {
  let body = breakable(it.text)
  if it.look == "strong" { strong(body) }
  else if it.look == "lead" { text(12pt, body) }
  else if it.look == "item" { list(body) }
  else if it.look == "end" { text(accent, strong(body)) }
  else if it.look == "quiet" { text(quiet, size: 0.94em, body) }
  else if it.look == "caution" { text(caution, weight: "bold", body) }
  else { body }
}

#let picture(it) = box(
  ..if it.framed { (stroke: 0.5pt + rule, outset: 0.5pt) },
  image(
    it.file, alt: it.description,
    width: it.width_mm * 1mm, height: it.height_mm * 1mm,
  ),
)

#let captioned(it) = block(breakable: false, {
  picture(it)
  if it.caption != "" { block(above: 0.5em, text(quiet, 8.8pt, it.caption)) }
})

#let part(it) = if it.type == "Picture" { captioned(it) } else { words(it) }
#let parts(all, gap: 0.75em) = if all.len() == 1 { part(all.first()) } else {
  for it in all { block(above: gap, below: gap, part(it)) }
}

// A short row stays on one page. A long one must be free to go on to the next.
#let is-long(row) = row.any(cell => {
  let lengths = cell.map(it => it.at("text", default: "").split("\n").map(str.len)).flatten()
  lengths.len() > 12 or lengths.sum(default: 0) > 800
})

#let tabulated(it) = {
  set text(if it.ruled { 9.5pt } else { 10.5pt })
  table(
    columns: it.shares.map(share => share * 1fr),
    inset: if it.ruled { (x: 4pt, y: 4.8pt) } else { (left: 0pt, right: 8pt, y: 3.4pt) },
    stroke: if it.ruled { (x: none, top: none, bottom: 0.4pt + rule) },
    fill: (_, y) => if y == 0 and it.headings != () { rgb("#e9edf3") },
    ..if it.headings != () {
      (table.header(..it.headings.map(heading => text(accent, strong(words(heading))))),)
    },
    ..for row in it.rows {
      let long = is-long(row)
      row.map(cell => table.cell(breakable: long, parts(cell)))
    },
  )
}

#let signatures(it) = block(breakable: false, inset: (top: 15mm), grid(
  columns: (1fr, 1fr), column-gutter: 14mm, row-gutter: 18mm,
  ..it.signers.map(lines => block(
    width: 100%, stroke: (top: 0.6pt), inset: (top: 5pt), parts(lines),
  )),
))

#let overview(it) = context text(9pt, quiet, {
  let places = query(heading.where(level: 1)).map(each => each.location())
  let entries = it.entries.map(((name, number)) => {
    box(link(places.at(number))[#name, page #places.at(number).page()])
  })
  [#strong[Contents.] #entries.join([ · ])]
})

#let body(it) = if it.type == "Text" {
  if it.look == "end" { v(4mm) + align(center, words(it)) }
  else if it.look == "item" { words(it) }
  else { par(words(it)) }
} else if it.type == "Picture" {
  captioned(it)
} else if it.type == "Table" {
  tabulated(it)
} else if it.type == "Bullets" {
  list(spacing: 0.7em, ..it.items.map(words))
} else if it.type == "Panel" {
  block(
    width: 100%, inset: (x: 9pt, y: 7pt), breakable: is-long((it.parts,)),
    fill: rgb(if it.caution { "#fcf2e3" } else { "#f0f3f8" }),
    stroke: (left: 2pt + if it.caution { caution } else { accent }),
    parts(it.parts, gap: 0.8em),
  )
} else if it.type == "Signatures" {
  signatures(it)
} else {
  overview(it)
}

#let shown(it) = if it.type == "Heading" {
  if it.new_page { pagebreak(weak: true) }
  heading(level: it.level, outlined: it.level == 1, bookmarked: true, breakable(it.text))
} else {
  block(width: 100%, sticky: it.keep, breakable: not it.at("whole", default: false), body(it))
}

#block(stroke: (bottom: 1pt + accent), inset: (bottom: 8pt), grid(
  columns: (1fr, auto), column-gutter: 8mm, align: horizon,
  {
    text(13pt, accent, strong(breakable(report.laboratory)))
    if report.address != "" { block(above: 0.7em, text(9pt, quiet, report.address)) }
  },
  if report.logo != none { picture(report.logo) },
))
#show title: set text(19pt, accent)
#show title: set block(above: 0.9em, below: 0.7em)
#title(report.title)

#for it in report.blocks { shown(it) }
