"""Detection of running text, independent of script and letter size.

Running text consists of words in rows. A signature is short relative to its height, a sheet of
signatures repeats one shape, and numerals are separate and of uniform height, like capitals. The
examiner must state the kind of any sample that is not clearly running text. The constants were
tuned on the training writers of IAM, KHATT and the signature sets, on CSAFE, and on lines composed
of numerals.
"""

__lazy_modules__ = ["workbench.core.htr.line_inference", "workbench.core.htr.recognizer"]

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workbench.core.htr.charset import CHARACTERS, DIGITS, LOWERCASE, UPPERCASE
from workbench.core.htr.line_inference import infer_lines
from workbench.core.htr.recognizer import recognize_text
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.arrays import Array, Mask, Pixels

# A sample with a lower fraction of its strokes in running text may be a cheque or a form.
MIN_RUNNING_TEXT_FRACTION = 0.7
# In line heights. A word is about 2, and the longest signature measured was 8.
_MIN_LONG_LINE_LENGTH = 8.2
# A narrow note has at least this many lines, whose total length is that of a full page line.
_MIN_NOTE_LINE_COUNT, _MIN_NOTE_LENGTH = 2, 12.5
# A line with this fraction of the widest line's width belongs to the same text block.
_MIN_FULL_WIDTH_FRACTION = 0.6
# The short last line of a paragraph starts within this many line heights of the preceding line's
# start, and differs from it in height by at most this factor.
_MAX_MARGIN_OFFSET, _MAX_HEIGHT_RATIO = 1.5, 1.35
# This many short lines, indented by this many line heights, are form entries such as a date and an
# amount. Only a block of long lines overrides them.
_MIN_FORM_ENTRY_COUNT, _MIN_FORM_ENTRY_INDENT = 2, 3.0
# In line heights. Two signatures side by side are shorter; a sentence written twice is longer.
_MAX_SIGNATURE_ROW_LENGTH = 12.0
# Thumbnails of one person's signatures correlate above this value, and lines of a note below it.
_THUMBNAIL_SIZE_PX, _MIN_REPETITION_CORRELATION = (32, 6), 0.58
# A number is a row of this many separate marks. Each spans most of their common band and of the
# line height, and has few downstrokes. Much smaller marks are full stops or commas.
(
    _MIN_DIGIT_COUNT,
    _MIN_DIGIT_BAND_FRACTION,
    _MIN_DIGIT_HEIGHT_FRACTION,
    _MAX_DIGIT_DOWNSTROKES,
    _MAX_PUNCTUATION_HEIGHT_FRACTION,
) = 4, 0.6, 0.7, 2.5, 0.3
# Hand-printed letters are occasionally classified as digits, so a lower numeral fraction is
# ignored. In a block of long lines, neat hand printing is the likelier cause up to the second
# fraction.
_MIN_NUMERAL_FRACTION, _MIN_NUMERAL_FRACTION_IN_BLOCK, _MIN_BLOCK_LINE_COUNT = 0.4, 0.7, 4
# Capitals have the geometry of digits too, so such a line is running text if the recogniser reads
# at least this fraction of it as letters. Capitals gave 1, and numerals at most 0.1.
_MIN_LETTER_FRACTION = 0.75
# Number of lines that are read to tell rows of numerals from words.
_MAX_READ_LINES = 3
# The middle one is read first. With fewer digits than this per letter, the others are not read.
_MIN_DIGITS_PER_LETTER = 0.25
# A longer sample is subsampled to this many evenly spaced lines.
_MAX_LINE_COUNT = 40


@dataclass(frozen=True, eq=False)
class _LineMeasurements:
    left: int
    width: int
    height: float
    length: float
    """Inked width, excluding gaps, in line heights."""
    downstroke_length: int
    """Total downward length of the contours, in pixels."""
    numeral_fraction: float
    """Fraction of `downstroke_length` that belongs to numbers."""
    thumbnail: Array


