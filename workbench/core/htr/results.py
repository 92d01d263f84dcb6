"""Recognition results for a page, by word and letter, in working pixels."""

from dataclasses import dataclass

import numpy as np

from workbench.core.segmentation.layout import Word
from workbench.core.utils.arrays import Mask
from workbench.core.utils.geometry import Box

MIN_LETTER_CONFIDENCE = 0.9
"""Minimum confidence at which a letter is shown by default."""
MIN_WORD_CONFIDENCE = 0.9
"""Minimum confidence at which a word's recognised text is accepted."""


@dataclass(frozen=True)
class RecognizedLetter:
    """One character of a word, between two boundaries that follow the slant."""

    character: str
    box: Box
    """Tight bounding box of the letter's ink."""
    left: float
    right: float
    """The letter contains its word's pixels with `left <= x + shear * y < right`."""
    shear: float
    confidence: float
    """Probability (0 to 1) that this region shows this character."""

    def compute_ink_mask(self, word: Word) -> Mask:
        """Return this letter's part of `word.ink`, as a mask of the same shape."""
        y, x = np.ogrid[word.box.slices]
        deslanted_x = x + self.shear * y
        return word.ink & (self.left <= deslanted_x) & (deslanted_x < self.right)


@dataclass(frozen=True)
class RecognizedWord:
    """Recognition result for one `Word`; the text has a space if two words were merged."""

    box: Box
    text: str | None
    """None if nothing was recognised."""
    letters: tuple[RecognizedLetter, ...]
    """Characters of `text` in order, without spaces.

    Empty for typed text in an unsupported script.
    """
    confidence: float
    """Probability (0 to 1) that `text` is exactly right; 1 for a typed word."""
    is_typed: bool
    """Whether the examiner typed `text`, so that only the letter positions were computed."""
    joins_next: bool = False
    """Whether it was decoded as one word with the next. Such fragments have zero confidence."""


@dataclass(frozen=True)
class RecognizedText:
    """Recognition result for a `PageLayout`, with the same lines and words in the same order."""

    lines: tuple[tuple[RecognizedWord, ...], ...]

    @property
    def words(self) -> tuple[RecognizedWord, ...]:
        """All words, in the order of `PageLayout.words`."""
        return tuple(word for line in self.lines for word in line)
