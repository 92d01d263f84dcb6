from dataclasses import replace

import numpy as np
import pytest

from workbench.core.quality.multiple_writers import MAX_SINGLE_WRITER_DISSIMILARITY
from workbench.core.segmentation.layout import Line


def crop_line(line, is_upper_half):
    """Return the upper or lower half of `line`, as if the image edge ran through it."""
    edge_y = np.mean([word.centroid[1] for word in line.words])
    rows = (np.arange(word.box.y, word.box.bottom)[:, None] for word in line.words)
    cropped_words = (
        word.crop_to_mask(word.ink & ((y < edge_y) == is_upper_half))
        for word, y in zip(line.words, rows, strict=True)
    )
    return Line(tuple(filter(None, cropped_words)))


def compute_dissimilarity(method, page, lines):
    return method.extract_features([replace(page, lines=tuple(lines))]).scalars["difference"]


@pytest.mark.parametrize("writer", "ab")
def test_cropped_line_is_not_a_second_writer(method, load_demo_layout, writer):
    page = load_demo_layout(f"writer-{writer}-1")
    lines = crop_line(page.lines[0], False), *page.lines[1:4], crop_line(page.lines[4], True)
    assert compute_dissimilarity(method, page, lines) < MAX_SINGLE_WRITER_DISSIMILARITY


def test_last_line_by_second_writer_is_detected(method, load_demo_layout):
    page, other_page = load_demo_layout("writer-a-1"), load_demo_layout("writer-b-1")
    assert (
        compute_dissimilarity(method, page, [*page.lines[:4], other_page.lines[4]])
        > MAX_SINGLE_WRITER_DISSIMILARITY
    )
