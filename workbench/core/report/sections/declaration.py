"""The closing sections: limitations, reviews, the declaration and the signature block."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.core.casework import opinions, reviews
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.scales import ConclusionScale
from workbench.core.report.context import (
    DEFAULT_SECTIONS,
    ReportContext,
    ReportSection,
    get_all_runs,
)
from workbench.core.report.document_model import (
    Block,
    Heading,
    Signatures,
    Text,
    create_bullet_list,
    create_table,
)
from workbench.core.utils.text import format_list

_LIMITATIONS = (
    "The findings concern only the exhibits of this report, as they were received.",
    "The pictures and the program work from scans, which show neither indentations nor the order "
    "of strokes. The darkness of ink in a scan is not pen pressure.",
    "No opinion is given on a writer’s character, health or state of mind.",
)
_NO_KNOWN_WRITER_NOTE = (
    "Where items are compared with each other, “the known writer” stands for whoever wrote the "
    "other items."
)
_INDEPENDENCE_NOTE = (
    "The opinions are the examiner’s own judgement, and are not calculated from the computer "
    "comparison. Both rest on the same writing, so they are not two pieces of evidence."
)


def build_limitations_section(context: ReportContext) -> Iterator[Block]:
    """Yield the general limitations and the conclusion scales in use."""
    snapshot = context.snapshot
    limitations = [_INDEPENDENCE_NOTE] * bool(get_all_runs(snapshot))
    limitations += [
        _describe_examination_order(context),
        *_LIMITATIONS[: 1 if context.options.is_short else None],
    ]
    omitted_headings = [
        section.heading
        for section in ReportSection
        if section in DEFAULT_SECTIONS - context.options.sections
    ]
    if omitted_headings:
        limitations.append(
            f"Left out of the report by the examiner’s choice: {format_list(omitted_headings)}."
        )
    yield Heading("How to read the findings", 1)
    yield create_bullet_list(context.take_unprinted(limitations))
    yield from _build_scale_tables(context)


def _build_scale_tables(context: ReportContext) -> Iterator[Block]:
    """Yield each set of conclusions from which a current opinion was chosen."""
    snapshot = context.snapshot
    opinions_by_scale: dict[ConclusionScale, list[Opinion]] = defaultdict(list)
    for opinion in opinions.list_active_opinions(snapshot):
        if scale := (
            *opinions.get_opinion_scale(snapshot, opinion),
            *opinion.kind_spec.conclusions,
        ):
            opinions_by_scale[scale].append(opinion)
    laboratory_record = get_laboratory(snapshot)
    for scale, scale_opinions in opinions_by_scale.items():
        numbers = dict.fromkeys(str(opinion.question) for opinion in scale_opinions)
        title = (
            laboratory_record.scale_title
            if scale == laboratory_record.scale
            else f"The possible conclusions on question {format_list(numbers)}"
        )
        if context.options.is_short:
            yield Text(f"{title}, in order: {'; '.join(step.name for step in scale)}.")
            continue
        yield Heading(title)
        if any(
            opinion.comparison_target in (ComparisonTarget.EACH_OTHER, ComparisonTarget.THE_REST)
            for opinion in scale_opinions
        ):
            yield Text(_NO_KNOWN_WRITER_NOTE, keep=True)
        yield create_table(
            (1, 2.6),
            ("Opinion", "Meaning"),
            ((step.name, step.meaning) for step in scale),
            keep_together=True,
        )


def _describe_examination_order(context: ReportContext) -> str:
    """Return a sentence stating whether the opinions predate the first automated result."""
    first_run = next(iter(get_all_runs(context.snapshot)), None)
    if first_run is None:
        return "The program made no ranking, comparison or grouping of handwriting in this case."
    current_opinions = opinions.list_active_opinions(context.snapshot)
    prior_opinions = opinions.list_active_opinions(context.load_snapshot_at(first_run.as_of))
    if not (prior_opinions or current_opinions):
        return "There was no opinion before the program’s first result, and there is none now."
    if prior_opinions == current_opinions:
        return (
            "Every opinion was recorded before the program’s first result, and none has been "
            "changed since."
        )
    verb_phrase = "were added to, changed or withdrawn" if prior_opinions else "were recorded"
    return (
        f"The opinions {verb_phrase} after the program’s first result, so the examiner could "
        f"have been "
        "influenced by it."
    )


def build_review_section(context: ReportContext) -> Iterator[Block]:
    """Yield all reviews, both current and lapsed."""
    snapshot = context.snapshot
    all_reviews = snapshot.get_records(reviews.Review)
    if all_reviews:
        yield Heading("Review", 1)
    for review in all_reviews:
        yield Text(_describe_review(context, review), keep=bool(review.remarks))
        if review.remarks:
            yield Text(f"Their remarks: {review.remarks}")
        independent_opinions = (
            [] if context.options.is_short else reviews.list_reviewer_opinions(snapshot, review)
        )
        if independent_opinions:
            yield Text("Before they saw the examiner’s opinions, their own were:", keep=True)
            yield create_bullet_list(
                opinions.format_conclusion(context.get_snapshot_at_last_change(opinion), opinion)
                + f" Reasons: {opinion.basis}"
                for opinion in independent_opinions
            )


def _describe_review(context: ReportContext, review: reviews.Review) -> str:
    """Describe `review`, in the present tense only if it covers this report."""
    reviewer, review_date = review.reviewer, review.time[:10]
    if review in context.current_reviews:
        blind_review_clause = ", having first formed their own," * bool(
            reviews.list_reviewer_opinions(context.snapshot, review)
        )
        return (
            f"{reviewer} reviewed the opinions on {review_date}{blind_review_clause} and "
            f"{review.verdict_text}."
        )
    verdict = review.format_verdict(is_past=True)
    text = f"{reviewer} reviewed the case as it stood on {review_date}, and at that time {verdict}."
    if reason := reviews.get_lapse_reason(context.case, context.snapshot, review):
        return f"{text} That review has lapsed, and does not cover this report. {reason}"
    return f"{text} They reviewed again later."


def build_declaration_section(context: ReportContext, identifier: str) -> Iterator[Block]:
    """Yield the examiner's qualifications, the declaration and the scope of the signatures."""
    laboratory_record, is_short = get_laboratory(context.snapshot), context.options.is_short
    if laboratory_record.experience and not is_short:
        yield Heading("The examiner’s qualifications", 1)
        yield from _split_paragraphs(laboratory_record.experience)
    declaration_text = "" if is_short else laboratory_record.declaration
    yield Heading("Declaration and signatures" if declaration_text else "Signing", 1)
    yield from _split_paragraphs(declaration_text)
    scope_text = f"the whole of report {identifier}" + ("" if is_short else ", with its appendices")
    yield Text(
        f"The signatures below apply to {scope_text}."
        if context.issued_report
        else "This is a draft, and is not for signature."
    )


def _split_paragraphs(text: str) -> list[Text]:
    return [Text(line) for line in text.splitlines() if line.strip()]


def build_signature_block(context: ReportContext) -> Signatures:
    """Return signature lines for the examiner and for each current reviewer."""
    laboratory_record = get_laboratory(context.snapshot)
    examiner_lines = [Text(laboratory_record.examiner or "Examiner not stated", "strong")]
    examiner_lines += (
        [Text(laboratory_record.qualifications)] if laboratory_record.qualifications else []
    )
    signers = [[*examiner_lines, Text("Examiner’s signature and date", "quiet")]]
    signers += [
        [Text(review.reviewer, "strong"), Text("Reviewer’s signature and date", "quiet")]
        for review in context.current_reviews
    ]
    return Signatures(signers)
