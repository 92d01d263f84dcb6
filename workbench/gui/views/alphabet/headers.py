"""Headers of the alphabet table: a letter and chart button per row, a source per column."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QMouseEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QTableView

from workbench.core.examination.alphabet.alphabets import Alphabet
from workbench.gui import theme
from workbench.gui.views.alphabet import messages
from workbench.gui.views.compare.drawings import draw_scale_bar

# In screen pixels.
LETTER_HEADER_WIDTH_PX, _BUTTON_WIDTH_PX, _ICON_SIZE_PX, _INSET_PX = 72, 30, 18, 8
_SCALE_AREA_WIDTH_PX, _MAX_SCALE_BAR_PX = 112, 50


def _paint_background(painter: QPainter, rect: QRect) -> None:
    colours = theme.get_colours()
    painter.fillRect(rect, QColor(colours.side_bar))
    painter.setPen(QColor(colours.border))
    painter.drawLine(rect.bottomLeft(), rect.bottomRight())
    painter.drawLine(rect.topRight(), rect.bottomRight())
    painter.setPen(QColor(colours.text))


class LetterHeader(QHeaderView):
    chart_requested = Signal(int)
    """Emitted with the row index when a row's chart button is clicked."""

    def __init__(self, table: QTableView) -> None:
        super().__init__(Qt.Orientation.Vertical, table, minimumSectionSize=_BUTTON_WIDTH_PX + 6)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setFixedWidth(LETTER_HEADER_WIDTH_PX)
        self._charted_letters: Collection[str] = ()

    def set_charted_letters(self, letters: Collection[str]) -> None:
        """Show a check mark in the rows of `letters`, which are already in the chart."""
        self._charted_letters = letters
        self.viewport().update()

    def get_button_rect(self, row: int) -> QRect:
        """Return the rectangle of the chart button of `row`, in viewport coordinates."""
        top = self.sectionViewportPosition(row)
        return QRect(
            LETTER_HEADER_WIDTH_PX - _BUTTON_WIDTH_PX, top, _BUTTON_WIDTH_PX, self.sectionSize(row)
        )

    def paintSection(self, painter: QPainter, rect: QRect, row: int) -> None:
        letter = self.model().headerData(row, Qt.Orientation.Vertical, Qt.ItemDataRole.DisplayRole)
        _paint_background(painter, rect)
        font = self.font()
        font.setPointSizeF(1.6 * font.pointSizeF())
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        painter.drawText(
            rect.adjusted(0, 0, -_BUTTON_WIDTH_PX, 0), Qt.AlignmentFlag.AlignCenter, letter
        )
        icon_rect = QRect(0, 0, _ICON_SIZE_PX, _ICON_SIZE_PX)
        icon_rect.moveCenter(self.get_button_rect(row).center())
        theme.get_icon("check-bold" if letter in self._charted_letters else "table-plus").paint(
            painter, icon_rect
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        row = self.logicalIndexAt(point)
        if row >= 0 and event.button() == Qt.MouseButton.LeftButton:
            table = self.parent()
            assert isinstance(table, QTableView)
            table.setCurrentIndex(self.model().index(row, max(table.currentIndex().column(), 0)))
            if point.x() >= self.get_button_rect(row).left():
                self.chart_requested.emit(row)


class AlphabetColumnHeader(QHeaderView):
    def __init__(self, table: QTableView) -> None:
        super().__init__(Qt.Orientation.Horizontal, table)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.alphabets: Sequence[Alphabet] = ()
        self._zoom = 1.0

    def set_zoom(self, zoom: float) -> None:
        self._zoom = zoom
        self.viewport().update()

    def sizeHint(self) -> QSize:
        return QSize(0, 2 * self.fontMetrics().height() + _INSET_PX)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        current_alphabet, line_height = self.alphabets[section], self.fontMetrics().height()
        _paint_background(painter, rect)
        text_rect = QRect(
            rect.left() + _INSET_PX,
            rect.top() + _INSET_PX // 2,
            rect.width() - 2 * _INSET_PX,
            line_height,
        )
        name_rect = QRect(text_rect)
        if section == 0 and all(alphabet.is_to_scale for alphabet in self.alphabets):
            name_rect.setRight(rect.right() - _SCALE_AREA_WIDTH_PX)
            painter.setFont(self.font())
            draw_scale_bar(painter, QPointF(name_rect.topRight()), self._zoom, _MAX_SCALE_BAR_PX)
        colours, bold_font = theme.get_colours(), self.font()
        bold_font.setWeight(QFont.Weight.DemiBold)
        for line_rect, line_text, font, colour in (
            (name_rect, current_alphabet.source.name, bold_font, colours.text),
            (
                text_rect.translated(0, line_height),
                messages.format_coverage(current_alphabet),
                self.font(),
                colours.muted,
            ),
        ):
            painter.setFont(font)
            painter.setPen(QColor(colour))
            elide_mode = Qt.TextElideMode.ElideRight
            painter.drawText(
                line_rect,
                painter.fontMetrics().elidedText(line_text, elide_mode, line_rect.width()),
            )
