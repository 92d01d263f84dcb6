"""Conversion of the checks' results to messages."""

from collections.abc import Sequence

from workbench.core.identification.messages import format_lr_message
from workbench.core.identification.methods.vlad.writer_consistency import WriterConsistency
from workbench.core.messages.base import Message
from workbench.core.messages.findings import FindingCode
from workbench.core.quality.copies.matching import PageMatch
from workbench.core.quality.multiple_writers import WriterChange
from workbench.core.utils.text import format_count


def create_copy_message(
    label: str, other_label: str | None, matches: Sequence[PageMatch]
) -> Message:
    """Describe the `matches` between two samples, or within one if `other_label` is None."""
    if all(match.is_duplicate for match in matches):
        return FindingCode.REPEATED_WRITING.create(label=label, other_label=other_label)
    word_count = sum(len(match.sides[0].boxes) for match in matches)
    return FindingCode.COINCIDING_WORDS.create(
        label=label, other_label=other_label, word_count=word_count
    )


def create_multiple_writers_message(
    label: str, changes: Sequence[WriterChange], page_count: int
) -> Message:
    """Describe the `changes` of writer in `label`, whose document has `page_count` pages."""
    segments = [
        {
            "page_index": change.page,
            "other_page_index": change.unlike,
            "line_indices": list(change.lines),
            "region_count": len(change.outlines),
        }
        for change in changes
    ]
    return FindingCode.MULTIPLE_WRITERS.create(
        label=label, segments=segments, page_count=page_count
    )


def format_writer_summary(
    text_count: int, signature_count: int, agreement: WriterConsistency, weakest_label: str
) -> str:
    """Describe a writer's `text_count` samples, with their `agreement`, and signatures."""
    sentences = [_format_agreement(text_count, agreement, weakest_label)] if text_count else []
    if signature_count:
        sentences.append(f"{format_count(signature_count, 'signature')}.")
    return " ".join(sentences)


def _format_agreement(sample_count: int, agreement: WriterConsistency, weakest_label: str) -> str:
    count_text = format_count(sample_count, "sample")
    if sample_count == 1:
        return f"{count_text}. More would show how this hand varies."
    if agreement.ratio is None or agreement.ratio.log10 is None:
        return f"{count_text}. No two of them have a likelihood ratio, so compare them by eye."
    verdict = "agree" if agreement.ratio.log10 > 1 else "do not clearly agree"
    if agreement.apart:
        verdict = "differ in style" if agreement.in_style else "do not all agree"
    subject = (
        "One against the other"
        if sample_count == 2
        else f"The least like the rest is {weakest_label}"
    )
    return f"{count_text}, which {verdict}. {subject}: ratio {format_lr_message(agreement.ratio)}."
