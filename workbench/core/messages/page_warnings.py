"""Warnings about the analysis of a page."""

from workbench.core.messages.base import MessageCode


class PageWarning(MessageCode):
    """What the examiner should check on a page."""

    NOT_UPRIGHT = (
        "not_upright",
        "This page may not be upright.\nCheck it, and rotate it if it is not.",
    )
    TAG_IGNORED = (
        "tag_ignored",
        "The writing does not fit the file's tag of {dpi:.0f} dpi, which was ignored.",
    )
    NOISY_PAPER = (
        "noisy_paper",
        "The paper's pattern or noise hides the thinnest strokes.\nCheck the ink.",
    )
    LOW_RESOLUTION = (
        "low_resolution",
        "The scan is too coarse to show fine detail.\nUse 300 dpi if you can.",
    )
    ENLARGED_IMAGE = (
        "enlarged_image",
        "There is writing in a picture of about {dpi:.0f} dpi, which the PDF shows enlarged. It "
        "has less detail than the rest of the page.",
    )
    NO_HANDWRITING = "blank_page", "No handwriting was found."
    LOW_CONFIDENCE_INK = (
        "low_confidence_ink",
        "Some marks that might be handwriting were excluded automatically, with low confidence.\n"
        "Check them in the Segmentation view, and include any that are.",
    )
    LEGACY_ROTATION = (
        "legacy_rotation",
        "This page was rotated in an earlier release.\nCheck that it lies as you left it.",
    )
    STALE_CORRECTION = "stale_correction", "{description}"