def compute_running_text_fraction(page_layouts: Sequence[PageLayout]) -> float:
    """Return the fraction (0 to 1) of the sample's strokes that lie in lines of running text."""
    all_lines = [(page, line) for page in page_layouts for line in page.lines]
    sampled_lines = all_lines[:: -(-len(all_lines) // _MAX_LINE_COUNT)]
    lines = [_measure_line(line) for _, line in sampled_lines]
    lengths, widths, numeral_fractions = np.array(
        [(line.length, line.width, line.numeral_fraction) for line in lines]
    ).T
    is_full_width = widths >= _MIN_FULL_WIDTH_FRACTION * widths.max()
    thumbnails = np.array([line.thumbnail for line in lines])[is_full_width]
    if (
        lengths.max() < _MAX_SIGNATURE_ROW_LENGTH
        and _compute_repetition_score(thumbnails) > _MIN_REPETITION_CORRELATION
    ):
        return 0.0
    is_note = (
        is_full_width.sum() >= _MIN_NOTE_LINE_COUNT
        and lengths[is_full_width].sum() >= _MIN_NOTE_LENGTH
    )
    is_running_text = (lengths >= _MIN_LONG_LINE_LENGTH) | (is_full_width & is_note)
    is_running_text[1:] |= is_running_text[:-1] & np.array(
        list(map(_is_continuation, lines, lines[1:], strict=False)), bool
    )
    is_block = (lengths >= _MIN_LONG_LINE_LENGTH).sum() >= _MIN_BLOCK_LINE_COUNT
    if not is_block and _has_form_entries(lines, is_running_text):
        return 0.0
    min_numeral_fraction = _MIN_NUMERAL_FRACTION_IN_BLOCK if is_block else _MIN_NUMERAL_FRACTION
    word_fractions = is_running_text * np.where(
        numeral_fractions < min_numeral_fraction, 1, 1 - numeral_fractions
    )
    weights = [line.downstroke_length + 1 for line in lines]
    # The recogniser is slow, so it runs only where it can change the outcome.
    geometric_fraction, max_fraction = np.average([word_fractions, is_running_text], 1, weights)
    if geometric_fraction < MIN_RUNNING_TEXT_FRACTION <= max_fraction:
        for index in np.flatnonzero(is_running_text & (word_fractions < 1)):
            if _is_read_as_letters(*sampled_lines[index]):
                word_fractions[index] = 1
    fraction = float(np.average(word_fractions, weights=weights))
    if fraction < MIN_RUNNING_TEXT_FRACTION:
        return fraction
    # Digits that touch or vary in height have the geometry of words, so a few lines are read.
    indices = np.flatnonzero(is_running_text)
    step = -(-len(indices) // _MAX_READ_LINES)
    selected_lines = tuple(sampled_lines[index][1] for index in indices[::step])
    return 0.0 if _is_read_as_digits(replace(page_layouts[0], lines=selected_lines)) else fraction


def _is_read_as_digits(page_layout: PageLayout) -> bool:
    """Return True if the network expects more digits than letters, however unsure it is of each."""
    middle_line = page_layout.lines[len(page_layout.lines) // 2]
    digit_count, letter_count = _estimate_character_counts(
        replace(page_layout, lines=(middle_line,))
    )
    if digit_count < _MIN_DIGITS_PER_LETTER * letter_count:
        return False
    digit_count, letter_count = _estimate_character_counts(page_layout)
    return digit_count > max(letter_count, _MIN_DIGIT_COUNT)


def _estimate_character_counts(page_layout: PageLayout) -> tuple[float, float]:
    """Return the network's expected numbers of digits and of letters in the Latin lines."""
    masses = np.zeros(len(CHARACTERS))
    for line in infer_lines(page_layout):
        masses += line.is_latin * np.exp(line.emissions.log_probabilities).sum(axis=0)
    return float(masses[DIGITS].sum()), float(masses[LOWERCASE].sum() + masses[UPPERCASE].sum())


def _is_read_as_letters(page_layout: PageLayout, line: Line) -> bool:
    """Return True if the recogniser finds mostly letters in `line`, ignoring any typed text."""
    untyped_line = Line(tuple(replace(word, text="") for word in line.words))
    words = recognize_text(replace(page_layout, lines=(untyped_line,))).words
    characters = [letter.character for word in words for letter in word.letters]
    return sum(map(str.isalpha, characters)) > _MIN_LETTER_FRACTION * len(characters)


def _has_form_entries(lines: Sequence[_LineMeasurements], is_running_text: Mask) -> bool:
    """Return True if several short lines are indented, as on a cheque or a form."""
    margin = min(line.left for line in lines)
    indents = np.array([(line.left - margin) / line.height for line in lines])
    return bool(
        np.count_nonzero(~is_running_text & (indents > _MIN_FORM_ENTRY_INDENT))
        >= _MIN_FORM_ENTRY_COUNT
    )


def _is_continuation(previous_line: _LineMeasurements, line: _LineMeasurements) -> bool:
    is_aligned = abs(line.left - previous_line.left) < _MAX_MARGIN_OFFSET * previous_line.height
    return (
        is_aligned
        and 1 / _MAX_HEIGHT_RATIO < line.height / previous_line.height < _MAX_HEIGHT_RATIO
    )


def _compute_repetition_score(thumbnails: Array) -> float:
    """Return the mean correlation of each line thumbnail with its nearest neighbour."""
    correlations = thumbnails @ thumbnails.T
    np.fill_diagonal(correlations, -1)
    return float(correlations.max(axis=1).mean())


def _measure_line(line: Line) -> _LineMeasurements:
    ink = line.ink.view(np.uint8)
    contours, _ = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points, contour_lengths = (
        np.concatenate(contours)[:, 0],
        np.array([len(contour) for contour in contours]),
    )
    is_downward = np.diff(points[:, 1], append=0) > 0
    is_downward[np.cumsum(contour_lengths) - 1] = False
    downstroke_lengths = np.add.reduceat(
        is_downward.astype(int), np.cumsum(contour_lengths) - contour_lengths
    )
    height = _estimate_line_height(points[is_downward] if is_downward.any() else points)
    boxes = np.array([cv2.boundingRect(contour) for contour in contours])
    return _LineMeasurements(
        left=line.box.x,
        width=line.box.width,
        height=height,
        length=int(np.count_nonzero(np.bincount(points[:, 0]))) / height,
        downstroke_length=int(downstroke_lengths.sum()),
        numeral_fraction=_compute_numeral_fraction(boxes, downstroke_lengths, height),
        thumbnail=_create_thumbnail(ink),
    )


def _estimate_line_height(points: Array) -> float:
    """Return the 2nd to 98th percentile range of `points` about a possibly sloping midline."""
    x, y = points.T
    bin_indices = x // max(2, int(np.ptp(np.percentile(y, (25, 75)))))
    sums = np.array([np.bincount(bin_indices, y), np.bincount(bin_indices)], float)
    total, count = cv2.GaussianBlur(sums, (25, 1), 4, borderType=cv2.BORDER_CONSTANT)
    midline = total[bin_indices] / count[bin_indices]
    return max(10.0, float(np.ptp(np.percentile(y - midline, (2, 98)))))


def _compute_numeral_fraction(boxes: Array, downstroke_lengths: Array, line_height: float) -> float:
    order = np.argsort(boxes[:, 0])
    order = order[boxes[order, 3] > _MAX_PUNCTUATION_HEIGHT_FRACTION * line_height]
    if len(order) < _MIN_DIGIT_COUNT:
        return 0.0
    tops, heights, window_downstrokes = (
        sliding_window_view(values[order], _MIN_DIGIT_COUNT)
        for values in (boxes[:, 1], boxes[:, 3], downstroke_lengths)
    )
    band_heights = (tops + heights).max(axis=1) - tops.min(axis=1)
    is_number = heights.min(axis=1) > np.maximum(
        _MIN_DIGIT_BAND_FRACTION * band_heights, _MIN_DIGIT_HEIGHT_FRACTION * line_height
    )
    is_number &= (window_downstrokes / heights).max(axis=1) < _MAX_DIGIT_DOWNSTROKES
    is_digit = np.convolve(is_number, np.ones(_MIN_DIGIT_COUNT)) > 0
    return float(downstroke_lengths[order][is_digit].sum() / downstroke_lengths.sum())


def _create_thumbnail(ink: Pixels) -> Array:
    """Return a unit-norm thumbnail with row means removed, which all text lines share."""
    thumbnail = cv2.resize(
        ink[::2, ::2] * np.uint8(255), _THUMBNAIL_SIZE_PX, interpolation=cv2.INTER_AREA
    )
    thumbnail = cv2.GaussianBlur(thumbnail.astype(np.float32), (0, 0), 0.8)
    thumbnail -= thumbnail.mean(axis=1, keepdims=True)
    return thumbnail.ravel() / (np.linalg.norm(thumbnail) + 1e-9)
