"""Table of measurements that fits its columns to the available width."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from workbench.core.examination.feature_extraction import FeatureComparison
from workbench.core.features import comparison_table
from workbench.core.features.comparison_table import Column
from workbench.gui.widgets.basic import escape_tooltip

_PADDING_PX = 4


class MeasurementTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Measurements")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self._preferred_widths: list[int] = []
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setAlternatingRowColors(True)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def show_features(self, features: FeatureComparison) -> None:
        """Display `features`, in bold where the sample is outside the range or in a rare one."""
        headings, *rows = comparison_table.format_table(features.measurements)
        self.setColumnCount(len(headings))
        self.setHorizontalHeaderLabels([heading.replace(" ", "\n") for heading in headings])
        self.setRowCount(len(rows))
        for row_index, (texts, measurement) in enumerate(
            zip(rows, features.measurements, strict=True)
        ):
            bold_columns = (
                {Column.SAMPLE, Column.POSITION}
                if measurement.position in ("above", "below")
                else set()
            )
            bold_columns |= {Column.POPULATION_FRACTION} if measurement.is_rare_agreement else set()
            for column_index, (heading, text) in enumerate(zip(headings, texts, strict=True)):
                item = QTableWidgetItem(text)
                item.setToolTip(
                    escape_tooltip(
                        f"{measurement.measure.title}: {measurement.measure.description}"
                    )
                )
                if column_index:
                    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                font = item.font()
                font.setBold(heading in bold_columns)
                item.setFont(font)
                self.setItem(row_index, column_index, item)
        self._preferred_widths = [
            max(self.sizeHintForColumn(index), self.horizontalHeader().sectionSizeHint(index))
            for index in range(len(headings))
        ]
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Distribute surplus width evenly; a narrower table scrolls, and hides no column."""
        surplus_width = max(self.viewport().width() - sum(self._preferred_widths), 0)
        for column_index, width in enumerate(self._preferred_widths):
            self.setColumnWidth(column_index, width + surplus_width // len(self._preferred_widths))
