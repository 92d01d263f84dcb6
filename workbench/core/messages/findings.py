"""Texts of the checks' findings. Each names its exhibits, so that it needs no context."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.core.messages.base import MessageCode
from workbench.core.utils.text import format_count, format_list

_MAX_LISTED_SEGMENTS = 4


def _format_multiple_writers(
    label: str, segments: Sequence[Mapping[str, Any]], page_count: int
) -> str:
    descriptions = [
        _format_segment(page_count, **segment) for segment in segments[:_MAX_LISTED_SEGMENTS]
    ]
    overflow_text = (
        f"; and so on, in {len(segments)} places" if len(segments) > _MAX_LISTED_SEGMENTS else ""
    )
    return (
        f"{label} seems to hold more than one hand: {'; '.join(descriptions)}{overflow_text}. It "
        "gives no ratio.\nMake each hand a sample of its own, or confirm that it is one hand."
    )


def _format_segment(
    page_count: int,
    page_index: int,
    other_page_index: int,
    line_indices: Sequence[int],
    region_count: int,
) -> str:
    if not line_indices:
        return f"page {page_index + 1} is unlike page {other_page_index + 1}"
    page_prefix = f"on page {page_index + 1}, " if page_count > 1 else ""
    first_line, last_line = line_indices[0] + 1, line_indices[-1] + 1
    if first_line == last_line:
        return f"{page_prefix}line {first_line} is unlike the others"
    if region_count > 1:
        return f"{page_prefix}its first and last lines are unlike the others"
    conjunction = "and" if last_line == first_line + 1 else "to"
    return f"{page_prefix}lines {first_line} {conjunction} {last_line} are unlike the others"


def _format_uncertain_kind(labels: Sequence[str]) -> str:
    verb, subject, possessive = (
        ("are", "They give", "their") if labels[1:] else ("is", "It gives", "its")
    )
    return (
        f"{format_list(labels)} {verb} not clearly running writing, and may be a signature, "
        f"numerals, capitals or a mixture. {subject} no ratio until {possessive} kind is stated."
    )


def _format_inconsistent_known(
    labels: Sequence[str], writer: str, all_differ: bool, differs_in_style: bool
) -> str:
    verb = "differ" if labels[1:] else "differs"
    reference_text = "each other, among the" if all_differ else "the other"
    statement = f"{format_list(labels)} {verb} from {reference_text} known writing of {writer}"
    if differs_in_style:
        return (
            f"{statement}, as printing does from cursive. One person may write both, but the "
            "program cannot confirm it.\nCheck who wrote each, and state its kind."
        )
    return f"{statement}.\nCheck who wrote each, and state its kind if one may be disguised."


def _format_coinciding_words(label: str, other_label: str | None, word_count: int) -> str:
    location = "elsewhere in it" if other_label is None else f"in {other_label}"
    return (
        f"{label} has {format_count(word_count, 'word')} whose strokes coincide with writing "
        f"{location}, more exactly than writers normally repeat a word. This may be cut-and-paste. "
        "That ink is left out of the comparison, and a sample that is one third copied gives no "
        "ratio.\nCompare both locations in the overlay."
    )


def _format_repeated_writing(label: str, other_label: str | None) -> str:
    subject = f"Two pages of {label}" if other_label is None else f"{label} and {other_label}"
    return (
        f"{subject} show the very same strokes, so one is a copy or rescan of the other. They "
        "are one piece of writing, not two.\nUse only the better image."
    )


class FindingCode(MessageCode):
    """What a check found. A `label` is the display name of a sample or a file."""

    MULTIPLE_WRITERS = "finding_multiple_writers", _format_multiple_writers
    PARTIAL_MATCH = (
        "finding_partial_match",
        "Only the outlined part of {label} is like {other_label}. It may be print, a stamp or "
        "another hand.\nExclude it, or make it a sample of its own, under Segmentation.",
    )
    DEGRADED = (
        "finding_degraded",
        "The strokes of {label} are too coarse or broken to be the writer's own, so it gives no "
        "ratio.\nScan the original in grey or colour at 300 dpi.",
    )
    FONT = (
        "finding_font",
        "{label} repeats its letters exactly, as a font does and no hand can, so it gives no "
        "ratio.\nExclude what is printed or pasted in, under Segmentation.",
    )
    MIRRORED_WRITING = (
        "finding_mirrored_writing",
        "The ink of {label} includes mirrored writing, which may show through from the back of the "
        "sheet, so it gives no ratio.\nScan it with black paper behind the sheet, or exclude that "
        "writing under Segmentation.",
    )
    LOW_CONFIDENCE = (
        "finding_low_confidence",
        "Much of the ink of {label} may not be handwriting, so it gives no ratio.\nCheck it under "
        "Segmentation. Exclude what is not handwriting, and include what is.",
    )
    UNCERTAIN_KIND = "finding_uncertain_kind", _format_uncertain_kind
    BLANK = (
        "finding_blank",
        "{label} holds no handwriting, so it is left out of every run.",
    )
    LITTLE_QUESTIONED = (
        "finding_little_questioned",
        "{label} holds less than a line of writing. The true writer is often not ranked first on "
        "so little, and ratios will be weak.",
    )
    LITTLE_KNOWN = (
        "finding_little_known",
        "The known writing of {writer} is no more than a line or two, too little to show how the "
        "hand varies.\nAdd more.",
    )
    INCONSISTENT_KNOWN = "finding_inconsistent_known", _format_inconsistent_known
    SIMILAR_WRITERS = (
        "finding_similar_writers",
        "{writers[0]} and {writers[1]} write so much alike that they may be one person. If they "
        "are two, a ratio for either may be misleading.\nMerge them if they are one.",
    )
    DUPLICATE = (
        "finding_duplicate",
        "{label} shows the very same strokes as {other_label}, so one is a copy or rescan of the "
        "other. Their similarity says nothing about who wrote it.\nRemove {other_label} from the "
        "known writing.",
    )
    COINCIDING_WORDS = "finding_coinciding_words", _format_coinciding_words
    REPEATED_WRITING = "finding_repeated_writing", _format_repeated_writing
    COINCIDING_SIGNATURES = (
        "finding_coinciding_signatures",
        "The signatures {label} and {other_label} coincide more than one person’s signatures do, "
        "so one may be a copy or a tracing of the other, or both of a third. {label} gives no "
        "ratio.\nCompare them in the overlay.",
    )
    REPEATED_SIGNATURE = (
        "finding_repeated_signature",
        "{label} is the same signature as {other_label}, so they count as one.",
    )
    OUTLIER_SIGNATURES = (
        "finding_outlier_signatures",
        lambda labels, writer: (
            f"{format_list(labels)} {'are' if labels[1:] else 'is'} unlike the other known "
            f"signatures of {writer}.\nCheck who wrote each, and when."
        ),
    )
    TOO_MANY_SIGNATURES = (
        "finding_too_many_signatures",
        lambda writer, known_count, max_count: (
            f"Of {format_count(known_count, 'known signature')} of {writer}, only {max_count} are "
            "used.\nRemove those that are furthest in date from the questioned one."
        ),
    )
    INELIGIBLE_SIGNER = (
        "finding_ineligible_signer",
        "For {writer}: {reason[text]}",
    )
    INELIGIBLE_SAMPLE = (
        "finding_ineligible_sample",
        "{label}: {reason[text]}",
    )
