"""Synthetic training strips: glyphs recombined into words (StackMix, Shonenkov et al. 2021).

Each strip is then augmented with elastic distortion and a different pen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import cv2
import numpy as np

from tools.training.reader.glyphs import CENTRE_ROW, Glyph, GlyphSet
from tools.training.reader.word_sampling import sample_word
from workbench.core.htr.line_strips import STRIP_HEIGHT, SUPERSAMPLING, downsample_strip
from workbench.core.utils.arrays import Array, Pixels

STRIP_WIDTH = 320
"""Width of a training strip, in strip pixels."""

_ROWS, _COLUMNS, _PAD = STRIP_HEIGHT * SUPERSAMPLING, STRIP_WIDTH * SUPERSAMPLING, 128
_Y, _X = np.mgrid[-CENTRE_ROW:CENTRE_ROW, :_COLUMNS].astype(np.float32)
_PEN_KERNELS = [
    np.ones(shape, np.uint8) for shape in ((1, 1),) * 4 + ((2, 1), (1, 2), (2, 2), (2, 2))
]
_PEN_KERNELS.append(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3)))


@dataclass(frozen=True, eq=False)
class StripExample:
    """One labelled training strip."""

    image: Array
    text: str
    boundaries: Array
    """Columns before, between and after the characters of `text`."""
    is_latin: bool


class StripSynthesizer:
    """Seeded generator of augmented training strips."""

    def __init__(self, seed: int) -> None:
        self.rng, self.numpy_rng = Random(seed), np.random.default_rng(seed)

    def generate_example(
        self, glyph_set: GlyphSet, fallback_sets: Sequence[GlyphSet]
    ) -> StripExample:
        """Generate a strip from `glyph_set`, taking missing letters from `fallback_sets`."""
        rng = self.rng
        is_uppercase = glyph_set.is_latin and (rng.random() < 0.04 or "e" not in glyph_set.glyphs)
        reduction = 1.3 if is_uppercase and "e" in glyph_set.glyphs else 1
        scale_x = reduction * math.exp(rng.gauss(0.02, 0.16))
        scale_y = reduction * math.exp(rng.gauss(0.05, 0.14))
        canvas, text, boundaries = self._compose_line(
            glyph_set, fallback_sets, int(1.04 * _COLUMNS * scale_x), is_uppercase
        )
        supersampled, source_x = self._warp_canvas(canvas, scale_x, scale_y, -5.0 * (reduction > 1))
        columns = (
            np.interp(boundaries, np.maximum.accumulate(source_x), np.arange(_COLUMNS))
            / SUPERSAMPLING
        )
        character_count = max(0, int(np.searchsorted(columns, STRIP_WIDTH - 1)) - 1)
        text = text[:character_count].rstrip()
        if character_count < len(boundaries) - 1:
            supersampled[:, int(columns[len(text)] * SUPERSAMPLING) :] = 0
        return StripExample(
            downsample_strip(self._augment_ink(supersampled)),
            text,
            columns[: len(text) + 1],
            glyph_set.is_latin,
        )

    def _compose_line(
        self,
        glyph_set: GlyphSet,
        fallback_sets: Sequence[GlyphSet],
        max_width: int,
        is_uppercase: bool,
    ) -> tuple[Pixels, str, list[int]]:
        rng = self.rng
        canvas = np.zeros((_ROWS + 16, max_width + 4 * _PAD), np.uint8)
        word_gap, spacing = rng.uniform(14, 46), rng.gauss(-0.7, 1.5)
        ligature_probability = 0 if is_uppercase else rng.choice((0, 0, 0.25, 0.5, 0.9))
        garland_probability = rng.choice((0, 0, 0, 0, 0.4, 0.9))
        x, text, boundaries = _PAD + rng.randint(10, 24), "", []
        for _ in range(99):
            word = [
                _convert_to_garland(glyph, glyph_set, rng)
                if rng.random() < garland_probability
                else glyph
                for glyph in self._sample_word_glyphs(glyph_set, fallback_sets, is_uppercase)
            ]
            if x + sum(glyph.advance + max(spacing, 0) for glyph in word) > max_width + _PAD:
                if x > 0.85 * max_width + _PAD:
                    break
                continue
            base_row, previous, exit_point = 8 + round(rng.gauss(0, 1.0)), None, (0, 0)
            for glyph in word:
                is_new_pair = previous is not None and previous.next_glyph is not glyph
                shift = round(rng.gauss(spacing, 1.2)) if is_new_pair else 0
                x += max(shift, -previous.advance // 3) if previous else 0
                left, top = (
                    x - glyph.start,
                    min(max(base_row + is_new_pair * rng.randint(-1, 1), 0), 16),
                )
                target = canvas[top : top + _ROWS, left : left + glyph.image.shape[1]]
                np.maximum(target, glyph.image[:, : target.shape[1]], out=target)
                if (
                    previous
                    and (previous.letter + glyph.letter).isalpha()
                    and rng.random() < ligature_probability
                ):
                    self._draw_ligature(
                        canvas, exit_point, (left + glyph.entry[0], top + glyph.entry[1])
                    )
                previous, exit_point = glyph, (left + glyph.exit[0], top + glyph.exit[1])
                boundaries.append(x)
                x, text = x + glyph.advance, text + glyph.letter
            boundaries.append(x)
            x, text = x + round(word_gap * math.exp(rng.gauss(0, 0.25))), text + " "
        return canvas, text[:-1], boundaries or [x]

    def _sample_word_glyphs(
        self, glyph_set: GlyphSet, fallback_sets: Sequence[GlyphSet], is_uppercase: bool
    ) -> list[Glyph]:
        rng = self.rng
        if not glyph_set.is_latin or (not is_uppercase and rng.random() < 0.12):
            return rng.choice(glyph_set.words)
        text = sample_word(rng)
        text, word = text.upper() if is_uppercase else text, []
        for index, letter in enumerate(text):
            next_glyph = word[-1].next_glyph if word else None
            if next_glyph and next_glyph.letter == letter:
                word.append(next_glyph)
                continue
            source = glyph_set
            while not source.glyphs.get(letter):
                source = rng.choice(fallback_sets)
            next_letter = text[index + 1 : index + 2]
            choices = rng.choices(source.glyphs[letter], k=3)
            word.append(
                max(choices, key=lambda glyph: _score_context(glyph, index == 0, next_letter))
            )
        return word

    def _draw_ligature(self, canvas: Pixels, start: tuple[int, int], end: tuple[int, int]) -> None:
        """Draw a connecting stroke from `start` to `end`."""
        midpoint = (start[0] + end[0]) // 2 + self.rng.randint(0, 1), (start[1] + end[1]) // 2 + 1
        cv2.polylines(canvas, [np.array([start, midpoint, end])], False, 120, 1, cv2.LINE_AA)

    def _warp_canvas(
        self, canvas: Pixels, scale_x: float, scale_y: float, offset_y: float
    ) -> tuple[Pixels, Array]:
        """Return the distorted strip, and the canvas x of each column along its centre row."""
        rng = self.rng
        distortion = rng.uniform(0.4, 1.35)
        x = _PAD + np.cumsum(
            scale_x * np.exp(self._generate_smooth_noise(1, 36, 0.17 * distortion)), axis=1
        )
        shear = rng.gauss(0, 0.13) + self._generate_smooth_noise(1, 16, 0.12 * distortion)
        map_x = x + shear * _Y + self._generate_smooth_noise(6, 48, 1.3 * distortion)
        # Scale ascenders and descenders independently of the letter bodies.
        extender_scale = 1 + np.float32(rng.gauss(0, 0.16)) * np.abs(_Y[:, :1]) / CENTRE_ROW
        height = scale_y * np.exp(self._generate_smooth_noise(1, 28, 0.14 * distortion))
        centre_y = (
            CENTRE_ROW + 8 + offset_y + rng.gauss(0, 1.5) + self._generate_smooth_noise(1, 10, 1.5)
        )
        map_y = (
            centre_y
            + height * (extender_scale * _Y[:, :1])
            + self._generate_smooth_noise(5, 56, 1.3 * distortion)
        )
        return cv2.remap(canvas, map_x, map_y, cv2.INTER_LINEAR), map_x[CENTRE_ROW]

    def _generate_smooth_noise(self, rows: int, columns: int, sigma: float) -> Array:
        """Return smooth noise over the strip, or a single row of it if `rows` is 1."""
        knots = self.numpy_rng.standard_normal((rows, columns), np.float32) * np.float32(sigma)
        return cv2.resize(
            knots, (_COLUMNS, _ROWS if rows > 1 else 1), interpolation=cv2.INTER_CUBIC
        )

    def _augment_ink(self, supersampled: Pixels) -> Pixels:
        rng = self.rng
        if rng.random() < 0.2:  # Stroke tips of adjacent lines, and specks.
            x, y = (
                rng.randrange(_COLUMNS),
                rng.choice((2, _ROWS - 2, rng.randrange(_ROWS))),
            )
            end = x + rng.randint(-5, 5), y + rng.randint(-5, 5)
            cv2.line(supersampled, (x, y), end, 200, 1, cv2.LINE_AA)
        if rng.random() < 0.04:  # An underline, or the residue of a ruled line.
            x, y = rng.randrange(_COLUMNS), CENTRE_ROW + rng.randint(9, 24)
            end = x + rng.randint(20, 200), y + rng.randint(-3, 3)
            cv2.line(supersampled, (x, y), end, 150, 1, cv2.LINE_AA)
        supersampled = cv2.dilate(supersampled, rng.choice(_PEN_KERNELS))
        if rng.random() < 0.2:  # Ink bleed fills small loops.
            supersampled = cv2.morphologyEx(supersampled, cv2.MORPH_CLOSE, _PEN_KERNELS[-1])
        if rng.random() < 0.25:  # A dry pen leaves gaps.
            supersampled[self._generate_smooth_noise(12, 120, 1) > rng.uniform(1.2, 2)] = 0
        return cv2.convertScaleAbs(supersampled, alpha=rng.uniform(1, 1.8))


def _convert_to_garland(glyph: Glyph, glyph_set: GlyphSet, rng: Random) -> Glyph:
    """Return an n or m in the common garland (u-shaped) form, and any other glyph unchanged."""
    if glyph.letter == "n" and glyph_set.glyphs.get("u"):
        return replace(rng.choice(glyph_set.glyphs["u"]), letter="n")
    if glyph.letter != "m":
        return glyph
    width = glyph.image.shape[1]
    entry, exit = ((width - 1 - x, _ROWS - 1 - y) for x, y in (glyph.exit, glyph.entry))
    start = width - glyph.start - glyph.advance
    return replace(glyph, image=glyph.image[::-1, ::-1], start=start, entry=entry, exit=exit)


def _score_context(glyph: Glyph, is_first: bool, next_letter: str) -> int:
    """Score (0 to 3) how well the glyph's original context matches the target context."""
    original_next_letter = glyph.next_glyph.letter if glyph.next_glyph else ""
    return (
        (glyph.is_first == is_first)
        + (original_next_letter == next_letter)
        + (bool(original_next_letter) == bool(next_letter))
    )
