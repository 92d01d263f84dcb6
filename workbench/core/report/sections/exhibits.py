"""The exhibits section: the examiner's descriptions, and all role or writer changes."""

from collections.abc import Iterator

import cv2
import numpy as np

from workbench.core.case.cache import page_cache, page_images
from workbench.core.case.records import Document, Sample
from workbench.core.casework.checks.disclosures import DisclosureType
from workbench.core.casework.questions import format_sample_labels
from workbench.core.examination import crops
from workbench.core.plots.marks import find_content_box
from workbench.core.report.context import AppendixTitle, ReportContext, ReportSection
from workbench.core.report.document_model import (
    Block,
    CellContent,
    Heading,
    Picture,
    Text,
    create_table,
)
from workbench.core.utils.geometry import Box
from workbench.core.utils.text import format_count, format_list
from workbench.core.vocabulary import Kind, Role

REASSIGNMENTS_HEADING = "Changes of role or writer"
# Above this count, the report body describes only questioned exhibits and highlighted writers'.
_MAX_DESCRIBED_EXHIBITS = 60
_THUMBNAIL_SIZE_MM = 30, 16
# Margin around the cropped content, in thumbnail pixels.
_THUMBNAIL_MARGIN_PX = 6
# In a thumbnail, thin strokes differ from the background by only this many grey levels.
_MIN_THUMBNAIL_CONTRAST = 7
_ROLE_DEFINITIONS = {
    Role.QUESTIONED: "Questioned writing is writing whose writer is in doubt.",
    Role.KNOWN: "Known writing was submitted as a named person’s; that was not verified.",
    Role.UNLABELED: "Unlabeled writing is attributed to nobody, and is not in question.",
}
_FORM_DESCRIPTIONS = {
    "original": "Scanned from the original.",
    "copy": "Scanned from a copy.",
    "photograph": "From a photograph.",
}


def build_exhibits_section(context: ReportContext) -> Iterator[Block]:
    """Yield the exhibits section. The short version has a summary and no exhibit table."""
    snapshot, is_short = context.snapshot, context.options.is_short
    described_documents = [] if is_short else select_described_documents(context)
    yield Heading("The exhibits", 1)
    sentences = [_summarize_roles(context)]
    sentences += [
        definition
        for role, definition in _ROLE_DEFINITIONS.items()
        if snapshot.get_samples_by_role(role)
    ]
    if labels_without_form := [
        document.exhibit for document in described_documents if not document.form
    ]:
        subject = (
            "these"
            if len(labels_without_form) == len(described_documents) > 1
            else format_list(labels_without_form)
        )
        sentences.append(f"It is not recorded whether {subject} came from an original or a copy.")
    if described_documents and len(described_documents) < len(snapshot.documents):
        sentences.append(
            f"The appendix “{AppendixTitle.FILES}” lists those that are not described here."
        )
    sentences += context.format_disclosures(None, DisclosureType.REMOVED_FILES)
    yield Text(" ".join(sentences), keep=bool(described_documents))
    if described_documents:
        column_count = 3 if context.includes_section(ReportSection.PICTURES) else 2
        rows = (
            _build_exhibit_row(context, document, include_thumbnail=column_count == 3)
            for document in described_documents
        )
        yield create_table(
            (17, 120, 33)[:column_count],
            ("Exhibit", "What it is", "First page")[:column_count],
            rows,
        )
    if context.reassignments:
        yield Heading(REASSIGNMENTS_HEADING)
        yield create_table(
            (1, 4.2),
            ("When and who", "What changed, and why"),
            (
                ([reassignment.time[:10], Text(reassignment.user, "quiet")], reassignment.message)
                for reassignment in context.reassignments
            ),
        )


def get_sorted_documents(context: ReportContext) -> list[Document]:
    """Return the documents sorted by role: questioned, known, unlabeled."""
    document_hashes = dict.fromkeys(
        sample.document for sample in context.snapshot.get_sorted_samples()
    )
    return [context.snapshot.documents[sha256] for sha256 in document_hashes]


def select_described_documents(context: ReportContext) -> list[Document]:
    """Return the documents described in the report body, at most `_MAX_DESCRIBED_EXHIBITS`."""
    snapshot, documents = context.snapshot, get_sorted_documents(context)
    if len(documents) <= _MAX_DESCRIBED_EXHIBITS:
        return documents
    highlighted_writers = {
        writer
        for sample in context.questioned_samples
        for writer in context.get_highlighted_writers(sample)
    }
    samples = (
        sample
        for sample in snapshot.samples.values()
        if sample.role == Role.QUESTIONED or sample.writer in highlighted_writers
    )
    selected_hashes = {sample.document for sample in samples}
    return [document for document in documents if document.sha256 in selected_hashes][
        :_MAX_DESCRIBED_EXHIBITS
    ]


