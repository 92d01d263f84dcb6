"""The Validation view: error rates on the laboratory's data, and the case's model."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QTabWidget

from workbench.core.case import runs
from workbench.core.casework import validation
from workbench.core.casework.validation import CaseValidationResult, StoredValidation
from workbench.core.evaluation.messages import export_pairs_csv
from workbench.core.evaluation.trials import TrialOptions
from workbench.core.identification.base import Method, MethodSettings
from workbench.core.identification.registry import create_all_methods
from workbench.core.plots.validation import export_validation_figure
from workbench.core.vocabulary import Kind
from workbench.gui.views.identify.settings import ask_settings
from workbench.gui.views.validation.model import ModelPanel
from workbench.gui.views.validation.results import ValidationResultsPanel
from workbench.gui.views.view import View
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_panel,
    create_row,
)
from workbench.gui.workspace import Workspace

_KINDS = list(Kind)
_MANIFEST_FILE_FILTER = "Manifests (*.csv *.CSV *.tsv *.txt)"


class ValidationView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._methods = create_all_methods()
        self._settings: dict[str, MethodSettings] = {}
        self._manifests: list[Path | None] = [None]
        self._session_run: CaseValidationResult | None = None
        self._validate_action = self.add_menu_action("&Validate", self._run_validation, "F5")
        browse_action = self.add_menu_action(
            "Choose a &manifest…", self._browse_for_manifest, "", "table-large"
        )
        self._settings_action = self.add_menu_action("&Advanced…", self._edit_settings)
        self._open_sample_action = self.add_menu_action(
            "&Open the confused sample", self._open_sample
        )
        self._export_actions = [
            self.add_menu_action("Export the &figures…", self._export_error_rates),
            self.add_menu_action("Export every &pair…", self._export_pairs),
            self.add_menu_action("Export the &curves…", self._export_curves),
        ]
        self.add_menu_separator()
        self._identify_view_action = self.create_navigation_action("Identify")

        self.source_combo = create_combo_box(
            "Writing", ["This case's known writers"], min_characters=24
        )
        self.method_combo = create_combo_box("Method", (method.title for method in self._methods))
        self.method_combo.activated.connect(self.refresh)
        self.kind_combo = create_combo_box("Kind", _KINDS)
        self.kind_combo.setToolTip("The kind of every sample that has none stated")
        self.open_set_checkbox = QCheckBox("Leave half the writers out")
        self.open_set_checkbox.setToolTip(
            "Measures what becomes of writing by someone not enrolled"
        )
        self.results = ValidationResultsPanel(workspace)
        self.results.confusions.table.activated.connect(self._open_sample_action.trigger)
        self.results.confusions.table.current_row_changed.connect(self._update_actions)
        self.model_panel = ModelPanel(self, lambda: self._manifest)
        self._export_button = QPushButton("Export")
        self._export_button.setMenu(menu := QMenu(self._export_button))
        menu.addActions(self._export_actions)
        controls = create_row(
            create_label("Method", "quiet"),
            self.method_combo,
            create_button(self._settings_action),
            create_label("Kind", "quiet"),
            self.kind_combo,
            self.open_set_checkbox,
            STRETCH,
            self._export_button,
            create_button(self._validate_action, is_primary=True),
        )
        measurement_layout = create_column(controls, (self.results, 1))
        measurement_layout.setContentsMargins(0, 8, 0, 0)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Measure or calibrate")
        self.tabs.addTab(create_panel(measurement_layout), "Measure error rates")
        self.tabs.addTab(self.model_panel, "Model and calibration")
        self.model_panel.outdated_calibration_detected.connect(
            lambda: self.tabs.setCurrentWidget(self.model_panel)
        )
        self._source_panel = create_panel(
            create_row(
                create_label("Writing", "quiet"), self.source_combo, create_button(browse_action)
            )
        )
        self.tabs.setCornerWidget(self._source_panel)
        self.set_body(create_column(create_label("Validation", "heading"), self.tabs))

    @property
    def _selected_method(self) -> Method:
        return self._methods[self.method_combo.currentIndex()]

    @property
    def _manifest(self) -> Path | None:
        return self._manifests[self.source_combo.currentIndex()]

    @property
    def _stored_validation(self) -> StoredValidation | None:
        """The displayed validation: this session's run, or else the latest stored one."""
        if self._session_run:
            return self._session_run.record
        return self.workspace.snapshot.get_latest_record(StoredValidation)

    def refresh(self) -> None:
        case, snapshot, stored_validation = (
            self.workspace.case,
            self.workspace.snapshot,
            self._stored_validation,
        )
        self._update_actions()
        if not snapshot.visibility.can_see_results:
            self.show_empty_state(
                "You are examining first",
                f"Validation names writers and shows which are alike. {snapshot.visibility.notice}",
                self._identify_view_action,
            )
            return
        self.show_body()
        self.model_panel.refresh()
        stale_reason = (
            runs.get_version_mismatch(
                case, snapshot, stored_validation.method, stored_validation.version
            )
            if stored_validation
            else None
        )
        self.results.show_result(stored_validation, self._session_run, stale_reason)

    def show_selection(self) -> None:
        """Do nothing, because validation does not depend on the selection."""

    def handle_drop(self, paths: list[Path]) -> bool:
        is_manifest = len(paths) == 1 and paths[0].suffix.lower() == ".csv"
        if is_manifest:
            self._select_manifest(paths[0])
        return is_manifest

    def _update_actions(self) -> None:
        can_validate, session_run = (
            self.workspace.snapshot.visibility.can_see_results,
            self._session_run,
        )
        for menu_action in self.actions():
            menu_action.setEnabled(can_validate)
        if can_validate:
            self._settings_action.setEnabled(bool(self._selected_method.settings))
            uses_case_samples = session_run is not None and not session_run.rows
            self._open_sample_action.setEnabled(
                uses_case_samples and bool(self.results.confusions.samples)
            )
            export_sources = (
                self._stored_validation,
                session_run,
                self._stored_validation and self._stored_validation.curves,
            )
            for menu_action, export_source in zip(
                self._export_actions, export_sources, strict=True
            ):
                menu_action.setEnabled(export_source is not None)
            self._export_button.setEnabled(self._stored_validation is not None)

    def _browse_for_manifest(self) -> None:
        if path := prompts.ask_file(
            self, "Choose a manifest of known writing", _MANIFEST_FILE_FILTER
        ):
            self._select_manifest(path)

    def _select_manifest(self, manifest: Path) -> None:
        if manifest not in self._manifests:
            self._manifests.append(manifest)
            self.source_combo.addItem(manifest.name)
        self.source_combo.setCurrentIndex(self._manifests.index(manifest))

    def _edit_settings(self) -> None:
        method_name = self._selected_method.name
        if settings := ask_settings(
            self, self._selected_method, self._settings.get(method_name, {})
        ):
            self._settings[method_name] = settings

    def _run_validation(self) -> None:
        case, method_name, manifest = (
            self.workspace.case,
            self._selected_method.name,
            self._manifest,
        )
        options = TrialOptions(
            half_enrolled=self.open_set_checkbox.isChecked(),
            settings=self._settings.get(method_name),
            kind=_KINDS[self.kind_combo.currentIndex()],
        )

        def on_validated(session_run: CaseValidationResult) -> None:
            self._session_run = session_run
            self.refresh()

        self.tabs.setCurrentIndex(0)
        task = partial(validation.validate_method, case, method_name, manifest, options)
        self.workspace.submit_task("Validating", task, on_validated)

    def _open_sample(self) -> None:
        confused_sample = self.results.confusions.samples[0]
        if sample := confused_sample and self.workspace.snapshot.samples.get(confused_sample.id):
            self.workspace.show_view("Segmentation", sample)

    def _export_error_rates(self) -> None:
        if (stored_validation := self._stored_validation) and (
            path := self._ask_export_path("figures.csv", "Tables (*.csv)")
        ):
            self.workspace.export_file(
                path, "a validation's figures", lambda _: stored_validation.to_csv()
            )

    def _export_pairs(self) -> None:
        if (session_run := self._session_run) and (
            path := self._ask_export_path("pairs.csv", "Tables (*.csv)")
        ):
            validation_result = session_run.validation
            self.workspace.export_file(
                path,
                "a validation's pairs",
                lambda _: export_pairs_csv(validation_result),
            )

    def _export_curves(self) -> None:
        file_filter = "PDF (*.pdf);;PNG (*.png);;SVG (*.svg)"
        stored_validation = self._stored_validation
        if (
            stored_validation
            and (curves := stored_validation.curves)
            and (path := self._ask_export_path("curves.pdf", file_filter))
        ):
            caption = (stored_validation.conditions, *stored_validation.cautions)
            self.workspace.export_file(
                path,
                "a validation's curves",
                lambda _: export_validation_figure(curves, caption, path.suffix),
            )

    def _ask_export_path(self, file_name: str, file_filter: str) -> Path | None:
        return prompts.ask_save_path(self, "Export", f"Validation {file_name}", file_filter)
