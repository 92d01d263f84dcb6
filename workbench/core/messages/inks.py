"""Reasons for which two areas' inks are not compared, and the wording of a comparison."""

from workbench.core.messages.base import MessageCode

INK_METHOD_MESSAGE = (
    "The distance is the difference in hue and saturation between the two areas’ strokes, relative "
    "to the variation within each (a Mahalanobis distance), less what a change of pen pressure "
    "could explain. In tests on flatbed scans of white paper (CREMMA), under 1% of pairs of "
    "three-word passages in one pen exceeded the threshold, and about three quarters of pairs in "
    "two writers’ pens of one colour. No rate is known for other scanners or for photographs."
)
INK_LIMITS_MESSAGE = (
    "The test compares only the colour that the scanner recorded in visible light. Different inks "
    "often look alike, so a result of “not distinguishable” does not show that one ink or one pen "
    "was used. A result of “distinguishable” does not show who wrote either entry, or when, and "
    "can also come from a stain, fading, or ink of another colour beneath."
)


class InkRefusal(MessageCode):
    """Why two areas cannot be compared."""

    NO_COLOR = "no_colour", "This scan has no colour.\nScan the page in colour to compare inks."
    TOO_LITTLE_INK = (
        "too_little_ink",
        "Area {area} has too little handwriting that is clear of other marks.\nMark at least a "
        "few letters. If they were excluded, include them in the Segmentation view.",
    )
    DIFFERENT_SCANS = (
        "different_scans",
        "The two areas come from different scans, which record one ink differently.\nScan both "
        "entries together, and mark them in that scan.",
    )


def format_ink_outcome(is_distinguishable: bool) -> str:
    """Return the outcome as an adjective phrase. No outcome says that the inks are the same."""
    return "distinguishable" if is_distinguishable else "not distinguishable at this scan’s quality"


def format_ink_result(distance: float, threshold: float) -> str:
    return (
        f"The inks of areas A and B are {format_ink_outcome(distance > threshold)} (colour "
        f"distance {distance:.1f}; threshold {threshold:.1f})."
    )
