"""Word images cropped from CSAFE pages or rendered from fonts, and their layout in lines."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.morphology import skeletonize

from tools.training.ink import fonts
from tools.training.ink.canvas import (
    LAYER_SIZE_PX,
    Rng,
    choose_random,
    create_blank_image,
    paste_patch,
    to_coverage,
)
from workbench.core.utils.arrays import Array, Pixels

_WORDS_PER_FONT, _WORDS_PER_WRITER = 40, 70
_PRINT_FONT_SIZE, _HANDWRITING_FONT_SIZE = 64, 110


@dataclass(frozen=True)
class WordSet:
    """Word images of one writer or font, each vertically centred on its line."""

    words: list[Pixels]
    letter_size: float
    """Four standard deviations of the y coordinates of a word's ink, in pixels."""
    is_skeleton: bool = False
    """Whether strokes are one pixel wide and still need `render_pen_stroke`."""


@dataclass(frozen=True)
class TrainingAssets:
    """The word sets and icons from which pages are generated."""

    csafe_writers: list[WordSet]
    handwriting_fonts: list[WordSet]
    print_fonts: list[WordSet]
    icons: list[Pixels]


def load_assets(csafe_directory: Path, font_directory: Path, rng: Rng) -> TrainingAssets:
    """Load the words of CSAFE's `fit` writers, and render the font words and icons."""
    with (csafe_directory / "pages.csv").open(newline="") as csv_file:
        pages = {
            row["writer"]: row["file"] for row in csv.DictReader(csv_file) if row["split"] == "fit"
        }
    writer_sets = [
        _create_word_set(_extract_words(csafe_directory / name, rng)) for name in pages.values()
    ]
    handwriting_sets = []
    for path, script in fonts.find_font_files(
        font_directory, fonts.HANDWRITING_FONTS, is_print=False
    ):
        for is_uppercase in (False, True) if script == "latin" else (False, False):
            word_set = _render_word_set(path, script, _HANDWRITING_FONT_SIZE, is_uppercase, rng)
            handwriting_sets += [_skeletonize_word_set(word_set)] * (1 if is_uppercase else 2) + (
                [] if is_uppercase else [word_set]
            )
    for path, script in fonts.find_font_files(
        font_directory, fonts.SKELETONIZED_FONTS, is_print=False
    ):
        handwriting_sets += [
            _skeletonize_word_set(
                _render_word_set(path, script, _HANDWRITING_FONT_SIZE, False, rng)
            )
        ] * 4
    print_sets = []
    for path, script in fonts.find_font_files(font_directory, fonts.PRINT_FONTS, is_print=True):
        for is_uppercase in (False, False, True) if script == "latin" else (False,):
            print_sets.append(_render_word_set(path, script, _PRINT_FONT_SIZE, is_uppercase, rng))
    writer_sets += writer_sets + [_skeletonize_word_set(writer_set) for writer_set in writer_sets]
    return TrainingAssets(writer_sets, handwriting_sets, print_sets, _render_icons(font_directory))


def _create_word_set(words: list[Pixels]) -> WordSet:
    return WordSet(words, 4 * float(np.median([np.nonzero(word > 60)[0].std() for word in words])))


def _skeletonize_word_set(word_set: WordSet) -> WordSet:
    skeletons = [skeletonize(word > 80).astype(np.uint8) * 255 for word in word_set.words]
    return WordSet(skeletons, word_set.letter_size, is_skeleton=True)


def _extract_words(page_path: Path, rng: Rng) -> list[Pixels]:
    gray = np.asarray(Image.open(page_path).convert("L"))
    darkness = cv2.subtract(np.full_like(gray, np.median(gray[::8, ::8]) - 10), gray)
    ink = cv2.convertScaleAbs(darkness, alpha=255 / np.percentile(darkness[darkness > 30], 80))
    dilated = cv2.dilate((ink > 60).view(np.uint8), np.ones((13, 25)))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(dilated)
    is_word = (boxes[:, 3] > 30) & (boxes[:, 3] < 190) & (boxes[:, 2] > 45)
    is_word[0] = False
    words = []
    for label in rng.permutation(np.flatnonzero(is_word))[:_WORDS_PER_WRITER]:
        x, y, width, height, _ = boxes[label]
        region = slice(y, y + height), slice(x + 10, x + width - 10)
        word = ink[region] * (labels[region] == label)
        padding = 2 * int(np.average(np.arange(height), weights=word.sum(axis=1))) - height
        words.append(np.pad(word, ((max(0, -padding), max(0, padding)), (0, 0))))
    return words


