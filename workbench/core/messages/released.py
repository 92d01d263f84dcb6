"""Codes of the sentences that releases 0.1.0 and 0.2.0 stored without one.

The patterns describe those releases, so they never follow a rewording or the removal of a code.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from workbench.core.messages.base import Message

UNKNOWN_CODE = "unknown"

# Each pattern matches from the start of a sentence, and the first match wins.
_PATTERN_BY_CODE = {
    # Withhold reasons for running writing.
    "degraded": "The strokes of one side are too coarse",
    "shared_degradation": "The strokes of both sides are coarse",
    "masking_degradation": "The strokes of one side are coarse",
    "low_confidence": "Much of the ink of one side",
    "font": "One side repeats its letters",
    "uncertain_kind": "One side is not clearly running writing",
    "multiple_writers": "One side seems to hold more than one hand",
    "local_similarity": "The likeness comes from only a part",
    "duplicate": "Both sides show the very same strokes",
    "mixed_kinds": "One side is a mixture of kinds",
    "signature_against_text": "One side is a signature, which is weighed",
    "uncalibrated_kind": "One side is .+, which is not calibrated",
    "kind_mismatch": "One side is .+ and the other .+, and one person's can differ",
    "uncalibrated_model": "This model is not calibrated",
    "outdated_calibration": "This model was calibrated by an earlier release",
    "outside_population": "The (known )?writing is unlike (that of the reference|any that was)",
    "ranking_only_method": "This method gives no ratio|Only the default method gives a ratio",
    # Withhold reasons for signatures.
    "signature_multiple": "The sample holds more than one signature",
    "signature_running_text": "The sample holds far more strokes",
    "signature_degraded": "The signature is too small, blurred or broken",
    "signature_low_confidence": "Much of the signature's ink",
    "signature_duplicate": "The signature coincides with another",
    "signature_too_few_known": r"Fewer than \d+ different known signatures",
    "signature_inconsistent_known": "The known signatures differ more",
    "signature_low_complexity": "The signature is too simple",
    "signature_outlier_match": "The signature is most like a known one",
    "signature_shared_ink": "A part of the known signatures repeats",
    "signature_ink_mismatch": "The two sides differ so much",
    "signature_clutter": "A stamp, print or other marks touch",
    "signature_extraneous_ink": "A part of the sample is like the known signatures",
    "signature_cropped": "The signature is like a part of the known ones",
    # Notes on a ranking or a comparison.
    "thresholds": r"With [\d,]+ writers? searched",
    "reference_population": "Reference population: ",
    "population_too_small": "This writing shares a script or a style",
    "out_of_domain": "This writing may be in capitals",
    "threshold_unreachable": "For this (much|amount of) writing",
    "style_floor": "One side is far more joined up",
    "several_above_threshold": "More than one writer is above the threshold",
    "too_few_words": "A few words are too little",
    "score_disagrees": "Only .+ is above the threshold, but",
    "writers_without_lr": "There is no ratio for ",
    "external_writers": "Some of these writers were picked",
    "no_handwriting": "No handwriting was found in this sample",
    "no_known_samples": "Add known .+, with their kind",
    "known_count_bound": "It was weighed against ",
    "complexity_bound": "The signature of .+ is a simple one",
    "ranking_only": "This method gives a ranking only",
    "votes": r"Each \w+ votes for the writer",
    "imbalanced_writers": "The writers have from ",
    "no_unlabeled": "The case has no unlabeled documents",
    "unlabeled_effect": "Unlabeled lines used: ",
    "too_few_shared_words": "Outside the paper's conditions",
    "all_words_shared": "Every writer also wrote the same|Each word was compared with the same",
    "some_words_shared": "Like words were compared|Only words that every writer also wrote",
    "recognized_text": "Words that nobody typed",
    # Findings, which a run stores among its notes.
    "finding_multiple_writers": ".+ seems to hold more than one hand",
    "finding_partial_match": "Only the outlined part of ",
    "finding_degraded": "The strokes of .+ are too coarse",
    "finding_font": ".+ repeats its letters exactly",
    "finding_low_confidence": "Much of the ink of ",
    "finding_uncertain_kind": ".+ not clearly running writing",
    "finding_blank": ".+ holds no handwriting",
    "finding_little_questioned": ".+ holds less than a line of writing",
    "finding_little_known": "The known writing of .+ is no more than a line",
    "finding_inconsistent_known": ".+ differs? from .+ known writing of ",
    "finding_similar_writers": ".+ write so much alike",
    "finding_duplicate": ".+ shows the very same strokes as ",
    "finding_coinciding_signatures": "The signatures .+ coincide more than",
    "finding_repeated_signature": ".+ is the same signature as ",
    "finding_outlier_signatures": ".+ unlike the other known signatures of ",
    "finding_too_many_signatures": r"Of [\d,]+ known signatures of ",
    "finding_ineligible_signer": "For .+: (Fewer than|The known signatures|The signature is too s)",
    "finding_ineligible_sample": ".+: (The sample holds|The signature is too small|Much of the s)",
}


@lru_cache(maxsize=256)
def parse_released_sentence(sentence: str) -> Message:
    """Return `sentence` unchanged as a message without values; its code may be `UNKNOWN_CODE`."""
    codes = (code for code, pattern in _PATTERN_BY_CODE.items() if re.match(pattern, sentence))
    return Message(next(codes, UNKNOWN_CODE), sentence)


@dataclass(frozen=True, kw_only=True)
class WithNotes:
    """Base class of a stored result that has accompanying messages."""

    messages: tuple[Message, ...] = ()
    """Messages that must accompany the result, on screen and in the report."""
    notes: tuple[str, ...] = field(default=(), init=False)
    """Text of each message. Releases 0.1.0 and 0.2.0 store and read only this field."""

    def __post_init__(self) -> None:
        messages = self.messages or tuple(map(parse_released_sentence, self.notes))
        object.__setattr__(self, "messages", messages)
        object.__setattr__(self, "notes", tuple(message.text for message in messages))
