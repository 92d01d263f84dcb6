"""Tabs with the measurement table and the feature plots, each with its explanation."""

from matplotlib.axes import Axes
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QTabBar, QWidget

from workbench.core.examination.feature_extraction import FeatureComparison
from workbench.core.plots.feature_figures import (
    FIGURES,
    FeatureFigure,
    FeatureSelection,
    apply_click,
)
from workbench.core.utils.text import format_list
from workbench.gui.jobs import JobScheduler
from workbench.gui.views.features.measurement_table import MeasurementTable
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    WarningsLabel,
    create_column,
    create_label,
    create_panel,
)
from workbench.gui.widgets.figure import FigureWidget

_UNKNOWN_RESOLUTION_WARNING = "Millimetres need the resolution of {}. Set it under Segmentation."


class FeatureResultsPanel(QWidget):
    highlight_requested = Signal(object)
    """Emitted with the highlights to apply when the user clicks a plot."""
    progressed = Signal(int, int)
    """Emitted by the measuring job with (completed, total)."""

    def __init__(self, jobs: JobScheduler) -> None:
        super().__init__()
        self.features: FeatureComparison | None = None
        self._marks = FeatureSelection()
        self.tabs = QTabBar(documentMode=True, expanding=False)
        self.tabs.setAccessibleName("Table and plots")
        for title in ("Table", *(figure.tab_label for figure in FIGURES)):
            self.tabs.addTab(title)
        self.heading = ElidedLabel("strong")
        self._resolution_warnings = WarningsLabel()
        self.table = MeasurementTable()
        self.plot = FigureWidget("Plot", jobs)
        self.status_label = create_label(style="quiet", wrap=True)
        self.status_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setAccessibleName("Progress of measuring")
        self._status_page = create_panel(
            create_column(STRETCH, self.status_label, self._progress_bar, STRETCH)
        )
        self.description_label = create_label(wrap=True)
        self.notes = create_label(style="quiet", wrap=True)
        self._stack = QStackedWidget()
        for page in (self._status_page, self.table, self.plot):
            self._stack.addWidget(page)
        self.tabs.currentChanged.connect(lambda: self._update_display())
        self.table.currentCellChanged.connect(self._update_description)
        self.progressed.connect(self._set_progress)
        self.plot.clicked.connect(self._on_plot_clicked)
        header_widgets = self.tabs, self.heading, self._resolution_warnings
        self.setLayout(
            create_column(*header_widgets, (self._stack, 1), self.description_label, self.notes)
        )

    @property
    def figure(self) -> FeatureFigure | None:
        """The displayed figure, or None for the table."""
        return (None, *FIGURES)[self.tabs.currentIndex()]

    def show_message(self, message: str, *, is_busy: bool = False) -> None:
        self.features = None
        self.status_label.setText(message)
        self._progress_bar.setVisible(is_busy)
        self._progress_bar.reset()
        self._update_display()

    def show_features(self, features: FeatureComparison, marks: FeatureSelection) -> None:
        is_same_data = features is self.features
        if not is_same_data:
            self.table.show_features(features)
        self.features, self._marks = features, marks
        self._update_display(is_same_data=is_same_data)

    def _update_display(self, *, is_same_data: bool = False) -> None:
        features, figure, marks = self.features, self.figure, self._marks
        plot_series = features.plot_series if features else []
        self.heading.setText(features.title if features else "")
        extractions = features.results if features else ()
        unscaled_titles = [
            extraction.measurement_input.title
            for extraction in extractions
            if extraction.survey.pixels_per_mm is None
        ]
        self._resolution_warnings.show_warnings(
            [_UNKNOWN_RESOLUTION_WARNING.format(format_list(unscaled_titles))]
            if unscaled_titles
            else []
        )
        if features and figure:
            self.plot.setAccessibleDescription(figure.title)
            self.plot.show_figure(
                lambda target_figure: figure.draw(target_figure, plot_series, marks),
                keep_previous=is_same_data,
            )
        self._stack.setCurrentWidget(
            (self.plot if figure else self.table) if features else self._status_page
        )
        self._update_description()

    def _set_progress(self, completed: int, total: int) -> None:
        self._progress_bar.setMaximum(max(total, 1))
        self._progress_bar.setValue(completed)

    def _update_description(self) -> None:
        description = notes = ""
        if self.features and self.figure:
            plot_series = self.features.plot_series
            description, notes = (
                self.figure.description,
                self.figure.click_hint or self.figure.get_population_note(plot_series),
            )
        elif self.features:
            measure = self.features.measurements[max(self.table.currentRow(), 0)].measure
            description = f"{measure.name}: {measure.description}"
            notes = " ".join((*self.features.notes, *self.features.population_notes))
        self.description_label.setText(description)
        self.notes.setText(notes)

    def _on_plot_clicked(self, axes: Axes, x: float, y: float) -> None:
        if self.features:
            marks = apply_click(axes, self.features.plot_series, self._marks, x, y)
            if marks != self._marks:
                self.highlight_requested.emit(marks)
