"""Conclusion scales, ordered from strongest same-writer to strongest different-writer."""

import re
from dataclasses import dataclass, replace

from workbench.core.case.enrolment import validate_name
from workbench.core.casework.case_details import validate_text
from workbench.core.casework.conclusions import Placeholder, replace_placeholders
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import casefold_name


@dataclass(frozen=True)
class ScaleStep:
    """One conclusion of a scale."""

    name: str
    meaning: str = ""
    """A template; see `conclusions.Placeholder`."""


ConclusionScale = tuple[ScaleStep, ...]

NINE_STEP_SCALE = (
    ScaleStep("Identification", "The examiner is convinced that the known writer wrote it."),
    ScaleStep("Strong probability", "The known writer almost certainly wrote it."),
    ScaleStep("Probable", "The known writer probably wrote it."),
    ScaleStep(
        "Indications", "A few features suggest that the known writer wrote it; this is weak."
    ),
    ScaleStep("No conclusion", "The examiner cannot say whether or not the known writer wrote it."),
    ScaleStep(
        "Indications did not",
        "A few features suggest that the known writer did not write it; this is weak.",
    ),
    ScaleStep(
        "Probably did not",
        "The known writer probably did not write it.",
    ),
    ScaleStep("Strong probability did not", "The known writer almost certainly did not write it."),
    ScaleStep("Elimination", "The examiner is convinced that the known writer did not write it."),
)

_SAME_WRITER_TEXT, _DIFFERENT_WRITER_TEXT = "the known writer wrote it", "someone else wrote it"
_SUPPORT_DEGREES = (
    "extremely strong",
    "very strong",
    "strong",
    "moderately strong",
    "moderate",
    "weak",
)


def _build_support_step(
    degree: str, subject: str, supported_proposition: str, alternative_proposition: str
) -> ScaleStep:
    return ScaleStep(
        f"{degree.capitalize()} support for {subject}",
        f"The findings give {degree} support to the proposition that {supported_proposition}, "
        f"rather than "
        f"to the proposition that {alternative_proposition}.",
    )


ENFSI_SCALE = (
    *(
        _build_support_step(degree, "the same writer", _SAME_WRITER_TEXT, _DIFFERENT_WRITER_TEXT)
        for degree in _SUPPORT_DEGREES
    ),
    ScaleStep(
        "No support for either",
        f"The findings do not help to decide whether {_SAME_WRITER_TEXT} or "
        f"{_DIFFERENT_WRITER_TEXT}.",
    ),
    *(
        _build_support_step(degree, "different writers", _DIFFERENT_WRITER_TEXT, _SAME_WRITER_TEXT)
        for degree in reversed(_SUPPORT_DEGREES)
    ),
)
"""States support for one proposition over the other, never a proposition's probability."""

SCALE_TITLES = {NINE_STEP_SCALE: "The nine-step scale", ENFSI_SCALE: "The ENFSI scale of support"}
CUSTOM_SCALE_TITLE = "The laboratory’s own scale"

_NEUTRAL_PATTERN = re.compile(r"no conclusion|inconclusive|neutral|no opinion|either|undecided")
_NEGATIVE_PATTERN = re.compile(r"\bnot\b|eliminat|exclu|different|against")


TRANSFERRED_STEP = ScaleStep(
    "Transferred", "It was not written on this document, but copied onto it from another."
)
"""On no scale: a transferred signature may be a genuine one's image, so similarity is no evidence
for or against it.
"""


_NATURAL_SIGNATURE_TEXT = "as their natural signature"
# "Someone else wrote it" would omit disguise, which is part of a signature's second proposition.
_SIGNATURE_TEMPLATES = {
    **{
        placeholder: f"{placeholder} {_NATURAL_SIGNATURE_TEXT}"
        for placeholder in (Placeholder.WRITER_DID_NOT_WRITE, Placeholder.WROTE, Placeholder.WRITE)
    },
    Placeholder.OTHER_WROTE: f"{Placeholder.WRITER_DID_NOT_WRITE} {_NATURAL_SIGNATURE_TEXT}",
}

