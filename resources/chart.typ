// Prints a chart, one sheet to a page. Every string is shown as text, and none is read as markup.
#let chart = json("chart.json")
// The page is designed for A4, and every length grows with the paper.
#let unit = chart.scale * 1mm

#set document(title: chart.title)
#set text(size: 3.2 * unit, lang: "en", hyphenate: false, ligatures: false)
#set par(leading: 0.5em, spacing: 0.9em)
#set page(
  width: chart.width * 1mm,
  height: chart.height * 1mm,
  margin: (x: (chart.width * 1mm - chart.sheet_width * unit) / 2, y: 15 * unit),
  footer: context {
    set text(2.8 * unit, rgb("#505a66"))
    grid(
      columns: (1fr, auto), column-gutter: 8 * unit,
      chart.footer, [Page #counter(page).display() of #counter(page).final().first()],
    )
  },
)
#show regex("[^\s-]{24,}"): it => it.text.clusters().map(box).join()

#for sheet in chart.sheets {
  pagebreak(weak: true)
  block(below: 4 * unit, text(6 * unit, weight: "bold", chart.title))
  block(below: 3 * unit, image(sheet.file, width: 100%, alt: chart.title))
  if sheet.key.len() > 0 {
    grid(columns: (1fr, 1fr), column-gutter: 5 * unit, row-gutter: 1.8 * unit, ..sheet.key.map(strong))
  }
  par(chart.caption)
}
