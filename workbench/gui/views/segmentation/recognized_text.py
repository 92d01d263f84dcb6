"""Overlay of the recognised text on the page that is being corrected."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter

from workbench.core.case.cache import text_cache
from workbench.core.htr.results import MIN_WORD_CONFIDENCE, RecognizedText, RecognizedWord
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.geometry import Box
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen
from workbench.gui.canvas.overlays import MIN_TEXT_ZOOM, compute_label_anchors
from workbench.gui.canvas.tools import GESTURE_COLOUR
from workbench.gui.views.segmentation.editor import OVERLAY_MODE, PageEditor
from workbench.gui.workspace import Workspace

RECOGNIZED_TEXT_LEGEND = "Italics: recognised text; “?”: low confidence"
_CONFIDENT_COLOUR, _LOW_CONFIDENCE_COLOUR, _LABEL_BACKGROUND = (
    "#1f5fa8",
    "#7d4a00",
    QColor(255, 255, 255, 200),
)
# Margin around the words for their labels, in working pixels.
_MARGIN_PX = 1000


class RecognizedTextOverlay(QObject):
    """Loads and draws the recognised text of the editor's page.

    After a correction, a word whose box is unchanged retains its text until background recognition
    has processed the page again.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace, editor: PageEditor, canvas: Canvas) -> None:
        super().__init__(editor)
        self._workspace, self._editor, self._canvas = workspace, editor, canvas
        self._words_by_box: dict[Box, RecognizedWord] = {}
        self._page_key: object = None
        self._loaded_state: object = None
        self._is_visible = False
        editor.page_changed.connect(self._on_page_changed)
        editor.display_mode_changed.connect(self._draw_text)
        workspace.pages_recognized.connect(self._load_text)

    def get_recognized_word(self, word: Word) -> RecognizedWord | None:
        """Return the recognition result for `word`, or None if its box or typed text changed."""
        recognized_word = self._words_by_box.get(word.box)
        return (
            recognized_word
            if recognized_word
            and word.text == (recognized_word.text if recognized_word.is_typed else "")
            else None
        )

    def get_word_text(self, word: Word) -> str:
        """Return the typed text of `word`, or else its recognised text, or else ""."""
        recognized_word = self.get_recognized_word(word)
        return word.text or (recognized_word and recognized_word.text) or ""

    def is_low_confidence(self, word: Word) -> bool:
        """Return True if `word` has neither typed text nor confidently recognised text."""
        recognized_word = self.get_recognized_word(word)
        return not word.text and not (
            recognized_word
            and recognized_word.text
            and recognized_word.confidence >= MIN_WORD_CONFIDENCE
        )

    def set_visible(self, is_visible: bool) -> None:
        self._is_visible = is_visible
        self._draw_text()

    def _on_page_changed(self) -> None:
        page, state = self._editor.page, self._editor.requested_state
        page_key = (
            page
            and state
            and (state.document_sha256, state.page_index, page.ink.transform.matrix.tobytes())
        )
        if page_key != self._page_key:
            self._page_key, self._loaded_state, self._words_by_box = page_key, None, {}
        self._draw_text()
        self._load_text()

    def _load_text(self) -> None:
        case, state, page_key = self._workspace.case, self._editor.requested_state, self._page_key

        def on_loaded(recognized_text: RecognizedText | None) -> None:
            if recognized_text and page_key == self._page_key:
                self._loaded_state, self._words_by_box = (
                    state,
                    {word.box: word for word in recognized_text.words},
                )
                self._draw_text()
                self.changed.emit()

        if self._editor.page and state and state != self._loaded_state:
            self._workspace.jobs.submit_load(
                self, lambda _: text_cache.get_cached_text(case, state), on_loaded
            )

    def _draw_text(self) -> None:
        page, item = self._editor.page, None
        if page and self._is_visible and self._editor.display_mode == OVERLAY_MODE:
            untyped_words = (
                self.get_recognized_word(word) for word in page.page_layout.words if not word.text
            )
            item = _create_text_item(
                page.page_layout,
                {
                    recognized_word.box: recognized_word
                    for recognized_word in untyped_words
                    if recognized_word
                },
            )
        self._canvas.set_layer("reading", item, 2)


def _create_text_item(
    page_layout: PageLayout, words_by_box: Mapping[Box, RecognizedWord]
) -> CallbackItem | None:
    """Return an item with italic labels on white, distinct from typed text's solid labels."""
    labels = [
        (top_left, words_by_box[word.box])
        for line in page_layout.lines
        for word, top_left in zip(line.words, compute_label_anchors(line), strict=True)
        if word.box in words_by_box
    ]

    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        to_screen = painter.transform()
        if to_screen.m11() <= MIN_TEXT_ZOOM:
            return
        font = QFont(painter.font())
        font.setItalic(True)
        painter.setFont(font)
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for top_left, word in labels:
            if word.text and visible_rect.intersects(QRectF(*word.box.expand(100))):
                _draw_word_label(painter, to_screen.map(top_left), word)
        painter.setTransform(to_screen)

    return CallbackItem(page_layout.box.expand(_MARGIN_PX), draw) if words_by_box else None


def _draw_word_label(painter: QPainter, top_left: QPointF, word: RecognizedWord) -> None:
    is_confident = word.confidence >= MIN_WORD_CONFIDENCE
    text, metrics = f"{word.text}{'' if is_confident else ' ?'}", painter.fontMetrics()
    label_rect = QRectF(
        top_left.x(), top_left.y() + 1, metrics.horizontalAdvance(text) + 6, metrics.height()
    )
    painter.fillRect(label_rect, _LABEL_BACKGROUND)
    painter.setPen(QColor(_CONFIDENT_COLOUR if is_confident else _LOW_CONFIDENCE_COLOUR))
    painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, text)


def create_letter_boundaries_item(words: Sequence[RecognizedWord]) -> CallbackItem | None:
    """Return an item that draws the letter boundaries of `words` as dotted lines."""

    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 1, Qt.PenStyle.DotLine))
        for word in words:
            for letter in word.letters[1:]:
                y_range = (word.box.y, word.box.bottom)
                top, bottom = (QPointF(letter.left - letter.shear * y, y) for y in y_range)
                painter.drawLine(top, bottom)

    return (
        CallbackItem(Box.union(word.box for word in words).expand(_MARGIN_PX), draw)
        if words
        else None
    )
