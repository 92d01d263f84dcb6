"""The section for one question: conclusions, reasons, cautions and illustrations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.core.case.records import Document, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import disclosure, opinions, questions, reviews
from workbench.core.casework.checks.disclosures import (
    MAX_CAUTIONED_WRITER_COUNT,
    DisclosureType,
)
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.questions import Question
from workbench.core.report.context import AppendixTitle, ReportContext, ReportSection
from workbench.core.report.document_model import (
    Block,
    Heading,
    Panel,
    Text,
    create_bullet_list,
    create_key_value_table,
)
from workbench.core.report.sections import (
    comparison,
    document_evidence,
    exhibits,
    illustrations,
    signatures,
)
from workbench.core.report.sections.automated_results import findings
from workbench.core.report.sections.suitability import build_suitability_table
from workbench.core.utils.text import casefold_name, format_count, format_list

_EARLIER_CAUTIONS_NOTE = (
    "The cautions on this writing that stand under an earlier question apply here too."
)


def build_question_section(context: ReportContext, question: Question) -> Iterator[Block]:
    """Yield the blocks of the section for `question`."""
    snapshot, is_short = context.snapshot, context.options.is_short
    items = questions.list_items(snapshot, question)
    comparison_samples = questions.list_reference_samples(snapshot, question)
    yield Heading(f"Question {question.number}" if context.questions[1:] else "The question", 1)
    yield Text(questions.format_question(snapshot, question), "lead", keep=True)
    if not items:
        yield Text("The case holds no questioned writing for this question.")
        yield from build_disclosure_panel(context, question.number)
        return
    yield _build_proposition_table(context, question, items, comparison_samples)
    yield Heading("The examiner’s conclusion" + ("" if is_short else ", and the reasons"))
    for opinion in get_sorted_opinions(context, question):
        yield Panel(list(_build_opinion_paragraphs(context, opinion)))
    yield from build_disclosure_panel(context, question.number)
    suitability_blocks = [] if is_short else list(build_suitability_table(context, question))
    if question.remarks or suitability_blocks:
        yield from (Heading(questions.TEXT_FIELD_LABELS["remarks"]), *suitability_blocks)
        yield from [Text(question.remarks)] if question.remarks else []
    if question.method and not is_short:
        yield from (Heading(questions.TEXT_FIELD_LABELS["method"]), Text(question.method))
    cautions = list(_collect_cautions(context, question, items, comparison_samples))
    has_repeated_cautions = any(map(context.is_printed, cautions))
    if (
        cautions := context.take_unprinted_cautions(cautions)
        + [_EARLIER_CAUTIONS_NOTE] * has_repeated_cautions
    ):
        yield from (Heading("Cautions"), create_bullet_list(cautions))
    if question.kind_spec.concerns_documents:
        yield from document_evidence.build_document_evidence(context, question)
        return
    yield from findings.build_automated_results(context, question)
    yield from signatures.build_signature_comparisons(context, question)
    observations_by_number, charts = comparison.take_unprinted_evidence(context, question)
    if context.includes_section(ReportSection.PICTURES):
        crops_by_number = {
            number: observation.crops for number, observation in observations_by_number.items()
        }
        yield from illustrations.build_page_illustrations(
            context, items, comparison_samples, crops_by_number
        )
    yield from comparison.build_evidence_blocks(context, question, observations_by_number, charts)
    yield from signatures.build_overlay_figures(context, items)


def _build_proposition_table(
    context: ReportContext,
    question: Question,
    items: list[Sample],
    comparison_samples: list[Sample],
) -> Block:
    snapshot = context.snapshot
    concerns_documents = question.kind_spec.concerns_documents
    questioned_text = questions.format_item_labels(snapshot, question.kind_spec, items, 30)
    document = snapshot.documents[items[0].document]
    is_hidden = snapshot.visibility.should_hide_metadata(
        snapshot.get_document_samples(document.sha256)
    )
    is_whole_document = concerns_documents or items[0].page is None
    if len(items) == 1 and is_whole_document and document.description and not is_hidden:
        questioned_text += f": {document.description}"
    proposition_labels = "First proposition", "The alternative"
    propositions = zip(
        proposition_labels, questions.format_propositions(snapshot, question), strict=True
    )
    proposition_rows = [(label, text) for label, text in propositions if text]
    if concerns_documents:
        return create_key_value_table(
            (("Document in question", questioned_text), *proposition_rows)
        )
    writer_names = questions.list_writers(snapshot, question)
    writer_labels = [
        opinions.format_writer_with_exhibits(snapshot, writer, items) for writer in writer_names
    ]
    comparison_text = {
        ComparisonTarget.WRITERS: f"The known writing of {format_list(writer_labels)}"
        if writer_labels
        else "",
        ComparisonTarget.EACH_OTHER: "Each other",
        ComparisonTarget.THE_REST: questions.format_sample_labels(snapshot, comparison_samples),
    }[question.kind_spec.comparison_target]
    return create_key_value_table(
        (
            ("Writing in question", questioned_text),
            ("Compared with", comparison_text or "Nothing was supplied to compare it with."),
            *proposition_rows,
        )
    )


def get_sorted_opinions(context: ReportContext, question: Question) -> list[Opinion]:
    """Return the opinions on `question`, with those that support the same writer first."""
    snapshot = context.snapshot
    return sorted(
        opinions.list_question_opinions(snapshot, question),
        key=lambda opinion: opinions.compute_opinion_support(snapshot, opinion) <= 0,
    )


def format_conclusion(context: ReportContext, opinion: Opinion) -> str:
    """Return the conclusion of `opinion`; a stale one uses the snapshot from when it was made."""
    stale_reason = opinions.get_opinion_stale_reason(context.snapshot, opinion)
    return opinions.format_conclusion(
        context.get_snapshot_at_last_change(opinion) if stale_reason else context.snapshot, opinion
    )


def format_opinion_label(snapshot: CaseSnapshot, opinion: Opinion) -> str:
    """Return the step of `opinion` with its questioned and known exhibits in `snapshot`."""
    writers = opinions.list_opinion_writers(snapshot, opinion)
    known_samples = questions.get_existing_samples(snapshot, opinion.known)
    known_text = format_list(
        (
            opinions.format_writer_with_exhibits(snapshot, writer, known_samples)
            for writer in writers
        ),
        30,
    )
    known_text = known_text or (
        opinions.format_opinion_writers(snapshot, opinion) if opinion.known else ""
    )
    label = f"“{opinion.step.name}” on {opinions.format_opinion_items(snapshot, opinion)}"
    if opinion.kind_spec.concerns_documents:
        return label
    return f"{label} for {known_text}" if known_text else f"{label} as one person’s writing"


def _build_opinion_paragraphs(context: ReportContext, opinion: Opinion) -> Iterator[Text]:
    if reason := opinions.get_opinion_stale_reason(context.snapshot, opinion):
        yield Text(f"Out of date. {reason} It is given as it was then.", "caution")
    yield Text(format_conclusion(context, opinion), "strong")
    if not context.options.is_short:
        yield Text(opinion.basis)
    step_text = f"On the scale of opinions: “{opinion.step.name}”. " * (
        not opinion.kind_spec.concerns_documents
    )
    yield Text(f"{step_text}Recorded by {opinion.who} on {opinion.time[:10]}.", "quiet")
    latest_reviews = {
        casefold_name(review.reviewer): review
        for review in context.snapshot.get_records(reviews.Review)
    }
    for review in latest_reviews.values():
        verdict, is_current = (
            reviews.get_verdict(review, opinion),
            review in context.current_reviews,
        )
        if verdict is None:
            continue
        remark = f" “{verdict.remark}”" if verdict.remark else ""
        if not verdict.agrees:
            verb = (
                "does not agree." if is_current else "did not agree, in a review that has lapsed."
            )
            yield Text(f"{review.reviewer} {verb}{remark}", "caution")
        elif is_current:
            yield Text(f"{review.reviewer} agrees.{remark}", "quiet")


def build_disclosure_panel(
    context: ReportContext, question_number: int | None, other_cautions: Sequence[str] = ()
) -> Iterator[Panel]:
    """Yield a panel of the disclosures on one question, or on the whole case for None.

    Removed files are counted in the exhibits section instead, and page warnings are cautions.
    """
    types = set(DisclosureType) - {DisclosureType.REMOVED_FILES, DisclosureType.PAGE_WARNING}
    if messages := [*other_cautions, *context.format_disclosures(question_number, *types)]:
        context.take_unprinted(messages)  # A run's notes may repeat a finding.
        yield Panel([Text(message) for message in messages], caution=True)


def _collect_cautions(
    context: ReportContext,
    question: Question,
    items: list[Sample],
    comparison_samples: list[Sample],
) -> Iterator[str]:
    snapshot = context.snapshot
    yield from _describe_reassignments(context, [*items, *comparison_samples])
    if question.kind_spec.comparison_target == ComparisonTarget.WRITERS:
        writers = questions.list_writers(snapshot, question)
        if len(writers) > MAX_CAUTIONED_WRITER_COUNT:
            writers = [writer for item in items for writer in context.get_highlighted_writers(item)]
        required_kind = question.kind_spec.exclusive_writing_kind
        comparison_samples = [
            sample
            for sample in comparison_samples
            if sample.writer in writers and required_kind in (None, sample.kind)
        ]
    # Cautions on another question's item are printed under that question.
    all_item_ids = {
        sample.id
        for other_question in context.questions
        for sample in questions.list_items(snapshot, other_question)
    }
    yield from context.format_disclosures(question.number, DisclosureType.PAGE_WARNING)
    if not question.kind_spec.concerns_documents:
        yield from context.collect_sample_cautions(
            [*items, *(sample for sample in comparison_samples if sample.id not in all_item_ids)]
        )
    documents = [snapshot.documents[sample.document] for sample in (*items, *comparison_samples)]
    for form in Document.REPRODUCTION_FORMS:
        if exhibits := dict.fromkeys(
            document.exhibit for document in documents if document.form == form
        ):
            yield (
                f"Only a {form} of {format_list(exhibits)} was scanned, which shows less than "
                f"an original."
            )
    current_opinions = opinions.list_question_opinions(snapshot, question)
    question_suffix = f" on question {question.number}" if context.questions[1:] else ""
    all_opinions = disclosure.list_historical_records(context.case, snapshot, Opinion)
    if superseded_count := sum(
        opinion.question == question.number and opinion not in current_opinions
        for opinion in all_opinions
    ):
        location = context.format_appendix_reference(AppendixTitle.HISTORY)
        yield (
            f"{format_count(superseded_count, 'earlier opinion')}{question_suffix} "
            f"{'were' if superseded_count > 1 else 'was'} "
            f"withdrawn, changed or recorded again: see {location}."
        )
    yield from question.kind_spec.cautions


def _describe_reassignments(context: ReportContext, samples: list[Sample]) -> Iterator[str]:
    """Describe the `samples` whose role or writer differs from the one first entered."""
    initial_assignments: dict[int, str] = {}
    for reassignment in reversed(context.reassignments):
        initial_assignments |= dict.fromkeys(
            () if reassignment.is_undone else reassignment.sample_ids, reassignment.before
        )
    samples_by_change = defaultdict(list)
    for sample in samples:
        if (
            old_assignment := initial_assignments.get(sample.id)
        ) and old_assignment != context.format_role_assignment(sample):
            samples_by_change[old_assignment, context.format_role_assignment(sample)].append(sample)
    for (old_assignment, new_assignment), changed_samples in samples_by_change.items():
        yield (
            f"{questions.format_sample_labels(context.snapshot, changed_samples)}, now held to "
            f"be {new_assignment}, "
            f"{'were' if changed_samples[1:] else 'was'} first entered as {old_assignment}: see "
            f"“{exhibits.REASSIGNMENTS_HEADING}”."
        )
