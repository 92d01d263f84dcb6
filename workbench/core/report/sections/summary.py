"""The opening blocks: case details, amendment notice and summary of conclusions."""

from collections.abc import Iterator

from workbench.core.casework import opinions, questions, reviews
from workbench.core.casework.case_details import get_details
from workbench.core.casework.checks.disclosures import DisclosureType
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import Block, Heading, Panel, Text, create_key_value_table
from workbench.core.report.sections import amendment, answers
from workbench.core.report.sections.automated_results import findings
from workbench.core.utils.text import format_list

NOT_STATED = "not stated"
_MAX_SUMMARY_FINDING_COUNT = 3


def build_opening_blocks(context: ReportContext, report_name: str) -> Iterator[Block]:
    """Yield the blocks between the table of contents and the first question."""
    if context.options.is_short:
        yield Text(
            f"This gives the conclusions of report {report_name} and the cautions that go with "
            f"them. "
            "The reasons, the illustrations and the method are in that report, which is the one "
            "to use as evidence.",
            "quiet",
        )
    yield from amendment.build_amendment_notice(context)
    yield from answers.build_disclosure_panel(context, None, list(_collect_case_cautions(context)))
    if context.questions[1:] and not context.options.is_short:
        yield from _build_conclusion_summary(context)


def build_case_details_table(context: ReportContext) -> Block:
    """Return a table of the case number, submitter, examiner, reviewer and dates."""
    case_details = get_details(context.snapshot)
    work_dates = [
        entry.time[:10]
        for entry in context.audit_entries
        if any(
            row[0] != IssuedReport.TYPE
            for change in entry.decode_changes()
            if (row := change.after)
        )
    ] or [context.audit_entries[0].time[:10]]
    reference = f" (reference {case_details.reference})" if case_details.reference else ""
    dates = (
        f"Received {case_details.received}"
        if case_details.received
        else "Date of receipt not stated",
        f"examined {' to '.join(dict.fromkeys((work_dates[0], work_dates[-1])))}",
        f"issued {context.issued_report.time[:10]}" if context.issued_report else "not issued",
    )
    return create_key_value_table(
        (
            ("Case number", Text(case_details.number or NOT_STATED, "strong")),
            ("Submitted by", (case_details.submitter or NOT_STATED) + reference),
            ("Examiner", get_laboratory(context.snapshot).examiner or NOT_STATED),
            ("Second examiner", _build_review_status(context)),
            ("Dates", "; ".join(dates)),
        )
    )


def _build_review_status(context: ReportContext) -> Text:
    current_reviews = context.current_reviews
    if current_reviews:
        text = "; ".join(
            f"{review.reviewer}, who {review.verdict_text}" for review in current_reviews
        )
        return Text(
            text, "plain" if all(review.agrees for review in current_reviews) else "caution"
        )
    if lapsed_reviews := context.snapshot.get_records(reviews.Review):
        reviewers = format_list(dict.fromkeys(review.reviewer for review in lapsed_reviews))
        return Text(f"None. The review by {reviewers} has lapsed.", "caution")
    return Text("None")


def _collect_case_cautions(context: ReportContext) -> Iterator[str]:
    """Yield the cautions that apply to all questions."""
    snapshot = context.snapshot
    if synthetic_labels := [
        document.exhibit for document in snapshot.documents.values() if document.synthetic
    ]:
        subject = (
            "Every exhibit"
            if len(synthetic_labels) == len(snapshot.documents)
            else format_list(synthetic_labels)
        )
        yield f"{subject}: synthetic, drawn by a computer and written by nobody."
    if not snapshot.visibility.can_see_names:
        yield "The examiner is examining first. Writers are shown by code, with no results."


def _build_conclusion_summary(context: ReportContext) -> Iterator[Block]:
    snapshot = context.snapshot
    yield Heading("The conclusions in brief", 1)
    yield Text("Each must be read with the reasons and cautions under its question.", keep=True)
    for question in context.questions:
        paragraphs = [
            Text(f"{question.number}. {questions.format_question(snapshot, question)}", "strong")
        ]
        for opinion in answers.get_sorted_opinions(context, question):
            stale_prefix = "Out of date: " * bool(
                opinions.get_opinion_stale_reason(snapshot, opinion)
            )
            paragraphs.append(Text(stale_prefix + answers.format_conclusion(context, opinion)))
        paragraphs += map(Text, opinions.describe_missing_opinions(snapshot, question))
        paragraphs += [
            Text(message, "caution")
            for message in findings.describe_opinion_conflicts(context, question)
        ]
        finding_messages = context.format_disclosures(question.number, DisclosureType.FINDING)
        if len(finding_messages) > _MAX_SUMMARY_FINDING_COUNT:
            finding_messages[_MAX_SUMMARY_FINDING_COUNT:] = [
                f"Further findings are under question {question.number}."
            ]
        yield Panel(paragraphs + [Text(message, "caution") for message in finding_messages])
