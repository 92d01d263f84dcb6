"""Notes that accompany a ranking or a comparison."""

from collections.abc import Sequence

from workbench.core.messages.base import MessageCode
from workbench.core.messages.lr_format import format_log10_lr
from workbench.core.utils.text import format_count

_MAX_LISTED_NAMES = 5


def _format_names(writers: Sequence[str]) -> str:
    names = ", ".join(writers[:_MAX_LISTED_NAMES])
    omitted_count = len(writers) - _MAX_LISTED_NAMES
    return f"{names} and {omitted_count:,} more" if omitted_count > 0 else names


def _format_unlabeled_effect(
    line_count: int,
    dimension_count: int,
    moved_count: int,
    baseline_rank: int,
    baseline_score: float,
    score: float,
) -> str:
    if not moved_count:
        change = "The order is the same as without them"
    elif baseline_rank == 1:
        change = f"The same writer is first without them, and {moved_count} others changed place"
    else:
        change = f"They changed who is first: without them this writer is in place {baseline_rank}"
    return (
        f"Unlabeled lines used: {line_count}; dimensions learned from them (h): "
        f"{dimension_count}. {change}. The first writer's score went from {baseline_score:.2f} to "
        f"{score:.2f}. No unlabeled document was enrolled."
    )


class RunNote(MessageCode):
    """Notes that the case adds, whatever the method."""

    EXTERNAL_WRITERS = (
        "external_writers",
        "Some of these writers were picked from {writer_count:,} searched in other cases.",
    )
    NO_HANDWRITING = (
        "no_handwriting",
        "No handwriting was found in this sample.",
    )
    NO_KNOWN_SAMPLES = (
        "no_known_samples",
        "Add known {material}, with their kind.",
    )


class DecisionNote(MessageCode):
    """Notes on the LRs and the outcome for running writing."""

    THRESHOLDS = (
        "thresholds",
        lambda writer_count, threshold, max_lr, max_mean_log10_lr: (
            f"With {format_count(writer_count, 'writer')} searched, a candidate is one writer "
            f"alone above a ratio of {format_log10_lr(threshold)}. “None of these” means that no "
            f"ratio is above {max_lr}, and that their mean is "
            f"{format_log10_lr(max_mean_log10_lr)} or less."
        ),
    )
    REFERENCE_POPULATION = (
        "reference_population",
        lambda names: f"Reference population: {'; for other writers, '.join(names)}.",
    )
    POPULATION_TOO_SMALL = (
        "population_too_small",
        lambda missing_count: (
            "This writing shares a script or a style with the case's unlabeled writing, and the "
            f"ratios are cautious for that.\nAdd {format_count(missing_count, 'more hand')} of "
            "that script and kind as unlabeled writing, to make it the reference population."
        ),
    )
    OUT_OF_DOMAIN = (
        "out_of_domain",
        "This writing may be in capitals, or in a script that the reference population lacks, and "
        "the ratios are cautious for that.\nAdd unlabeled writing of its script and kind by "
        "{required_count} other people, to make it the reference population.",
    )
    THRESHOLD_UNREACHABLE = (
        "threshold_unreachable",
        lambda max_log10_lr: (
            "For this much writing, the reference population supports no ratio above "
            f"{format_log10_lr(max_log10_lr)}, so nobody could reach that threshold."
        ),
    )
    STYLE_MISMATCH = (
        "style_mismatch",
        lambda writers: (
            "One sample is far more joined up than the other, or may be in capitals or another "
            f"script, for {_format_names(writers)}. One person's two styles can differ entirely, "
            "so the ratio says little or nothing against them.\n"
            "Add known writing in the questioned style."
        ),
    )
    SCRIPT_UNCERTAIN = (
        "script_uncertain",
        "The ratios speak against all these writers, but only if the questioned and the known "
        "writing are in one script, which the program cannot confirm. So the outcome is not “none "
        "of these”.",
    )
    SEVERAL_ABOVE_THRESHOLD = (
        "several_above_threshold",
        lambda writers: f"More than one writer is above the threshold: {_format_names(writers)}.",
    )
    TOO_FEW_WORDS = (
        "too_few_words",
        "A few words are too little to name a writer, or to speak against them all.",
    )
    SCORE_DISAGREES = (
        "score_disagrees",
        "Only {lr_writer} is above the threshold, but the writing is more like that of "
        "{top_writer}, whose ratio is lower or withheld. So neither is named.",
    )
    WRITERS_WITHOUT_LR = (
        "writers_without_lr",
        lambda writers: (
            f"There is no ratio for {_format_names(writers)}, so nothing speaks against them."
        ),
    )


class SignatureNote(MessageCode):
    """Notes on the bounds of a signature's LR."""

    KNOWN_COUNT_BOUND = (
        "known_count_bound",
        lambda writer, known_count, log10_bound: (
            f"It was compared with {format_count(known_count, 'known signature')} of {writer}. "
            f"With that number, no ratio beyond {format_log10_lr(log10_bound)} or "
            f"{format_log10_lr(-log10_bound)} is given."
        ),
    )
    COMPLEXITY_BOUND = (
        "complexity_bound",
        lambda writer, log10_bound: (
            f"The signature of {writer} is a simple one, which is easier to simulate. "
            f"So it can carry no ratio above {format_log10_lr(log10_bound)}."
        ),
    )


class BaselineNote(MessageCode):
    """Notes of the methods that train on the case and only rank."""

    RANKING_ONLY = (
        "ranking_only",
        "This method gives a ranking only, with no weight of evidence. It assumes that the writer "
        "is enrolled: someone comes first even if none of these writers wrote the sample.",
    )
    VOTES = (
        "votes",
        lambda unit, disagrees_with_order: (
            f"Each {unit} votes for the writer whom it resembles most, however little. A share of "
            "the votes is not a probability."
            + " The order also weighs how clear each vote was, and here the two disagree."
            * disagrees_with_order
        ),
    )
    IMBALANCED_WRITERS = (
        "imbalanced_writers",
        "The writers have from {min_count} to {max_count} known {unit}. This method favours those "
        "with more.",
    )
    NO_UNLABELED = (
        "no_unlabeled",
        "The case has no unlabeled documents, so this is the paper's baseline: an SVM on the GSC "
        "features alone.\nAdd unlabeled documents for its structural learning.",
    )
    UNLABELED_EFFECT = "unlabeled_effect", _format_unlabeled_effect
    TOO_FEW_SHARED_WORDS = (
        "too_few_shared_words",
        "Outside the paper's conditions: this method is meant to compare the same words, and this "
        "sample has too few that every writer also wrote, as typed or read. All its words were "
        "compared, whatever they say.\nAdd known writing with the same words or, where the program "
        "cannot read them, paste transcripts in the Segmentation view.",
    )
    ALL_WORDS_SHARED = (
        "all_words_shared",
        "Every writer also wrote the same words, as the paper means.",
    )
    SOME_WORDS_SHARED = (
        "some_words_shared",
        "Like words were compared, as the paper means: only those that every writer also wrote "
        "have voted, {shared_count} of this sample's {word_count}.",
    )
    RECOGNIZED_TEXT = (
        "recognized_text",
        "Words that nobody typed were matched by the program's reading (reader {version}), which "
        "can err.",
    )