def _render_word_set(
    path: Path, script: str, font_size: int, is_uppercase: bool, rng: Rng
) -> WordSet:
    font = ImageFont.truetype(path, font_size)
    is_typewritten = path.name.startswith(fonts.TYPEWRITER_FONTS) and rng.random() < 0.6
    words = []
    for _ in range(_WORDS_PER_FONT):
        text = fonts.generate_word(rng, script, is_uppercase)
        image = Image.new("L", (int(font.getlength(text)) + 2 * font_size, 3 * font_size))
        draw = ImageDraw.Draw(image)
        for index, fragment in enumerate(text if is_typewritten else [text]):
            x, y = rng.normal((font_size, 1.8 * font_size), 0.018 * font_size * is_typewritten)
            x += font.getlength(text[:index])
            draw.text(
                (x, y), fragment, int(rng.uniform(255 - 90 * is_typewritten, 255)), font, "ls"
            )
        x, y, width, height = cv2.boundingRect(np.asarray(image))
        margin = min(y, image.height - y - height)
        if width and np.max(image) > 128:
            words.append(np.array(image)[margin : image.height - margin, x : x + width].copy())
    return _create_word_set(words)


def _render_icons(directory: Path) -> list[Pixels]:
    icons = []
    for name, code_points in fonts.ICON_CODE_POINTS.items():
        font_directory = (
            directory / "node_modules" / "@fontsource" / name.rpartition("-")[0] / "files"
        )
        font = ImageFont.truetype(font_directory / f"{name}-400-normal.woff", 200)
        for code_point in code_points:
            image = Image.new("L", (260, 260))
            ImageDraw.Draw(image).text((130, 130), chr(code_point), 255, font, "mm")
            icons.append(np.asarray(image))
    return icons


@dataclass(frozen=True)
class TextLayout:
    """Text layout parameters. Other lengths are multiples of `letter_size`."""

    letter_size: float
    line_spacing: float
    word_gap: float
    max_lines: int = 99
    max_words: int = 99
    baseline_jitter: float = 0
    degrees: float = 0
    shear: float = 0
    stretch: float = 1


def render_lines(word_set: WordSet, text_layout: TextLayout, rng: Rng) -> Array:
    """Return a layer of random words from `word_set`, arranged by `text_layout`."""
    zoom = text_layout.letter_size / word_set.letter_size
    side = int(LAYER_SIZE_PX * 1.15 / zoom)
    page, pitch = create_blank_image(side), text_layout.line_spacing * word_set.letter_size
    fills_page = text_layout.max_lines * pitch > side
    top = rng.uniform(-0.3, 0.7) * pitch if fills_page else rng.uniform(0.1, 0.8) * side
    left = (
        rng.uniform(-0.3, 0.5) * side if text_layout.max_words < 99 else -3 * word_set.letter_size
    )
    for y in np.arange(min(top, 0.6 * side), side + pitch / 2, pitch)[: text_layout.max_lines]:
        x = left + rng.uniform(0, 2) * word_set.letter_size
        for _ in range(text_layout.max_words):
            word = choose_random(rng, word_set.words)
            paste_patch(
                page,
                word,
                x,
                y
                - len(word) / 2
                + rng.normal() * text_layout.baseline_jitter * word_set.letter_size,
            )
            x += word.shape[1] + text_layout.word_gap * word_set.letter_size * rng.uniform(0.8, 1.2)
            if x > side:
                break
    while zoom < 0.6:
        page, zoom = cv2.pyrDown(page), 2 * zoom
    linear = cv2.getRotationMatrix2D((0, 0), text_layout.degrees, zoom)[:, :2]
    linear = linear @ np.array([[text_layout.stretch, -text_layout.shear], [0, 1]])
    matrix = np.column_stack([linear, LAYER_SIZE_PX / 2 - linear @ (len(page) / 2, len(page) / 2)])
    return to_coverage(cv2.warpAffine(page, matrix, (LAYER_SIZE_PX, LAYER_SIZE_PX)))
