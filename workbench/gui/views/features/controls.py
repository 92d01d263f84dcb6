"""Controls of the Features view: the writer chooser and the overlay checkboxes."""

from PySide6.QtGui import QAction, QColor, QIcon, QPixmap
from PySide6.QtWidgets import QCheckBox, QComboBox

from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination.feature_extraction import MeasurementInput, select_writer_samples
from workbench.gui.workspace import Workspace

_NO_WRITER_OPTION, _ANY_SAMPLE_OPTION = (None, "No writer"), (None, "Another sample")


class WriterChooser(QComboBox):
    """Combo box with "No writer", "Another sample", and each writer's display name."""

    def __init__(self) -> None:
        super().__init__(minimumContentsLength=14)
        self.setAccessibleName("Writer to compare with")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._options: list[tuple[str | None, str]] = []

    @property
    def current_writer(self) -> str | None:
        return self._options[self.currentIndex()][0]

    @property
    def is_any_sample_selected(self) -> bool:
        return self._options[self.currentIndex()] == _ANY_SAMPLE_OPTION

    def update_writers(
        self, snapshot: CaseSnapshot, requested_sample: Sample | None = None
    ) -> None:
        """Update the options, and select the writer of `requested_sample` if it is given.

        Neither the order nor a selection preserved across a name change may reveal which blind code
        belongs to which writer.
        """
        previous_option = self._options[self.currentIndex()] if len(self._options) > 2 else None
        writers = [(writer, name) for name, writer in snapshot.writers_by_display_name.items()]
        options = [_NO_WRITER_OPTION, _ANY_SAMPLE_OPTION, *writers]
        if options != self._options:
            self._options = list(options)
            self.clear()
            self.addItems([name for _, name in options])
            default_option = writers[0] if writers else _ANY_SAMPLE_OPTION
            self.setCurrentIndex(
                options.index(previous_option if previous_option in options else default_option)
            )
        if requested_sample and requested_sample.id in snapshot.samples:
            matching_options = (
                option
                for option in writers
                if option[0] == snapshot.samples[requested_sample.id].writer
            )
            self.setCurrentIndex(options.index(next(matching_options, _ANY_SAMPLE_OPTION)))

    def list_samples(self, workspace: Workspace, primary_sample: Sample) -> list[Sample]:
        """Return the samples that the lower pane may display opposite `primary_sample`."""
        if self.is_any_sample_selected:
            return [sample for sample in workspace.sorted_samples if sample.id != primary_sample.id]
        return (
            select_writer_samples(workspace.snapshot, self.current_writer, primary_sample)
            if self.current_writer
            else []
        )

    def build_subject(
        self,
        snapshot: CaseSnapshot,
        displayed_sample: Sample | None,
        primary_sample: Sample,
        *,
        by_word: bool,
    ) -> MeasurementInput | None:
        """Return the handwriting to measure against `primary_sample`, or None.

        `displayed_sample` is the sample in the lower pane.
        """
        if self.current_writer:
            return MeasurementInput.from_writer(
                snapshot, self.current_writer, primary_sample, by_word=by_word
            )
        if (
            self.is_any_sample_selected
            and displayed_sample
            and displayed_sample.id in snapshot.samples
        ):
            return MeasurementInput.from_comparison_sample(
                snapshot, displayed_sample, primary_sample, by_word=by_word
            )
        return None


def create_overlay_checkbox(toggle_action: QAction, colour: str) -> QCheckBox:
    """Return a checkbox bound to `toggle_action`, with a `colour` swatch as its legend."""
    swatch = QPixmap(4, 14)
    swatch.fill(QColor(colour))
    checkbox = QCheckBox(toggle_action.text())
    checkbox.setStyleSheet("QCheckBox { spacing: 2px; }")
    checkbox.setChecked(toggle_action.isChecked())
    checkbox.setToolTip(toggle_action.toolTip())
    checkbox.setIcon(QIcon(swatch))
    checkbox.setIconSize(swatch.size())
    checkbox.clicked.connect(toggle_action.trigger)
    toggle_action.toggled.connect(checkbox.setChecked)
    return checkbox