ALTERED_STEPS = (
    ScaleStep("Altered by addition", "Writing was added to what was first written."),
    ScaleStep("Altered by overwriting", "Earlier writing was changed by writing over it."),
    ScaleStep("Altered by erasure", "Earlier writing was removed."),
    ScaleStep("Altered by obliteration", "Earlier writing was covered."),
    ScaleStep("Altered by transfer", "Writing was copied onto it from elsewhere."),
)
"""Several of these can apply to one document."""
UNALTERED_STEP = ScaleStep(
    "No evidence of alteration",
    "The methods used show none. That does not prove that it is unaltered.",
)
ALTERATION_CONCLUSIONS = (
    *ALTERED_STEPS,
    UNALTERED_STEP,
    ScaleStep("Inconclusive", "The examiner cannot say whether it was altered."),
)

RETIRED_SIGNATURE_SCALE = (
    ScaleStep("Genuine", "The known writer wrote it, as their ordinary signature."),
    ScaleStep(
        "Probably genuine", "The known writer probably wrote it, as their ordinary signature."
    ),
    ScaleStep(
        "No conclusion",
        "The examiner cannot say if the known writer wrote it as their ordinary signature.",
    ),
    ScaleStep(
        "Probably not genuine",
        "It is probably simulated, traced or disguised. This does not say who made it.",
    ),
    ScaleStep(
        "Not genuine", "It is simulated, traced or disguised. This does not say who made it."
    ),
)
"""The scale of release 0.2.0. Opinions that it stored remain valid on it."""

# The wording that releases up to 0.2.0 stored in opinions, and the step that replaces it.
_REWORDED_STEPS = {
    ScaleStep(
        "Probable", "The known writer probably wrote it; this falls short of near certainty."
    ): NINE_STEP_SCALE[2],
    ScaleStep(
        "Probably did not",
        "The known writer probably did not write it; this falls short of near certainty.",
    ): NINE_STEP_SCALE[6],
}


def adapt_to_signatures(scale: ConclusionScale) -> ConclusionScale:
    """Return `scale` with its meanings worded for the propositions of a signature question."""
    return tuple(
        replace(step, meaning=replace_placeholders(step.meaning, _SIGNATURE_TEMPLATES))
        for step in scale
    )


def find_step_index(scale: ConclusionScale, step: ScaleStep) -> int | None:
    """Return the index in `scale` of `step` or of its current wording; None if neither is in it."""
    candidates = step, _REWORDED_STEPS.get(step, step)
    return next((scale.index(candidate) for candidate in candidates if candidate in scale), None)


def compute_support(scale: ConclusionScale, step: ScaleStep) -> float:
    """Return the support of `step`, from 1 (same writer) to -1 (different writers).

    Steps are evenly spaced on each side of the neutral step, which is found by name or else is the
    midpoint. The sign is flipped for a custom scale that was entered in reverse order. A step that
    is not on `scale` has support 0.
    """
    names = [casefold_name(scale_step.name) for scale_step in scale]
    neutral_indices = (index for index, name in enumerate(names) if _NEUTRAL_PATTERN.search(name))
    neutral_index = next(neutral_indices, (len(scale) - 1) / 2)
    index = find_step_index(scale, step)
    if index is None or index == neutral_index:
        return 0.0
    support = (neutral_index - index) / (
        neutral_index if index < neutral_index else len(scale) - 1 - neutral_index
    )
    return (
        -support
        if _NEGATIVE_PATTERN.search(names[0]) and not _NEGATIVE_PATTERN.search(names[-1])
        else support
    )


def parse_scale(text: str) -> ConclusionScale:
    """Parse a scale with one "Name: meaning" step per line."""
    lines = (line.partition(":") for line in validate_text(text).splitlines() if line.strip())
    steps = tuple(
        ScaleStep(validate_name(name, "A step's name"), meaning.strip())
        for name, _, meaning in lines
    )
    if len(steps) < 2 or len({casefold_name(step.name) for step in steps}) < len(steps):
        raise WorkbenchError("A scale needs at least two steps, each with a name of its own.")
    return steps


def format_scale(scale: ConclusionScale) -> str:
    """Format `scale` as text; the inverse of `parse_scale`."""
    return "\n".join(
        f"{step.name}: {step.meaning}" if step.meaning else step.name for step in scale
    )
