"""Panel for calibrating, saving or replacing the model that a case uses."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from workbench.core.case import edits
from workbench.core.case.cache.feature_cache import load_case_model
from workbench.core.case.external.standalone_files import read_model
from workbench.core.case.records import CustomModel
from workbench.core.casework import validation
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.gui.views.view import View
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    WarningsLabel,
    create_button,
    create_column,
    create_label,
)

_MODEL_FILE_FILTER = "Models (*.npz)"
_OUTDATED_WARNING = (
    "This model was calibrated by an earlier release, and that calibration no longer holds. It "
    "still ranks writers, but gives no ratios. Choose the writing that it was calibrated on, "
    "above, and calibrate it again; or return to the shipped model."
)


class ModelPanel(QWidget):
    """Model details and actions.

    `get_manifest` returns the selected manifest, or None for the case's known writers.
    """

    outdated_calibration_detected = Signal()
    """Emitted when the model's calibration is first detected to be outdated."""

    def __init__(self, view: View, get_manifest: Callable[[], Path | None]) -> None:
        super().__init__()
        self._workspace, self._get_manifest = view.workspace, get_manifest
        self._restore_action = view.add_menu_action(
            "&Return to the shipped model", self._restore_default_model
        )
        action_rows = (
            (
                view.add_menu_action("Cali&brate on this writing…", self._calibrate_model),
                "Fits the likelihood ratios to the writing chosen above, such as your "
                "laboratory's population, and uses them in this case. Measure them on other "
                "writers.",
            ),
            (
                view.add_menu_action("&Save the model…", self._save_model),
                "Writes the model in use to a file, for other cases and for the command line.",
            ),
            (
                view.add_menu_action("&Use a model file…", self._import_model),
                "Copies a saved model, or one made by “workbench fit”, into this case.",
            ),
            (
                self._restore_action,
                "Earlier runs keep the name of the model that they were made with.",
            ),
        )
        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        grid.setVerticalSpacing(10)
        grid.setColumnStretch(1, 1)
        for row_index, (model_action, description) in enumerate(action_rows):
            grid.addWidget(create_button(model_action), row_index, 0)
            grid.addWidget(create_label(description, "quiet", wrap=True), row_index, 1)
        self.heading = create_label(style="heading", wrap=True)
        self.warning = WarningsLabel()
        self.details = create_label(wrap=True)
        self.details.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = create_column(self.heading, self.warning, self.details, grid, STRETCH)
        layout.setContentsMargins(0, 12, 0, 0)
        layout.setSpacing(12)
        self.setLayout(layout)

    def refresh(self) -> None:
        case, snapshot = self._workspace.case, self._workspace.snapshot
        custom_model = snapshot.get_latest_record(CustomModel)
        self._restore_action.setEnabled(custom_model is not None)
        model_origin = "the laboratory's own model" if custom_model else "the model that ships"

        def on_loaded(result: tuple[EmbeddingModel, str, str]) -> None:
            model, sha256, calibration_sha256 = result
            self.heading.setText(f"This case uses {model_origin}: {model.name}")
            if model.has_outdated_calibration and not self.warning.text():
                self.outdated_calibration_detected.emit()
            self.warning.show_warnings([_OUTDATED_WARNING] * model.has_outdated_calibration)
            self.details.setText(
                f"Calibration: {model.calibration_name}\n"
                f"SHA-256 of the model: {sha256}\n"
                f"SHA-256 of the calibration: {calibration_sha256}"
            )

        def load_model(_: object) -> tuple[EmbeddingModel, str, str]:
            model = load_case_model(case, snapshot)
            return model, model.sha256, model.calibration_sha256

        self._workspace.jobs.submit_load(self, load_model, on_loaded)

    def _calibrate_model(self) -> None:
        case, manifest = self._workspace.case, self._get_manifest()
        source = manifest.name if manifest else "this case's known writers"
        population_name = prompts.ask_text(
            self,
            "Calibrate",
            f"Calibrate on {source}. Reports will name the reference population as you do here.",
            "Population",
            accept_label="Calibrate",
        )
        if population_name is not None:
            self._workspace.submit_task(
                "Calibrating",
                lambda progress: validation.calibrate_case_model(
                    case, population_name, manifest, progress
                ),
                self._on_model_changed,
            )

    def _save_model(self) -> None:
        case, snapshot = self._workspace.case, self._workspace.snapshot
        if path := prompts.ask_save_path(self, "Save the model", "Model.npz", _MODEL_FILE_FILTER):
            self._workspace.export_file(
                path, "the model", lambda _: load_case_model(case, snapshot).to_bytes()
            )

    def _import_model(self) -> None:
        if path := prompts.ask_file(
            self, "Use a model file", f"{_MODEL_FILE_FILTER};;All files (*)"
        ):
            self._workspace.submit_edit(
                lambda case: edits.set_custom_model(case, read_model(path)), self._on_model_changed
            )

    def _restore_default_model(self) -> None:
        self._workspace.submit_edit(
            lambda case: edits.set_custom_model(case, None), self._on_model_changed
        )

    def _on_model_changed(self, _: object) -> None:
        self._workspace.status_message_posted.emit(
            "The model has changed, so earlier runs are out of date."
        )
