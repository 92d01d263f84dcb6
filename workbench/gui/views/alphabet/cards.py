"""Layout and painting of an alphabet table cell: one card per letterform, with examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import cv2
import numpy as np
from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter

from workbench.core.examination.alphabet.alphabet_sheet import AlphabetSheet
from workbench.core.examination.alphabet.alphabets import LetterEntry
from workbench.core.examination.alphabet.page_text import TextOccurrence
from workbench.core.utils.arrays import Pixels
from workbench.gui import theme
from workbench.gui.canvas.items import create_cosmetic_pen, wrap_as_qimage

# In screen pixels.
CARD_MARGIN_PX, _PADDING_PX, _GAP_PX = 4, 4, 5
# Width of the word context drawn on each side of a letter, in working pixels.
_CONTEXT_PX = 6
_CONTEXT_KERNEL = np.ones((2 * _CONTEXT_PX + 1,) * 2, np.uint8)
# Ink is drawn dark on a light background in both colour schemes.
_BACKGROUND_COLOUR, _DARK_BACKGROUND_COLOUR, _CAPTION_COLOUR, _RARE_COLOUR = (
    "#ffffff",
    "#e4e6ea",
    "#434c59",
    "#1f5fa8",
)
# Background opacity of groups that are not letterforms, which de-emphasises them.
_NON_FORM_OPACITY = 0.8
_INK_RGB = (16, 22, 32)
_LETTER_OPACITY, _CONTEXT_OPACITY = 255, 56
MAX_EXAMPLES = 12
_PRELOADED_ROW_COUNT = 9


@dataclass(frozen=True, eq=False)
class OccurrenceGroup:
    """Occurrences shown on one card of the table and in one row of the details panel."""

    name: str
    caption: str
    occurrences: Sequence[TextOccurrence]
    is_form: bool = True
    is_rare: bool = False


def build_occurrence_groups(
    entry: LetterEntry, *, include_low_confidence: bool, include_excluded: bool = False
) -> list[OccurrenceGroup]:
    """Return the letterform groups of `entry`, followed by its non-empty other groups."""
    groups = []
    for number, form in enumerate(entry.forms, 1):
        is_rare = entry.is_rare(form)
        caption = f"{len(form):,} rare" if is_rare else f"{len(form):,}"
        groups.append(OccurrenceGroup(f"Form {number}", caption, form, is_rare=is_rare))
    for name, occurrences in (
        ("To check", entry.outliers),
        ("Low confidence", entry.low_confidence if include_low_confidence else ()),
        ("Rejected", entry.rejected if include_excluded else ()),
    ):
        if occurrences:
            groups.append(
                OccurrenceGroup(
                    name, f"{len(occurrences):,} {name.lower()}", occurrences, is_form=False
                )
            )
    return groups


@dataclass(frozen=True, eq=False)
class LetterformCard:
    """An occurrence group, its rectangle in the viewport, and the examples that fit in it."""

    group: OccurrenceGroup
    rect: QRect
    examples: Sequence[TextOccurrence]


def lay_out_cards(
    groups: Sequence[OccurrenceGroup], cell_rect: QRect, zoom: float, font: QFont
) -> list[LetterformCard]:
    """Lay out one card per group in `cell_rect`.

    Every group gets one example, and the remaining width is allocated by group size. If the cell is
    too narrow, all cards shrink by the same factor so that every form stays visible.
    """
    metrics = QFontMetrics(_create_caption_font(font, bold=True))

    def compute_card_width(group: OccurrenceGroup, example_count: int) -> int:
        examples_width = sum(
            _compute_example_width(occurrence, zoom)
            for occurrence in group.occurrences[:example_count]
        )
        return max(examples_width, metrics.horizontalAdvance(group.caption)) + 2 * _PADDING_PX

    available_width = cell_rect.width() - 2 * CARD_MARGIN_PX - _GAP_PX * (len(groups) - 1)
    example_counts = dict.fromkeys(groups, 1)
    widths = {group: compute_card_width(group, 1) for group in groups}
    expandable_groups = list(groups)
    while expandable_groups:
        group = max(
            expandable_groups,
            key=lambda candidate: (
                candidate.is_form,
                len(candidate.occurrences) / example_counts[candidate] ** 2,
            ),
        )
        expanded_width = compute_card_width(group, example_counts[group] + 1)
        has_more = example_counts[group] < min(len(group.occurrences), MAX_EXAMPLES)
        if has_more and sum(widths.values()) - widths[group] + expanded_width <= available_width:
            example_counts[group], widths[group] = example_counts[group] + 1, expanded_width
        else:
            expandable_groups.remove(group)
    shrink_factor = min(1, available_width / max(sum(widths.values()), 1))
    cards, left = [], cell_rect.left() + CARD_MARGIN_PX
    for group in groups:
        rect = QRect(
            left,
            cell_rect.top() + CARD_MARGIN_PX,
            int(shrink_factor * widths[group]),
            cell_rect.height() - 2 * CARD_MARGIN_PX,
        )
        cards.append(LetterformCard(group, rect, group.occurrences[: example_counts[group]]))
        left += rect.width() + _GAP_PX
    return cards


def compute_row_height(max_letter_height: int, zoom: float, font: QFont) -> int:
    """Return the row height in screen pixels, for `max_letter_height` in working pixels."""
    return (
        round(max_letter_height * zoom)
        + QFontMetrics(_create_caption_font(font)).height()
        + 2 * CARD_MARGIN_PX
        + _PADDING_PX
        + 3
    )


def paint_card(painter: QPainter, card: LetterformCard, zoom: float, font: QFont) -> None:
    colours, group = theme.get_colours(), card.group
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if group.is_form:
        painter.setPen(
            create_cosmetic_pen(colours.accent, 1.5)
            if group.is_rare
            else create_cosmetic_pen(colours.border, 1)
        )
    else:
        painter.setPen(create_cosmetic_pen(colours.muted, 1, Qt.PenStyle.DashLine))
    background = QColor(_DARK_BACKGROUND_COLOUR if colours.is_dark else _BACKGROUND_COLOUR)
    background.setAlphaF(1 if group.is_form else _NON_FORM_OPACITY)
    painter.setBrush(background)
    painter.drawRoundedRect(QRectF(card.rect).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
    painter.setClipRect(card.rect.adjusted(1, 1, -1, -1), Qt.ClipOperation.IntersectClip)
    painter.setFont(_create_caption_font(font, bold=group.is_rare))
    painter.setPen(QColor(_RARE_COLOUR if group.is_rare else _CAPTION_COLOUR))
    content_rect = card.rect.adjusted(0, _PADDING_PX, 0, -1)
    caption_alignment = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
    caption_fits = painter.fontMetrics().horizontalAdvance(group.caption) <= content_rect.width()
    painter.drawText(
        content_rect,
        caption_alignment,
        group.caption if caption_fits else group.caption.partition(" ")[0],
    )
    centre_y = content_rect.top() + (content_rect.height() - painter.fontMetrics().height()) / 2
    left = (
        content_rect.left()
        + (
            content_rect.width()
            - sum(_compute_example_width(example, zoom) for example in card.examples)
        )
        / 2
    )
    for occurrence in card.examples:
        image = _render_example(occurrence, zoom, painter.device().devicePixelRatioF())
        size = image.deviceIndependentSize()
        top_left = (
            left + (_compute_example_width(occurrence, zoom) - size.width()) / 2,
            centre_y - size.height() / 2,
        )
        painter.drawImage(QPoint(*map(round, top_left)), image)
        left += _compute_example_width(occurrence, zoom)
    painter.restore()


def _create_caption_font(font: QFont, *, bold: bool = False) -> QFont:
    caption_font = QFont(font)
    caption_font.setPointSizeF(0.85 * font.pointSizeF())
    caption_font.setBold(bold)
    return caption_font


def _compute_example_width(occurrence: TextOccurrence, zoom: float) -> int:
    return round((occurrence.box.width + 2 * _CONTEXT_PX) * zoom) + 2


def preload_examples(sheet: AlphabetSheet) -> None:
    """Cache the alpha masks of the first rows, so that painting is fast.

    Call this outside the GUI thread.
    """
    for letter, column in product(sheet.letters[:_PRELOADED_ROW_COUNT], sheet.columns):
        for occurrence in column[letter].confident[:MAX_EXAMPLES]:
            _compute_alpha_mask(occurrence)


@lru_cache(maxsize=1000)
def _compute_alpha_mask(occurrence: TextOccurrence) -> Pixels:
    """Return the letter's uint8 alpha mask, with its connecting strokes at low opacity."""
    word, box = occurrence.word.word, occurrence.box.expand(_CONTEXT_PX)
    letter_alpha = np.zeros((box.height, box.width), np.uint8)
    x, y = (occurrence.points - box[:2]).T
    letter_alpha[y, x] = _LETTER_OPACITY
    word_ink = np.zeros_like(letter_alpha)
    if intersection := box.intersect(word.box):
        word_ink[intersection.relative_to(box).slices] = word.ink[
            intersection.relative_to(word.box).slices
        ]
    component_count, component_labels = cv2.connectedComponents(
        word_ink & cv2.dilate(letter_alpha, _CONTEXT_KERNEL)
    )
    component_alphas = np.zeros(component_count, np.uint8)
    component_alphas[component_labels[y, x]] = _CONTEXT_OPACITY
    return letter_alpha | component_alphas[component_labels]


@lru_cache(maxsize=1000)
def _render_example(occurrence: TextOccurrence, zoom: float, pixel_ratio: float) -> QImage:
    alpha_mask = _compute_alpha_mask(occurrence)
    size = [max(1, round(length * zoom * pixel_ratio)) for length in alpha_mask.shape[::-1]]
    is_downscaled = zoom * pixel_ratio < 1
    resized_alpha = cv2.resize(
        alpha_mask, size, interpolation=cv2.INTER_AREA if is_downscaled else cv2.INTER_LINEAR
    )
    pixels = cv2.merge([*(np.full_like(resized_alpha, level) for level in _INK_RGB), resized_alpha])
    image = wrap_as_qimage(pixels).convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(pixel_ratio)
    return image
