"""Assembly of the report from its sections, as a draft or for issue."""

__lazy_modules__ = ["workbench.core.report.writers.word"]

from collections.abc import Callable, Iterator
from dataclasses import replace
from string import ascii_uppercase

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.verification import verifier
from workbench.core.casework import issued_reports
from workbench.core.casework.case_details import get_details
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.errors import WorkbenchError
from workbench.core.report.appendix import (
    case_record,
    files,
    history,
    image_processing,
    known_pages,
    measurements,
    results,
)
from workbench.core.report.context import AppendixTitle, ReportContext, ReportOptions, ReportSection
from workbench.core.report.document_model import (
    Block,
    Heading,
    Overview,
    PaperSize,
    Picture,
    Report,
    Text,
    iter_leaf_blocks,
)
from workbench.core.report.sections import answers, comparison, declaration, exhibits, inks, summary
from workbench.core.report.writers.pdf import render_pdf
from workbench.core.report.writers.word import render_docx
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

TITLE = "Report of a handwriting examination"
SHORT_TITLE = "Short report of a handwriting examination"
DRAFT_NOTICE = "DRAFT – not issued, and not to be relied on"
SYNTHETIC_NOTICE = "Contains synthetic pages"
_LOGO_SIZE_MM = (45, 18)
# Amount of report text, about six lines, that must share a page with the signatures.
_MIN_CHARS_ABOVE_SIGNATURES = 600

_SectionBuilder = Callable[[ReportContext], Iterator[Block]]
_APPENDICES: tuple[tuple[str, _SectionBuilder], ...] = (
    (AppendixTitle.RESULTS, results.build_results_appendix),
    (AppendixTitle.HISTORY, history.build_history_appendix),
    (AppendixTitle.FILES, files.build_files_appendix),
    (ReportSection.FEATURES.heading, measurements.build_measurements_appendix),
    (ReportSection.CORRECTIONS.heading, image_processing.build_corrections_appendix),
    (ReportSection.KNOWN_PAGES.heading, known_pages.build_known_pages_appendix),
    ("The case record", case_record.build_case_record_appendix),
    (ReportSection.TRAIL.heading, case_record.build_audit_log_appendix),
)


def build_report(context: ReportContext) -> Report:
    """Build the report: the questions, the exhibits, the signatures and the appendices."""
    snapshot, is_short = context.snapshot, context.options.is_short
    snapshot.visibility.require_opinions("The report")
    draft_name = f"{get_case_name(context.case, snapshot)}-draft-{snapshot.entry_id}"
    name = context.issued_report.name if context.issued_report else draft_name
    identifier = format_short_identifier(name) if is_short else name
    blocks = list(summary.build_opening_blocks(context, name))
    for question in context.questions:
        blocks += answers.build_question_section(context, question)
    for build_section in (
        comparison.build_other_evidence_section,
        inks.build_inks_section,
        exhibits.build_exhibits_section,
        declaration.build_limitations_section,
        declaration.build_review_section,
    ):
        blocks += build_section(context)
    blocks += declaration.build_declaration_section(context, identifier)
    _keep_with_signatures(blocks)
    blocks.append(declaration.build_signature_block(context))
    if not is_short:
        blocks = _add_tables_of_contents(blocks, list(_build_appendices(context)))
    blocks.insert(0, summary.build_case_details_table(context))
    blocks[-1].keep = is_short or blocks[-1].keep
    blocks.append(Text(f"End of report {identifier}", "end"))
    return create_document(
        context.case,
        snapshot,
        SHORT_TITLE if is_short else TITLE,
        identifier,
        context.options.paper_size,
        blocks,
        DRAFT_NOTICE * (context.issued_report is None),
    )


