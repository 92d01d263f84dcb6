"""The case notes: the examiner's whole working record as one document, apart from the report."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched

from workbench.core.case.case import Case
from workbench.core.case.checks import checker
from workbench.core.casework import disclosure, document_observations, questions, reviews
from workbench.core.casework.checks.disclosures import format_disclosures, strip_advice
from workbench.core.casework.notes import bench_notes, suitability
from workbench.core.casework.notes.exemplar_requests import format_request_writer, load_requests
from workbench.core.casework.notes.suitability import Criterion, SuitabilityAssessment
from workbench.core.examination import crops, worksheet
from workbench.core.examination.observations import Observation, format_habit
from workbench.core.examination.worksheet import Worksheet
from workbench.core.report import builder
from workbench.core.report.appendix import case_record, files, history, image_processing, results
from workbench.core.report.context import (
    AppendixTitle,
    ReportContext,
    ReportOptions,
    ReportSection,
)
from workbench.core.report.document_model import (
    Block,
    CellContent,
    Heading,
    Overview,
    PaperSize,
    Report,
    Text,
    create_bullet_list,
    create_key_value_table,
    create_table,
)
from workbench.core.report.exemplar_sheet import build_collection_list
from workbench.core.report.sections import (
    comparison,
    document_evidence,
    illustrations,
    inks,
    signatures,
)
from workbench.core.report.sections.suitability import CRITERIA_DEFINITIONS, format_ratings
from workbench.core.report.writers.pdf import render_pdf
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Role

DESCRIPTION = "the case notes"
_WORKSHEET_COLUMNS_PER_TABLE = 4
_WORKSHEET_LEGEND = (
    "A finding’s significance is in brackets. “Absent” means absent from the known writing."
)


def render_case_notes(
    case: Case, paper_size: PaperSize = PaperSize.A4, progress: ProgressCallback = ignore_progress
) -> bytes:
    """Return the case notes as a PDF."""
    return render_pdf(build_case_notes(case, paper_size, progress))


def build_case_notes(
    case: Case, paper_size: PaperSize = PaperSize.A4, progress: ProgressCallback = ignore_progress
) -> Report:
    """Return the case notes of the current state of `case`; a blind reviewer may not see them."""
    snapshot = case.get_snapshot()
    snapshot.visibility.require_opinions("An export of the case notes")
    options = ReportOptions(frozenset(ReportSection), paper_size)
    context = ReportContext(case, snapshot, options, progress=progress)
    sections = {
        "Bench notes": _build_bench_notes,
        "Suitability assessments": _build_assessments,
        "Findings and outstanding items": _build_disclosures,
        "Worksheets": _build_worksheets,
        "Observations and figures": _build_figures,
        "Exemplar requests": _build_exemplar_requests,
        ReportSection.CORRECTIONS.heading: image_processing.build_corrections_appendix,
        "Runs": results.build_run_history,
        AppendixTitle.HISTORY: history.build_history_appendix,
        AppendixTitle.FILES: files.build_files_appendix,
        "Audit trail": case_record.build_audit_log_appendix,
    }
    case_name = builder.get_case_name(case, snapshot)
    identifier = f"{case_name}-notes-{snapshot.entry_id}"
    last_entry = f"Number {snapshot.entry_id:,}, {context.audit_entries[-1].time}"
    blocks: list[Block] = [
        create_key_value_table(
            (
                ("Case number", Text(case_name, "strong")),
                *(
                    (f"Question {question.number}", questions.format_question(snapshot, question))
                    for question in context.questions
                ),
                ("Last audit entry", [last_entry, Text(snapshot.last_hash, "hash")]),
            )
        ),
        Overview([(title, index) for index, title in enumerate(sections)]),
    ]
    for title, build_section in sections.items():
        blocks += [Heading(title, 1), *(list(build_section(context)) or [Text("None.", "quiet")])]
    blocks.append(Text(f"End of case notes {identifier}", "end"))
    document = builder.create_document(
        case, snapshot, "Case notes", identifier, paper_size, blocks, "Case notes – not a report"
    )
    document.footer_label = "Case notes"
    return document


def _build_bench_notes(context: ReportContext) -> Iterator[Block]:
    for versions in bench_notes.list_note_versions(context.snapshot):
        subject = bench_notes.format_subject(context.snapshot, versions[0].subject)
        yield Heading(f"Note {versions[0].number}. {subject}")
        for index, note in enumerate(versions):
            attribution = bench_notes.format_attribution(note)
            status = "" if note is versions[-1] else " Superseded by the amendment below."
            yield Text(
                f"{'Amended' if index else 'Written'} {attribution}.{status}", "quiet", keep=True
            )
            yield Text(note.text, "quiet" if status else "plain")


def _build_assessments(context: ReportContext) -> Iterator[Block]:
    """Yield every assessment ever stored of each current sample, beside the program's findings."""
    snapshot = context.snapshot
    assessments_by_sample, findings_by_sample = defaultdict(list), defaultdict(list)
    for assessment in disclosure.list_historical_records(
        context.case, snapshot, SuitabilityAssessment
    ):
        assessments_by_sample[assessment.sample].append(assessment)
    samples = snapshot.get_sorted_samples()
    assessed_samples = [sample for sample in samples if sample.id in assessments_by_sample]
    if not assessed_samples:
        return
    for finding in checker.check_case(context.case, snapshot, context.progress):
        for sample_id in finding.samples:
            findings_by_sample[sample_id].append(finding.sentence)
    current_ids = {record.id for record in snapshot.get_records(SuitabilityAssessment)}
    rows: list[tuple[CellContent, ...]] = []
    for sample in assessed_samples:
        summary = context.get_document_summary(snapshot.documents[sample.document])
        program_texts = [
            *suitability.describe_sample(snapshot, sample, summary),
            *map(strip_advice, (*findings_by_sample[sample.id], *summary.warnings)),
        ]
        rows.append(
            (
                [
                    Text(snapshot.get_label(sample), "strong"),
                    snapshot.get_writer_display_name(sample.writer),
                ],
                [
                    text
                    for assessment in assessments_by_sample[sample.id]
                    for text in _format_assessment(assessment, assessment.id in current_ids)
                ],
                program_texts,
            )
        )
    yield Text(CRITERIA_DEFINITIONS, "quiet", keep=True)
    yield create_table(
        (1.3, 4.4, 3.6), ("Sample", "Assessment", "Stated facts and the program’s findings"), rows
    )
    if unassessed := [sample for sample in samples if sample.id not in assessments_by_sample]:
        yield Text(f"Not assessed: {questions.format_sample_labels(snapshot, unassessed, 60)}.")


