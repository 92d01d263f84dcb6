"""Reasons for withholding the likelihood ratio of numerals."""

from workbench.core.messages.base import MessageCode


class NumeralsReason(MessageCode):
    """Why numerals have no LR."""

    NO_DIGITS = (
        "numerals_no_digits",
        "No digit was recognised in one sample.\nType its numbers under Segmentation.",
    )
    NO_SHARED_DIGITS = (
        "numerals_no_shared_digits",
        "The two samples have no digit in common.\nAdd known writing with the questioned digits, "
        "or type the numbers that it holds under Segmentation.",
    )