def create_document(
    case: Case,
    snapshot: CaseSnapshot,
    title: str,
    identifier: str,
    paper_size: PaperSize,
    blocks: list[Block],
    notice: str = "",
) -> Report:
    """Return `blocks` under the laboratory's letterhead, with `notice` on every page."""
    laboratory_record, logo = get_laboratory(snapshot), None
    if laboratory_record.sha256:
        png = case.read_file(laboratory_record.sha256)
        logo = Picture.fit_to_size(png, "The laboratory’s logo", *_LOGO_SIZE_MM)
    has_synthetic_pages = any(document.synthetic for document in snapshot.documents.values())
    return Report(
        title,
        identifier,
        laboratory_record.name or "Laboratory not stated",
        laboratory_record.address,
        logo,
        " · ".join(filter(None, (notice, SYNTHETIC_NOTICE * has_synthetic_pages))),
        paper_size,
        blocks,
    )


def _keep_with_signatures(blocks: list[Block]) -> None:
    """Set `keep` on the last `blocks`, so that the signatures are never alone on a page."""
    character_count = 0
    for block in reversed(blocks):
        if character_count >= _MIN_CHARS_ABOVE_SIGNATURES:
            break
        block.keep = True
        character_count += sum(
            len(part.text) for part in iter_leaf_blocks(block) if isinstance(part, Text)
        )


def _add_tables_of_contents(body: list[Block], appendices: list[Block]) -> list[Block]:
    """Join `body` and `appendices`, each preceded by its own table of contents."""
    blocks = [*body, Heading("Appendices", 1, new_page=True), *appendices]
    titles = [block.text for block in blocks if isinstance(block, Heading) and block.level == 1]
    entries = [(title, index) for index, title in enumerate(titles)]
    split_index = sum(isinstance(block, Heading) and block.level == 1 for block in body) + 1
    blocks.insert(len(body) + 1, Overview(entries[split_index:]))
    return [Overview(entries[:split_index]), *blocks]


def _build_appendices(context: ReportContext) -> Iterator[Block]:
    letters = iter(ascii_uppercase)
    for title, build_section in _APPENDICES:
        if blocks := list(build_section(context)):
            yield Heading(f"Appendix {next(letters)}. {title}", 1)
            yield from blocks


def get_case_name(case: Case, snapshot: CaseSnapshot) -> str:
    """Return the case number, or the stem of the case file if no number is set."""
    return get_details(snapshot).number or case.path.stem


def format_short_identifier(name: str) -> str:
    """Return the identifier of the short version of the report `name`."""
    return f"{name}-short"


def serialize_report(report: Report, suffix: str) -> bytes:
    """Return `report` as DOCX if `suffix` is "docx", and otherwise as PDF."""
    if suffix == "docx":
        return render_docx(report)
    return render_pdf(report)


def build_draft(
    case: Case, options: ReportOptions, progress: ProgressCallback = ignore_progress
) -> Report:
    """Return a draft report of the current state of `case`."""
    return build_report(ReportContext(case, case.get_snapshot(), options, progress=progress))


def issue_report(
    case: Case,
    options: ReportOptions,
    reason: str = "",
    progress: ProgressCallback = ignore_progress,
    expected_snapshot: CaseSnapshot | None = None,
) -> issued_reports.IssuedReport:
    """Verify `case`, then permanently store its full and short reports.

    Fails if the case has changed since `expected_snapshot`. For any report after the first,
    `reason` explains the amendment.
    """
    snapshot = expected_snapshot or case.get_snapshot()
    report = issued_reports.prepare_next_report(case, snapshot, reason)
    if errors := verifier.verify_case(case, progress).faults:
        raise WorkbenchError(f"No report was issued, as the case is not intact. {errors[0]}")
    full_pdf, short_pdf = (
        render_pdf(
            build_report(
                ReportContext(case, snapshot, replace(options, is_short=is_short), report, progress)
            )
        )
        for is_short in (False, True)
    )
    progress(1, 1)
    return issued_reports.store_report(case, snapshot, report, full_pdf, short_pdf)
