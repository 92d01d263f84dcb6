"""A synthetic note of three lines of six words at 300 dpi, cropped from a demo page."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from workbench.core.corrections.pipeline import analyse_page
from workbench.core.io import read_page
from workbench.core.io.scan import Scan

TEST_FILES_DIRECTORY = Path(__file__).parents[1] / "files"
EXPECTED_WORD_COUNTS = [6, 6, 6]


def load_note():
    return np.array(Image.open(TEST_FILES_DIRECTORY / "note.png"))


@cache
def analyse_clean_note():
    return analyse_pixels(load_note())


def analyse_pixels(pixels, dpi=300):
    return analyse_page(Scan(np.ascontiguousarray(pixels), dpi and (dpi, dpi)))


def encode_image(image, image_format, **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        buffer, image_format, **options
    )
    return buffer.getvalue()


def analyse_file_bytes(data):
    return analyse_page(read_page(data, 0))


def count_words_per_line(page):
    return [len(line.words) for line in page.page_layout.lines]
