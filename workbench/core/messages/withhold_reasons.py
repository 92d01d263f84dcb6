"""Reasons for withholding a likelihood ratio. Each text is a cause, a line break and a remedy."""

from workbench.core.messages.base import MessageCode
from workbench.core.vocabulary import Kind

_KIND_PREDICATES = {Kind.DISGUISED: "suspected of disguise"}


class WithholdReason(MessageCode):
    """Why a pair of samples has no LR."""

    DEGRADED = (
        "degraded",
        "The strokes of one sample are too coarse or broken to be the writer's own, as a poor fax "
        "or a blurred picture leaves them.\nScan the original in grey or colour at 300 dpi.",
    )
    MIRRORED_WRITING = (
        "mirrored_writing",
        "The ink of one sample includes mirrored writing, which may show through from the back of "
        "the sheet.\nScan it with black paper behind the sheet, or exclude that writing under "
        "Segmentation.",
    )
    LOW_CONFIDENCE = (
        "low_confidence",
        "Much of the ink of one sample may not be handwriting.\nCheck it under Segmentation. "
        "Exclude "
        "what is not handwriting, and include what is.",
    )
    FONT = (
        "font",
        "One sample repeats its letters exactly, as a font does and no hand can.\nExclude what is "
        "printed or pasted in, under Segmentation.",
    )
    UNCERTAIN_KIND = (
        "uncertain_kind",
        "One sample is not clearly running writing: it may be a signature, numerals, capitals or a "
        "mixture.\nState its kind.",
    )
    MULTIPLE_WRITERS = (
        "multiple_writers",
        "One sample seems to hold more than one hand.\nMake each hand a sample of its own, or "
        "confirm that it is one hand.",
    )
    LOCAL_SIMILARITY = (
        "local_similarity",
        "The similarity comes from only a part of one sample, which may be print, a stamp or "
        "another "
        "hand.\nExclude that part, make it a sample of its own, or confirm that the sample is one "
        "hand.",
    )
    DUPLICATE = (
        "duplicate",
        "Much of one sample is a rescan or a pasted copy of other writing. Copied strokes say "
        "nothing about who made the document.\nCompare other writing.",
    )
    MIXED_KINDS = (
        "mixed_kinds",
        "One sample is a mixture of kinds.\nMake its running writing a sample of its own.",
    )
    SIGNATURE_AGAINST_TEXT = (
        "signature_against_text",
        "One sample is a signature, which is weighed only against known signatures.\nAdd those, "
        "and "
        "state their kind.",
    )
    UNCALIBRATED_KIND = (
        "uncalibrated_kind",
        lambda kind: (
            f"One sample is {_KIND_PREDICATES.get(kind, kind)}, which is not calibrated.\n"
            "Compare it by eye."
        ),
    )
    KIND_MISMATCH = (
        "kind_mismatch",
        "One sample is {kind_a} and the other {kind_b}, and one person's can differ entirely.\nAdd "
        "known writing of the kind “{kind_a}”, or compare them by eye.",
    )
    UNCALIBRATED_MODEL = (
        "uncalibrated_model",
        "This model is not calibrated.\nCalibrate it under Validation ▸ Model and calibration, or "
        "with `workbench fit`.",
    )
    OUTDATED_CALIBRATION = (
        "outdated_calibration",
        "This model was calibrated by an earlier release, and that calibration no longer "
        "holds.\nCalibrate it again under Validation ▸ Model and calibration, or with `workbench "
        "fit`.",
    )
    RANKING_ONLY_METHOD = (
        "ranking_only_method",
        "This method gives no ratio.\nUse the default method to weigh the evidence.",
    )


class SignatureReason(MessageCode):
    """Why a signature has no LR."""

    MULTIPLE_SIGNATURES = (
        "signature_multiple",
        "The sample holds more than one signature, or other writing too.\nMake each signature a "
        "sample of its own, under Signatures.",
    )
    RUNNING_TEXT = (
        "signature_running_text",
        "The sample holds far more strokes than a signature does, and may be running "
        "writing.\nMake the signature a sample of its own, or state another kind.",
    )
    DEGRADED = (
        "signature_degraded",
        "The signature is too small, blurred or broken in its picture to show its strokes.\nScan "
        "the original in grey or colour at 300 dpi or more.",
    )
    LOW_CONFIDENCE = (
        "signature_low_confidence",
        "Much of the signature's ink may be a stamp, print or a part of the form.\nCheck it under "
        "Segmentation. Exclude what is not handwriting, and include what is.",
    )
    DUPLICATE = (
        "signature_duplicate",
        "The signature coincides with another more than one person's signatures do, so one may be "
        "a copy or a tracing.\nCompare them in the overlay.",
    )
    TOO_FEW_KNOWN = (
        "signature_too_few_known",
        "Fewer than {min_count} different known signatures can be used, which cannot show how the "
        "person's signature varies.\nAdd known signatures, ten if possible.",
    )
    INCONSISTENT_KNOWN = (
        "signature_inconsistent_known",
        "The known signatures differ more than one person's natural signatures do.\nCheck who "
        "wrote each, and keep only those of the form in question.",
    )
    LOW_COMPLEXITY = (
        "signature_low_complexity",
        "The signature is too simple to carry weight: anyone could copy so few strokes.\nCompare "
        "it by eye.",
    )
    OUTLIER_MATCH = (
        "signature_outlier_match",
        "The signature is most like a known one that is itself unlike the others.\nCheck who wrote "
        "that one. Add more known signatures of its form.",
    )
    SHARED_INK = (
        "signature_shared_ink",
        "A part of the known signatures repeats almost exactly while the rest varies. It may be "
        "print or a stamp, which would make any signature look alike.\nExclude it under "
        "Segmentation.",
    )
    INK_MISMATCH = (
        "signature_ink_mismatch",
        "The two samples differ so much in their amount of ink, their pen or their broken strokes "
        "that this alone could make them unlike.\nCheck the ink under Segmentation.",
    )
    CLUTTER = (
        "signature_clutter",
        "A stamp, print or other marks touch the strokes of one sample, and may have hidden some "
        "or "
        "added to them. That alone could make the samples unlike.\nInclude the whole signature "
        "under "
        "Segmentation. Erase what is not handwriting.",
    )
    EXTRANEOUS_INK = (
        "signature_extraneous_ink",
        "A part of the sample is like the known signatures, and the rest may be a date, a mark or "
        "other writing.\nExclude what is not the signature, under Segmentation.",
    )
    CROPPED = (
        "signature_cropped",
        "The signature is like a part of the known ones, so the rest may be cut off or too "
        "faint.\nCheck the ink under Segmentation.",
    )
