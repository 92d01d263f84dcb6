"""The table of ranked writers, with their likelihood ratios on a logarithmic axis."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from workbench.core.identification import messages
from workbench.core.identification.base import Candidate, Votes
from workbench.gui.views.identify.lr_axis import LikelihoodRatioAxis
from workbench.gui.widgets.basic import escape_tooltip
from workbench.gui.widgets.sample_list import ModelIndex


class _Column(IntEnum):
    WRITER = 0
    SCORE = 1
    VALUE = 2
    """The likelihood ratio, or the vote count of a method that votes."""
    PLOT = 3


# The heading and tooltip of each column.
_HEADERS = {
    _Column.WRITER: ("Writer", "Highest score first"),
    _Column.SCORE: ("Score", "Orders the writers. It is not a probability, nor evidence."),
    _Column.VALUE: ("Ratio", messages.LR_MEANING_MESSAGE),
    _Column.PLOT: ("", messages.VERBAL_SCALE_MESSAGE),
}
_VOTES_HEADER = ("Votes", "How many words or lines, each by itself, put this writer first")
# Further rows scroll, so that the notes below the table remain visible.
_MAX_VISIBLE_ROWS = 8
_MAX_COLUMN_WIDTH_PX, _PADDING_PX = 135, 10
_ROOT_INDEX = QModelIndex()
_Role = Qt.ItemDataRole


class _CandidateTableModel(QAbstractTableModel):
    candidates: Sequence[Candidate] = ()
    votes: Votes | None = None
    axis = LikelihoodRatioAxis.from_ratios(())

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.candidates)

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        has_plot = any(candidate.ratio.log10 is not None for candidate in self.candidates)
        return len(_Column) - (not has_plot)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return f" {section + 1} " if role == _Role.DisplayRole else None
        is_votes_column = self.votes and section == _Column.VALUE
        heading, tooltip = _VOTES_HEADER if is_votes_column else _HEADERS[_Column(section)]
        return {_Role.DisplayRole: heading, _Role.ToolTipRole: escape_tooltip(tooltip)}.get(
            _Role(role)
        )

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        candidate = self.candidates[index.row()]
        likelihood_ratio = candidate.ratio
        if role == _Role.ToolTipRole:
            return escape_tooltip(
                f"{candidate.writer}: {messages.format_lr_message(likelihood_ratio)}"
            )
        return (
            candidate.writer,
            f"{candidate.score:z.2f}",
            self.votes.format_vote_count(candidate.writer)
            if self.votes
            else messages.format_lr_value(likelihood_ratio),
            "",
        )[index.column()]


class _PlotDelegate(QStyledItemDelegate):
    def __init__(self, model: _CandidateTableModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().paint(painter, option, index)
        self._model.axis.draw_bar(painter, option.rect, self._model.candidates[index.row()].ratio)


class _AxisHeader(QHeaderView):
    """A header whose last section shows the tick labels of the plot."""

    def __init__(self, model: _CandidateTableModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._model = model

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        painter.save()
        super().paintSection(painter, rect, section)
        painter.restore()
        if section == _Column.PLOT:
            self._model.axis.draw_tick_labels(painter, rect)


class CandidateTable(QTableView):
    candidate_selected = Signal()

    def __init__(self) -> None:
        super().__init__(showGrid=False)
        self.setAccessibleName("Ranked writers")
        self.setTabKeyNavigation(False)
        self._table_model = _CandidateTableModel(self)
        self.setHorizontalHeader(_AxisHeader(self._table_model))
        self.setModel(self._table_model)
        self.setItemDelegateForColumn(_Column.PLOT, _PlotDelegate(self._table_model))
        self.setProperty("look", "calm")
        self.setWordWrap(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() + 12)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.selectionModel().currentRowChanged.connect(lambda: self.candidate_selected.emit())

    @property
    def current_candidate(self) -> Candidate | None:
        index = self.currentIndex()
        return self._table_model.candidates[index.row()] if index.isValid() else None

    def show_candidates(self, candidates: Sequence[Candidate], votes: Votes | None = None) -> None:
        if candidates != self._table_model.candidates:
            self._table_model.beginResetModel()
            self._table_model.candidates, self._table_model.votes = candidates, votes
            self._table_model.axis = LikelihoodRatioAxis.from_ratios(
                candidate.ratio for candidate in candidates
            )
            self._table_model.endResetModel()
            for column in (_Column.WRITER, _Column.SCORE, _Column.VALUE):
                width = max(
                    self.sizeHintForColumn(column), self.horizontalHeader().sectionSizeHint(column)
                )
                self.setColumnWidth(column, min(width + _PADDING_PX, _MAX_COLUMN_WIDTH_PX))
            rows_height = (
                min(len(candidates), _MAX_VISIBLE_ROWS) * self.verticalHeader().defaultSectionSize()
            )
            header_height = self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth()
            self.setFixedHeight(header_height + rows_height)
            self.selectRow(0)
