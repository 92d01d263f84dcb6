"""The part that each character contributes to a likelihood ratio. Stored by field name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Occurrence:
    """One written character that a method compared."""

    sample: int
    page: int
    box: tuple[int, int, int, int]
    """x, y, width and height, in original pixels."""
    word: str
    """Text of the word that contains it."""
    is_typed: bool
    """True if the examiner typed `word`, and False if it was recognised."""


@dataclass(frozen=True)
class Contribution:
    """The evidence of one character."""

    label: str
    log10: float | None
    """Its term of the unbounded log10 LR; None if `known` is empty or the LR is withheld."""
    questioned: tuple[Occurrence, ...]
    known: tuple[Occurrence, ...]
