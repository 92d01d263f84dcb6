"""Error rates, curves and confusions of one validation, with its conditions."""

from PySide6.QtWidgets import QStackedLayout, QTabWidget, QWidget

from workbench.core.casework.validation import CaseValidationResult, StoredValidation
from workbench.core.identification.registry import select_method_name
from workbench.core.plots.validation import draw_validation_figure
from workbench.core.vocabulary import Kind
from workbench.gui.views.validation.confusions import ConfusionsPanel
from workbench.gui.widgets.basic import (
    STRETCH,
    WarningsLabel,
    create_column,
    create_label,
    create_panel,
)
from workbench.gui.widgets.figure import FigureWidget
from workbench.gui.widgets.text_table import TextTable
from workbench.gui.workspace import Workspace

_INTRODUCTION = (
    "Validation measures how often a method errs on writing whose writers are known. Choose the "
    "writing and the method above, then press Validate.\n\n"
    "This case's known writers will do if some have two documents or more: each document is "
    "questioned in turn.\n\n"
    "A manifest is a spreadsheet, saved as CSV, with the columns “file” and “writer”. It lists "
    "the laboratory's own collection without putting it in the case. One of signatures "
    "also has “role”, and “truth”: genuine, simulated or disguised."
)


class ValidationResultsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session_run: CaseValidationResult | None = None
        self._stored_validation: StoredValidation | None = None
        self.summary = create_label(style="strong", wrap=True)
        self.conditions = create_label(style="quiet", wrap=True)
        self.cautions = WarningsLabel()
        self.error_rate_table = TextTable("Error rates")
        self.by_amount_table = TextTable("Error rates by amount of writing")
        self.plots = FigureWidget("Top-k, DET, Tippett and calibration plots", workspace.jobs)
        self.confusions = ConfusionsPanel(workspace)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Results")
        self.tabs.addTab(self.plots, "Curves")
        self.tabs.addTab(self.error_rate_table, "Error rates")
        self.tabs.addTab(self.by_amount_table, "By amount of writing")
        self.tabs.addTab(self.confusions, "Confusions")
        self.tabs.currentChanged.connect(self._load_confusions_tab)
        introduction = create_label(_INTRODUCTION, "quiet", wrap=True)
        introduction.setMaximumWidth(700)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(create_panel(create_column(introduction, STRETCH)))
        self._stack.addWidget(
            create_panel(
                create_column(self.summary, self.cautions, (self.tabs, 1), self.conditions)
            )
        )

    def show_result(
        self,
        stored_validation: StoredValidation | None,
        session_run: CaseValidationResult | None,
        stale_reason: str | None,
    ) -> None:
        """Display `stored_validation`.

        Confusions are available only from `session_run`, a validation run since the case was
        opened.
        """
        is_new, self._stored_validation, self._session_run = (
            stored_validation != self._stored_validation,
            stored_validation,
            session_run,
        )
        self._stack.setCurrentIndex(stored_validation is not None)
        if not stored_validation:
            return
        self.summary.setText(stored_validation.summary)
        self.summary.setVisible(bool(stored_validation.summary))
        missing_parts = "confusions" if stored_validation.curves else "curves and confusions"
        rerun_hint = "" if session_run else f" Validate again to see its {missing_parts}."
        self.conditions.setText(
            f"{stored_validation.conditions} Measured {stored_validation.time}.{rerun_hint}"
        )
        stale_warnings = [f"Out of date. {stale_reason} Press Validate."] if stale_reason else []
        self.cautions.show_warnings([*stale_warnings, *stored_validation.cautions])
        self.error_rate_table.show_rows(stored_validation.figures)
        self.by_amount_table.show_rows(stored_validation.by_amount)
        band_name = (
            "number of known signatures"
            if stored_validation.method == select_method_name(Kind.SIGNATURE)
            else ""
        )
        self.tabs.setTabText(
            self.tabs.indexOf(self.by_amount_table), f"By {band_name or 'amount of writing'}"
        )
        count_suffix = f" ({len(session_run.validation.confusions):,})" if session_run else ""
        self.tabs.setTabText(self.tabs.indexOf(self.confusions), f"Confusions{count_suffix}")
        for page, page_data in (
            (self.confusions, session_run),
            (self.plots, stored_validation.curves),
        ):
            self.tabs.setTabEnabled(self.tabs.indexOf(page), page_data is not None)
        if is_new and (curves := stored_validation.curves):
            self.plots.show_figure(lambda figure: draw_validation_figure(figure, curves))
            self.tabs.setCurrentWidget(self.plots)
        self._load_confusions_tab()

    def _load_confusions_tab(self) -> None:
        if self._session_run and self.tabs.currentWidget() is self.confusions:
            self.confusions.show_confusions(self._session_run)
