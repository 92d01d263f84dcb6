"""Explanation of a score: per-word weights, and the most similar known regions."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from workbench.core.examination import explanations
from workbench.core.examination.explanations import SimilarRegionImage
from workbench.core.identification.methods.vlad.explanation import WordContribution
from workbench.core.utils.geometry import Box
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen
from workbench.gui.canvas.overlays import draw_label
from workbench.gui.widgets.basic import create_column, create_label
from workbench.gui.widgets.crop_strip import CropStrip, CropStripItem
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.workspace import Workspace

_POSITIVE_COLOUR, _NEGATIVE_COLOUR, _SELECTION_COLOUR = "#0072b2", "#d55e00", "#6b3fa0"
# Words with a smaller absolute weight are tinted but not underlined.
_MIN_UNDERLINED_WEIGHT = 0.25
_LEGEND = (
    "Blue words with a solid line speak for this writer; orange ones with a dotted line, against. "
    "Click a word to see their most similar regions."
)


@dataclass(frozen=True)
class _ExplanationKey:
    writer: str
    sample_id: int
    page: int
    audit_entry: int


class ExplanationPanel(QWidget):
    """Tints questioned words by weight, and lists the matches of a clicked word."""

    def __init__(
        self,
        workspace: Workspace,
        questioned_pane: SamplePane,
        known_pane: SamplePane,
        chooser: SampleComboBox,
    ) -> None:
        super().__init__()
        self._workspace, self._questioned_pane, self._known_pane = (
            workspace,
            questioned_pane,
            known_pane,
        )
        self._chooser = chooser
        self._writer: str | None = None
        self._request_key: _ExplanationKey | None = None
        self.weights: Sequence[WordContribution] = ()
        self._matches: Sequence[SimilarRegionImage] = ()
        self._selected_match: SimilarRegionImage | None = None
        self.strip = CropStrip("The most similar regions")
        self.strip.currentRowChanged.connect(self._select_match)
        questioned_pane.loaded.connect(lambda: self.set_writer(self._writer))
        questioned_pane.canvas.clicked.connect(self._find_matches)
        known_pane.loaded.connect(self._outline_selected_match)
        self.setLayout(create_column(create_label(_LEGEND, "quiet", wrap=True), self.strip))
        self.hide()

    def set_writer(self, writer: str | None) -> None:
        """Display the word weights for `writer`, or hide the explanation if it is None."""
        workspace, loaded_page = self._workspace, self._questioned_pane.loaded_page
        self._writer = writer
        self.setVisible(writer is not None)
        snapshot = workspace.snapshot
        request_key = None
        if writer and loaded_page:
            request_key = _ExplanationKey(
                writer, loaded_page.sample_id, loaded_page.extent.page_index, snapshot.entry_id
            )
        if request_key == self._request_key:
            return
        self._request_key = request_key
        self._show_weights(())
        self._show_matches(())
        self._questioned_pane.canvas.set_layer("chosen", None)
        workspace.jobs.cancel_load((self, "places"))
        workspace.jobs.cancel_load(self)
        if writer and loaded_page:
            workspace.jobs.submit_load(
                self,
                lambda progress: explanations.compute_candidate_word_contributions(
                    workspace.case, snapshot, loaded_page.page_layout, writer, progress
                ),
                self._show_weights,
            )

    def _show_weights(self, weights: Sequence[WordContribution]) -> None:
        self.weights = weights

        def draw(painter: QPainter, visible_rect: QRectF) -> None:
            for word_weight in weights:
                colour = _POSITIVE_COLOUR if word_weight.weight > 0 else _NEGATIVE_COLOUR
                fill_colour = QColor(colour)
                fill_colour.setAlphaF(0.25 * abs(word_weight.weight))
                rect = QRectF(*word_weight.word.box)
                painter.fillRect(rect, fill_colour)
                if abs(word_weight.weight) > _MIN_UNDERLINED_WEIGHT:
                    painter.setPen(
                        create_cosmetic_pen(colour, 2, _UNDERLINE_STYLES[word_weight.weight > 0])
                    )
                    painter.drawLine(rect.bottomLeft(), rect.bottomRight())

        bounds = (
            Box.union(word_weight.word.box for word_weight in weights).expand(50)
            if weights
            else None
        )
        self._questioned_pane.canvas.set_layer("why", bounds and CallbackItem(bounds, draw), 3)

    def _find_matches(self, point: QPointF) -> None:
        workspace, writer = self._workspace, self._writer
        hit_words = [
            word_weight.word
            for word_weight in self.weights
            if QRectF(*word_weight.word.box).contains(point)
        ]
        if hit_words and writer:
            word, snapshot = min(hit_words, key=lambda word: word.area), workspace.snapshot
            self._questioned_pane.canvas.set_layer("chosen", _create_outline_item(word.box, ""), 4)
            workspace.jobs.submit_load(
                (self, "places"),
                lambda progress: explanations.find_similar_known_regions(
                    workspace.case, snapshot, word, writer, progress
                ),
                self._show_matches,
            )

    def _show_matches(self, matches: Sequence[SimilarRegionImage]) -> None:
        self._matches, self._selected_match = matches, None
        self._known_pane.canvas.set_layer("place", None)
        snapshot = self._workspace.snapshot
        self.strip.show_crops(
            [
                CropStripItem(match.image, f"{rank}. {snapshot.get_label(match.sample)}")
                for rank, match in enumerate(matches, 1)
            ]
        )
        self.strip.setVisible(bool(matches))
        self.strip.setCurrentRow(0)

    def _select_match(self, row: int) -> None:
        if 0 <= row < len(self._matches):
            self._selected_match = self._matches[row]
            self._chooser.show_samples(
                self._chooser.sample_model.samples, self._selected_match.sample
            )
            self._known_pane.show_sample(self._selected_match.sample, self._selected_match.page)
            self._outline_selected_match()

    def _outline_selected_match(self) -> None:
        match, loaded_page, canvas = (
            self._selected_match,
            self._known_pane.loaded_page,
            self._known_pane.canvas,
        )
        if (
            match
            and loaded_page
            and (loaded_page.sample_id, loaded_page.extent.page_index)
            == (match.sample.id, match.page)
        ):
            canvas.set_layer(
                "place", _create_outline_item(match.box, str(self._matches.index(match) + 1)), 4
            )
            canvas.scroll_to_box(match.box)


_UNDERLINE_STYLES = {True: Qt.PenStyle.SolidLine, False: Qt.PenStyle.DotLine}


def _create_outline_item(box: Box, text: str) -> CallbackItem:
    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        painter.setPen(create_cosmetic_pen(_SELECTION_COLOUR, 2))
        painter.drawRect(QRectF(*box.expand(6)))
        if text:
            draw_label(painter, QPointF(box.x, box.y), text, _SELECTION_COLOUR, align_left=True)

    return CallbackItem(box.expand(200), draw)
