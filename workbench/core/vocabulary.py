"""Enumerations that classify samples."""

from enum import StrEnum


class Role(StrEnum):
    """The part that a sample plays in an examination."""

    KNOWN = "known"
    QUESTIONED = "questioned"
    UNLABELED = "unlabeled"


class Kind(StrEnum):
    """The kind of writing, as the examiner states it."""

    UNSTATED = "not stated"
    RUNNING = "running writing"
    """Words in lines, in any style."""
    CURSIVE = "cursive"
    PRINT = "print"
    CAPITALS = "capitals"
    NUMERALS = "numerals"
    SIGNATURE = "signature"
    MIXTURE = "mixture"
    DISGUISED = "suspected disguise"


class SignatureGroundTruth(StrEnum):
    """The ground truth of a questioned signature in a trial."""

    GENUINE = "genuine"
    SIMULATED = "simulated"
    DISGUISED = "disguised"
