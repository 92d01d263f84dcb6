"""Appendix of exhibit files with their hashes, and of removed and purged files."""

from collections.abc import Iterator

from workbench.core.case.records import Document, Purge
from workbench.core.casework import disclosure
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import (
    Block,
    CellContent,
    Heading,
    Text,
    create_bullet_list,
    create_table,
)
from workbench.core.report.sections.exhibits import get_sorted_documents, select_described_documents
from workbench.core.utils.text import format_count


def build_files_appendix(context: ReportContext) -> Iterator[Block]:
    """Yield the tables of current, removed and purged files."""
    snapshot = context.snapshot
    described_hashes = {document.sha256 for document in select_described_documents(context)}
    if snapshot.documents:
        yield Text(
            "Each exhibit is a file, kept as it was received. Its SHA-256 is a fingerprint: any "
            "change to the file would give another.",
            keep=True,
        )
        yield create_table(
            (1, 9),
            ("Exhibit", "File, what the program found in it, and SHA-256"),
            (
                _build_file_row(context, document, is_described=document.sha256 in described_hashes)
                for document in get_sorted_documents(context)
            ),
        )
    if cautions := context.take_unprinted_cautions(
        context.collect_sample_cautions(snapshot.get_sorted_samples())
    ):
        yield from (Heading("Cautions on the other exhibits"), create_bullet_list(cautions))
    if removed_documents := disclosure.list_removed_documents(context.case, snapshot):
        yield Heading("Added and later removed")
        yield Text("They remain in the case file, and play no part in current results.", keep=True)
        yield create_table(
            (1, 9),
            ("Label", "File and SHA-256"),
            (
                (
                    document.exhibit,
                    [
                        snapshot.visibility.get_file_display_name(document, is_removed=True)
                        if context.options.include_removed_names
                        else "(name not printed)",
                        Text(document.sha256, "hash"),
                    ],
                )
                for document in removed_documents
            ),
        )
    if purges := snapshot.get_records(Purge):
        yield Heading("Taken out of the case file for good")
        yield create_table(
            (1, 9),
            ("Label", "When, why, and SHA-256"),
            (
                (
                    purge.exhibit,
                    [f"{purge.time}. Reason: {purge.reason}", Text(purge.document, "hash")],
                )
                for purge in purges
            ),
        )


def _build_file_row(
    context: ReportContext, document: Document, *, is_described: bool
) -> list[CellContent]:
    snapshot = context.snapshot
    samples = snapshot.get_document_samples(document.sha256)
    sentences = (
        [] if is_described else [f"{'; '.join(map(context.format_role_assignment, samples))}."]
    )
    sentences.append(
        f"{snapshot.get_file_display_name(document)}, {format_count(document.size, 'byte')}; "
        f"{context.get_document_summary(document)}."
    )
    sentences += [
        f"{snapshot.get_label(sample)} is {box.width} × {box.height} pixels at x {box.x}, y "
        f"{box.y}."
        for sample in samples
        if (box := sample.box)
    ]
    return [document.exhibit, [" ".join(sentences), Text(document.sha256, "hash")]]