def _format_assessment(assessment: SuitabilityAssessment, is_current: bool) -> list[Text]:
    ratings = zip(Criterion, format_ratings(assessment.suitability), strict=True)
    rating_text = " ".join(f"{criterion.capitalize()}: {rating}." for criterion, rating in ratings)
    attribution = (
        f"{assessment.time}, {assessment.author}"
        + ", as reviewer" * bool(assessment.blind_review)
        + ". Since changed or withdrawn" * (not is_current)
    )
    return [
        Text(f"{attribution}.", "quiet"),
        Text(
            f"{rating_text}\n{assessment.suitability.note}".strip(),
            "plain" if is_current else "quiet",
        ),
    ]


def _build_disclosures(context: ReportContext) -> Iterator[Block]:
    if messages := format_disclosures(context.snapshot, context.disclosures):
        yield create_bullet_list(messages)


def _build_worksheets(context: ReportContext) -> Iterator[Block]:
    """Yield the examiner's recorded rows and columns, with each observation in one worksheet."""
    snapshot = context.snapshot
    pending = set(
        reviews.exclude_reviewer_observations(snapshot, snapshot.get_records(Observation))
    )
    for item in snapshot.get_sorted_samples(Role.QUESTIONED, Role.UNLABELED, Role.KNOWN):
        if not any(item.id in (record.first, record.second) for record in pending):
            continue
        sheet = Worksheet.from_sample(snapshot, item)
        columns: list[tuple[str, dict[str, str]]] = []
        for reference, *_ in sheet.columns:
            cells = {}
            for habit in sheet.habits:
                if cell := [
                    record for record in sheet.get_cell(reference, habit) if record in pending
                ]:
                    cells[habit] = worksheet.format_cell(cell)
                    pending.difference_update(cell)
            if cells:
                columns.append((crops.get_group_label(snapshot, reference), cells))
        if columns:
            yield Heading(f"Worksheet of {snapshot.get_label(item)}")
        for batch in batched(columns, _WORKSHEET_COLUMNS_PER_TABLE, strict=False):
            yield create_table(
                (1.2, *(1,) * len(batch)),
                ("Habit", *(heading for heading, _ in batch)),
                (
                    (format_habit(habit), *(cells.get(habit, "–") for _, cells in batch))
                    for habit in sheet.habits
                    if any(habit in cells for _, cells in batch)
                ),
                keep_together=True,
            )
            yield from (Text(text, "quiet") for text in context.take_unprinted([_WORKSHEET_LEGEND]))


def _build_figures(context: ReportContext) -> Iterator[Block]:
    """Yield each annotated page, then all observations, charts, overlays and work on inks."""
    snapshot = context.snapshot
    yield from illustrations.build_page_illustrations(
        context, (), snapshot.get_sorted_samples(), {}
    )
    yield from comparison.build_evidence_blocks(
        context, None, *comparison.take_unprinted_evidence(context, None)
    )
    yield from signatures.build_overlay_figures(context, None)
    yield from signatures.build_omitted_overlay_notes(context)
    for question in context.questions:
        if document_observations.list_observations(snapshot, question):
            yield Heading(f"Question {question.number}")
            yield from document_evidence.build_document_evidence(context, question)
    yield from inks.build_ink_evidence(context, snapshot.documents)


def _build_exemplar_requests(context: ReportContext) -> Iterator[Block]:
    for request in load_requests(context.case, context.snapshot):
        past_snapshot = context.get_snapshot_at_creation(request)
        writer = format_request_writer(past_snapshot, request) or "a person with no known writing"
        yield Heading(f"Question {request.question}: {writer}")
        yield Text(f"Requested {request.time}, {request.author}.", "quiet", keep=True)
        yield build_collection_list(request)
        yield create_key_value_table(
            (
                ("Dictation", " / ".join(request.dictation.splitlines())),
                ("Missing characters", " ".join(request.missing_characters) or "None listed"),
            )
        )
