"""Synthetic shapes with known features, and synthetic handwriting built from them."""

import cv2
import numpy as np

from workbench.core.imaging.pixel_classes import Resolution, ResolutionSource
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.geometry import Box, PageTransform


def draw_strokes(height, width, *strokes, pen_width=5):
    """Return a boolean image of `strokes`, each a list of (x, y) points."""
    image = np.zeros((height, width), np.uint8)
    cv2.polylines(
        image, [np.rint(stroke).astype(np.int32) for stroke in strokes], False, 1, pen_width
    )
    return image.astype(bool)


def draw_ellipse(major_radius=20, minor_radius=20, angle=0, pen_width=5):
    """Return a ring whose hole has these radii; `angle` is in degrees anticlockwise from +x."""
    y, x = np.mgrid[-50:51, -50:51]
    rotated_points = (x - 1j * y) * np.exp(-1j * np.radians(angle))

    def compute_ellipse_mask(margin):
        return (rotated_points.real / (major_radius + margin)) ** 2 + (
            rotated_points.imag / (minor_radius + margin)
        ) ** 2 <= 1

    return compute_ellipse_mask(pen_width) & ~compute_ellipse_mask(0)


def draw_parallel_strokes(slant=0, height=40, pitch=24, stroke_count=8, pen_width=5):
    """Return parallel downstrokes slanted to the right by `slant` degrees."""
    x_offset = height * np.tan(np.radians(slant))
    base_xs = 10 + max(0, -x_offset) + pitch * np.arange(stroke_count)
    lines = [[(x, 10 + height), (x + x_offset, 10)] for x in base_xs]
    return draw_strokes(
        height + 21, int(pitch * stroke_count + abs(x_offset) + 20), *lines, pen_width=pen_width
    )


def create_page_layout(lines, dpi=300, texts=None, gap=36, spacing=120):
    """Return a page layout from `lines` of word masks, with uniform `gap` and `spacing`."""
    rows = []
    for line_index, word_masks in enumerate(lines):
        x, words = 50, []
        for word_index, word_mask in enumerate(word_masks):
            box = Box(0, 50 + spacing * line_index, *word_mask.shape[::-1])
            word = Word(box, word_mask, texts[word_index] if texts else "").crop_to_mask(word_mask)
            words.append(Word(word.box._replace(x=x), word.ink, word.text))
            x += word.box.width + gap
        rows.append(Line(tuple(words)))
    source = ResolutionSource.TAG if dpi else ResolutionSource.UNKNOWN
    return PageLayout(tuple(rows), PageTransform(np.eye(3), 2000, 2000), Resolution(source, dpi))


def draw_random_word(slant, rng):
    """Return a word mask of connected loops, randomly perturbed by `rng`."""
    phase = np.linspace(0, 2 * np.pi * rng.integers(3, 6), 200)
    height = 22 + 3 * np.sin(phase * rng.uniform(0.2, 0.4) + rng.uniform(0, 6))
    y = -height * np.cos(phase)
    shear = np.tan(np.radians(slant + rng.normal(0, 2)))
    x = 45 + 5.5 * phase + 16 * np.sin(phase) + shear * y
    return draw_strokes(70, 290, np.column_stack([x, 35 - y]), pen_width=3)


def create_synthetic_handwriting(slant, seed, line_count=3, word_count=3, **layout_options):
    """Return a page layout of random words, slanted by about `slant` degrees."""
    rng = np.random.default_rng(seed)
    return create_page_layout(
        [[draw_random_word(slant, rng) for _ in range(word_count)] for _ in range(line_count)],
        **layout_options,
    )
