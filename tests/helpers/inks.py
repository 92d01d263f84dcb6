"""The synthetic note of three lines, coloured by the Beer-Lambert law."""

from functools import cache

import cv2
import numpy as np

from tests.helpers.synthetic_note import analyse_clean_note, encode_image, load_note
from workbench.core.case import intake
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.examination.crops import Crop
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role

# Optical densities in red, green and blue.
BLUE, VIOLET_BLUE, RED, BLACK = (1.6, 1.2, 0.45), (1.4, 1.35, 0.45), (0.15, 1.5, 1.4), (2, 2, 2)


def get_passage_box(line_index, start=0, stop=6):
    """Return the box of the words `start` to `stop` of a line, in original pixels."""
    page_layout = analyse_clean_note().page_layout
    box = Box.union(word.box for word in page_layout.lines[line_index].words[start:stop])
    return page_layout.transform.to_original_box(box.expand(3))


def get_stroke_point(line_index, word_index):
    """Return the darkest pixel of a word."""
    box = get_passage_box(line_index, word_index, word_index + 1)
    x, y = cv2.minMaxLoc(cv2.blur(load_note()[box.slices], (3, 3)))[2]
    return box.x + x + 0.5, box.y + y + 0.5


def render_note(ink=BLUE, added_ink=None, added_box=None, paper=(250, 248, 240)):
    """Return the note in `ink`, with `added_box` (by default half of line 2) in `added_ink`."""
    gray = load_note()
    densities = np.broadcast_to(np.float32(ink), (*gray.shape, 3)).copy()
    densities[(added_box or get_passage_box(1, 3)).slices] = added_ink or ink
    coverage = (1 - gray / np.median(gray)).clip(0)[..., None]
    noise = np.random.default_rng(0).normal(0, 1.5, densities.shape)
    pixels = paper * np.exp(-coverage / coverage.max() * densities) + noise
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


@cache
def encode_two_ink_note():
    return encode_image(render_note(added_ink=VIOLET_BLUE), "PNG", dpi=(300, 300))


def create_two_ink_case(directory):
    """Create a case whose Q1 has the second half of line 2 in another blue."""
    case = Case.create(directory / "inks.case")
    (directory / "note.png").write_bytes(encode_two_ink_note())
    intake.add(case, [IntakeRequest(directory / "note.png", Role.QUESTIONED)])
    return case


def create_area(document, line_index, start=0, stop=6):
    return Crop(document, 0, get_passage_box(line_index, start, stop).corners)
