"""Overlay of the writer that each word or line votes for, on the questioned page."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QLabel

from workbench.core.case.runs import IdentificationResult
from workbench.core.examination.vote_locations import LocatedVote, locate_votes
from workbench.core.utils.geometry import Box
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen
from workbench.gui.canvas.overlays import draw_label
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.workspace import Workspace

_SELECTED_WRITER_COLOUR, _OTHER_WRITER_COLOUR = "#0072b2", "#d55e00"
# Margin around the handwriting for the rank labels, in working pixels.
_MARGIN_PX = 300


class VoteOverlayLabel(QLabel):
    """Draws the votes on a pane, and displays their legend as its own text."""

    def __init__(self, workspace: Workspace, pane: SamplePane) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setVisible(False)
        self.setProperty("look", "quiet")
        self._workspace, self._pane = workspace, pane
        self._result: IdentificationResult | None = None
        self._writer = ""
        self.page_votes: Sequence[LocatedVote] = ()
        pane.loaded.connect(self._draw_votes)

    def show_votes(self, result: IdentificationResult | None, writer: str) -> None:
        """Highlight the votes for `writer`; clear the overlay if `result` has no votes."""
        case, snapshot = self._workspace.case, self._workspace.snapshot
        votes = result.ranking.votes if result and not result.stale_reason else None
        self._writer = writer
        self.setVisible(votes is not None)
        if votes:
            self.setText(
                f"Shaded blue: the {votes.format_vote_count(writer)} that vote for {writer}. One "
                f"with a "
                "dotted line bears the number, in the table, of the writer whom it votes for."
            )
        if result != self._result:
            self._result, self.page_votes = result, ()
            self._workspace.jobs.cancel_load(self)
            if result and votes:
                self._workspace.jobs.submit_load(
                    self,
                    lambda _: locate_votes(case, snapshot, result),
                    self._on_votes_loaded,
                    self.setText,
                )
        self._draw_votes()

    def _on_votes_loaded(self, page_votes: Sequence[LocatedVote]) -> None:
        self.page_votes = page_votes
        self._draw_votes()

    def _draw_votes(self) -> None:
        loaded_page, result, writer = self._pane.loaded_page, self._result, self._writer
        is_sample_visible = (
            loaded_page and result and loaded_page.sample_id == result.ranking.sample
        )
        votes = [
            vote for vote in self.page_votes if is_sample_visible and vote.page == self._pane.page
        ]

        def draw(painter: QPainter, visible_rect: QRectF) -> None:
            fill_colour = QColor(_SELECTED_WRITER_COLOUR)
            fill_colour.setAlpha(40)
            for vote in votes:
                rect, is_for_writer = QRectF(*vote.box), vote.writer == writer
                painter.setPen(
                    create_cosmetic_pen(_SELECTED_WRITER_COLOUR, 2)
                    if is_for_writer
                    else create_cosmetic_pen(_OTHER_WRITER_COLOUR, 2, Qt.PenStyle.DotLine)
                )
                painter.drawLine(rect.bottomLeft(), rect.bottomRight())
                if is_for_writer:
                    painter.fillRect(rect, fill_colour)
                else:
                    draw_label(
                        painter,
                        rect.bottomLeft(),
                        str(vote.rank),
                        _OTHER_WRITER_COLOUR,
                        align_left=True,
                    )

        bounds = Box.union(vote.box for vote in votes).expand(_MARGIN_PX) if votes else None
        self._pane.canvas.set_layer("votes", bounds and CallbackItem(bounds, draw), 3)