def _summarize_roles(context: ReportContext) -> str:
    snapshot = context.snapshot
    labels_by_role: dict[Role, dict[str, None]] = {}
    for sample in snapshot.get_sorted_samples():
        labels_by_role.setdefault(sample.role, {})[snapshot.documents[sample.document].exhibit] = (
            None
        )
    role_summary = "; ".join(
        f"{role} writing in {format_list(role_labels, 4)}"
        for role, role_labels in labels_by_role.items()
    )
    exhibit_count = format_count(len(snapshot.documents), "exhibit")
    return f"The case holds {exhibit_count}{': ' * bool(role_summary)}{role_summary}."


def _build_exhibit_row(
    context: ReportContext, document: Document, *, include_thumbnail: bool
) -> list[CellContent]:
    snapshot = context.snapshot
    samples = snapshot.get_document_samples(document.sha256)
    is_hidden = snapshot.visibility.should_hide_metadata(samples)
    lines = [] if is_hidden else [document.description]
    for sample in samples:
        assignment = context.format_role_assignment(sample)
        is_whole_document = len(samples) == 1 and sample.page is None
        description = (
            assignment[0].upper() + assignment[1:]
            if is_whole_document
            else f"{format_sample_labels(snapshot, [sample])}: {assignment}"
        )
        lines.append(
            f"{description}. {format_sample_metadata(sample, is_hidden=is_hidden)}".strip()
        )
    row: list[CellContent] = [
        Text(document.exhibit, "strong"),
        [
            *lines,
            *(
                [Text(custody_text, "quiet")]
                if (custody_text := _describe_custody(document, is_hidden))
                else []
            ),
        ],
    ]
    return [*row, _build_thumbnail(context, document)] if include_thumbnail else row


def format_sample_metadata(sample: Sample, *, is_hidden: bool) -> str:
    """Return the metadata of `sample` as "Name: value." phrases; `is_hidden` omits its source."""
    metadata = {
        "Kind": sample.kind != Kind.UNSTATED and sample.kind,
        "Written": sample.written,
        "Obtained": sample.role == Role.KNOWN and sample.obtained,
        "Source": not is_hidden and sample.provenance,
        "Series": sample.series,
    }
    return " ".join(f"{name}: {value.rstrip('.')}." for name, value in metadata.items() if value)


def _describe_custody(document: Document, is_hidden: bool) -> str:
    sentences = ["Synthetic." * document.synthetic, _FORM_DESCRIPTIONS.get(document.form, "")]
    for verb, date, preposition, person in (
        ("Received", document.received, "from", document.received_from),
        ("Returned", document.returned, "to", document.returned_to),
    ):
        parts = [f"on {date}"] * bool(date) + [f"{preposition} {person}"] * bool(
            person and not is_hidden
        )
        sentences.append(f"{verb} {' '.join(parts)}." if parts else "")
    return " ".join(filter(None, sentences))


def _build_thumbnail(context: ReportContext, document: Document) -> Picture:
    context.progress(0, 0)
    case, snapshot = context.case, context.snapshot
    state = page_cache.PageState.from_snapshot(snapshot, document.sha256, 0)
    if any(
        sample.kind == Kind.SIGNATURE for sample in snapshot.get_document_samples(document.sha256)
    ):
        # The cached thumbnail is deskewed.
        jpeg = page_images.render_thumbnail(
            page_cache.load_scan(case, document.sha256, 0),
            crops.load_sheet_layout(case, state).transform,
        )
    else:
        jpeg = page_cache.load_thumbnail(case, state)
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    image_box = Box(0, 0, pixels.shape[1], pixels.shape[0])
    content_box = (find_content_box(pixels, _MIN_THUMBNAIL_CONTRAST) or image_box).expand(
        _THUMBNAIL_MARGIN_PX
    ).intersect(image_box) or image_box
    png = page_images.encode_png(pixels[content_box.slices])
    description = f"The first page of {document.exhibit}"
    return Picture.fit_to_size(png, description, *_THUMBNAIL_SIZE_MM, framed=True)
