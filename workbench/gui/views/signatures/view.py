"""The Signatures view: a questioned signature among one writer's known signatures."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QTabWidget

from workbench.core.case import runs
from workbench.core.case.case import Case
from workbench.core.case.checks.findings import FindingType
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import signature_comparison
from workbench.core.examination.signature_comparison import SignatureComparison
from workbench.core.identification.registry import DEFAULT_METHOD_NAME
from workbench.core.messages.notes import RunNote
from workbench.core.plots import signatures as plots
from workbench.core.utils.geometry import Polygon
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.vocabulary import Kind
from workbench.gui.canvas.tools import RectangleTool
from workbench.gui.dialogs.blind_mode import run_unless_blind
from workbench.gui.views.signatures.checklist import LineQualityChecklist
from workbench.gui.views.signatures.detection_dialog import run_detection_dialog
from workbench.gui.views.signatures.result import SignatureResultPanel
from workbench.gui.views.signatures.signature_grid import (
    SignatureCard,
    SignatureGrid,
    render_signature_cards,
)
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_panel,
    create_row,
    create_splitter,
    create_tool_button,
)
from workbench.gui.widgets.figure import FigureWidget
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.text_table import TextTable
from workbench.gui.workspace import Workspace

_HINT = "The wheel zooms. Click a known signature to overlay it on the questioned one."
_NO_PLOT_MESSAGE = "The plot appears once the signature is compared with three or more known ones."


@dataclass(frozen=True, eq=False)
class _LoadedStudy:
    cache_key: object
    study: SignatureComparison | None
    cards: list[SignatureCard]
    result: runs.IdentificationResult | None


def _load_study(
    case: Case,
    snapshot: CaseSnapshot,
    sample: Sample,
    writer: str | None,
    previous: _LoadedStudy | None,
    progress: ProgressCallback,
) -> _LoadedStudy:
    """Load the study and the latest result; reuse `previous` if no signature has changed."""
    samples = sample, *snapshot.writers.get(writer or "", ())
    cache_key = [
        (signature, snapshot.compute_fingerprint(signature), snapshot.get_label(signature))
        for signature in samples
    ]
    result = runs.get_latest_result(case, snapshot, sample, DEFAULT_METHOD_NAME)
    if previous and previous.cache_key == cache_key:
        return _LoadedStudy(cache_key, previous.study, previous.cards, result)
    study = signature_comparison.compare_signatures(case, snapshot, sample, writer, progress)
    return _LoadedStudy(
        cache_key, study, render_signature_cards(case, study, progress) if study else [], result
    )


class SignaturesView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._loaded_study: _LoadedStudy | None = None
        self._signers: list[str] = []
        self._display_key: object = None
        self._plotted_variation: plots.SignatureVariation | None = None
        start_comparison = partial(run_unless_blind, self, workspace, self._run_comparison)
        self._compare_action = self.add_menu_action(
            "&Compare", start_comparison, "F5", tooltip="Compare every questioned signature"
        )
        self._detect_action = self.add_menu_action(
            "&Find signatures…",
            partial(run_detection_dialog, self, workspace),
            "F",
            "select-search",
            "Make each signature on a sheet or a form a sample of its own",
        )
        self._overlay_action = self.add_menu_action(
            "&Overlay", self._overlay_closest_signature, "O", "layers-outline",
            "Lay the signature that it coincides with, or the closest known one, over it",
        )  # fmt: skip
        self.add_menu_separator()
        self._loupe_action = self.add_menu_action(
            "&Loupe", self._update_tools, "L", "magnify", "Show the scan’s own pixels"
        )
        self._highlight_action = self.add_menu_action(
            "&Unexplained parts", self._update_tools, "U", "format-color-highlight",
            signature_comparison.UNEXPLAINED_STROKES_MESSAGE,
        )  # fmt: skip
        self._mark_action = self.add_menu_action(
            "&Mark an area", self._update_tools, "M", "selection-drag"
        )
        for toggle_action in (self._loupe_action, self._highlight_action, self._mark_action):
            toggle_action.setCheckable(True)
        self._highlight_action.setChecked(True)
        self._documents_action = self.create_navigation_action("Documents")

        self.questioned_chooser = SampleComboBox(workspace, "Questioned signature")
        self.questioned_chooser.sample_selected.connect(workspace.select_sample)
        self.signer_combo = create_combo_box("Known signatures of", min_characters=12)
        self.signer_combo.activated.connect(self.refresh)
        self.signature_grid = SignatureGrid()
        self.signature_grid.clicked.connect(self._on_grid_clicked)
        self._hint_label = ElidedLabel("quiet")
        self.result = SignatureResultPanel()
        self.plot = FigureWidget("The signature among the known ones’ variation", workspace.jobs)
        self._explanation_label = create_label(style="quiet", wrap=True)
        self.measurements = TextTable("Measurements")
        self.measurements.horizontalHeader().setDefaultSectionSize(50)
        self.checklist = LineQualityChecklist(workspace, self._mark_action)
        self.checklist.marks_changed.connect(
            lambda: self.signature_grid.show_marks(self.checklist.marks)
        )
        self._create_layout()

    def _create_layout(self) -> None:
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Evidence")
        measurements_note = create_label(
            signature_comparison.MEASUREMENTS_MESSAGE, "quiet", wrap=True
        )
        for title, widget, explanation in (
            ("Variation", self.plot, self._explanation_label),
            ("Measurements", self.measurements, measurements_note),
        ):
            layout = create_column((widget, 1), explanation)
            layout.setContentsMargins(4, 4, 4, 4)
            self.tabs.addTab(create_panel(layout), title)
        self.tabs.addTab(self.checklist, "Line quality")
        toolbar = create_row(
            (self.questioned_chooser, 3),
            create_label("against", "quiet"),
            (self.signer_combo, 2),
            *(
                create_tool_button(toggle_action, show_text=True)
                for toggle_action in (self._loupe_action, self._highlight_action)
            ),
            STRETCH,
            *map(create_button, (self._detect_action, self._overlay_action)),
            create_button(self._compare_action, is_primary=True),
        )
        side_panel = create_splitter(
            "signature result", (self.result, 230), (self.tabs, 400), is_vertical=True
        )
        grid_column = create_column((self.signature_grid, 1), self._hint_label)
        self.set_body(
            create_column(
                toolbar, (create_splitter("signatures", (grid_column, 790), (side_panel, 410)), 1)
            )
        )

    @property
    def _writer(self) -> str | None:
        return self._signers[self.signer_combo.currentIndex()] if self._signers else None

    def refresh(self) -> None:
        workspace = self.workspace
        case, snapshot = workspace.case, workspace.snapshot
        questioned, writer = signature_comparison.list_questioned_signatures(snapshot), self._writer
        choices = snapshot.visibility.index_by_display_name(
            signature_comparison.list_signers(snapshot)
        )
        self._signers = list(choices.values())
        self.signer_combo.clear()
        self.signer_combo.addItems(list(choices))
        self.signer_combo.setCurrentIndex(
            self._signers.index(writer) if writer in self._signers else 0
        )
        self._detect_action.setEnabled(bool(snapshot.samples) and not case.read_only)
        self._compare_action.setEnabled(
            bool(questioned and choices)
            and snapshot.visibility.can_see_results
            and not case.read_only
        )
        if not questioned:
            self._overlay_action.setEnabled(False)
            self.show_empty_state(
                "No signature is in question",
                "Add the questioned signature and ten or more known ones, with the kind "
                "“signature”. On a form or a sheet of specimens, the program can find them.",
                *((self._detect_action,) if snapshot.samples else ()),
                self._documents_action,
            )
            return
        self.show_body()
        self.questioned_chooser.show_samples(questioned, workspace.selected_sample)
        sample, writer = self.questioned_chooser.current_sample, self._writer
        assert sample
        if self._display_key != (sample.id, writer):
            # Clear the previous signature's result while the new one loads.
            self._display_key, self._loaded_study = (sample.id, writer), None
            self._show_study(None, "Loading…")
        task = partial(_load_study, case, snapshot, sample, writer, self._loaded_study)
        workspace.jobs.submit_load(self, task, self._show_study, partial(self._show_study, None))

    def _show_study(
        self,
        loaded_study: _LoadedStudy | None,
        empty_message: str = RunNote.NO_HANDWRITING.create().text,
    ) -> None:
        workspace, sample, writer = (
            self.workspace,
            self.questioned_chooser.current_sample,
            self._writer,
        )
        snapshot, self._loaded_study = workspace.snapshot, loaded_study
        study, result = (loaded_study.study, loaded_study.result) if loaded_study else (None, None)
        cards = loaded_study.cards if loaded_study else []
        if not cards or cards is not self.signature_grid.cards:
            self.signature_grid.show_cards(
                cards, is_to_scale=not study or study.is_to_scale, empty_message=empty_message
            )
        if not sample:
            return
        known = [
            signature
            for signature in snapshot.writers.get(writer or "", ())
            if signature.kind == Kind.SIGNATURE
        ]
        warnings = (
            *workspace.get_warnings(sample),
            *(warning for signature in known for warning in self._list_known_warnings(signature)),
        )
        self.result.show_result(
            result, writer, list(dict.fromkeys(warnings)), blind_notice=snapshot.visibility.notice
        )
        # The plot and the highlight are results too, so they require a current run.
        variation = study.variation if study and result and not result.stale_reason else None
        if variation is not self._plotted_variation:
            self._plotted_variation = variation
            self.plot.show_figure(partial(plots.draw_variation, variation) if variation else None)
        self._explanation_label.setText(plots.VARIATION_CAPTION if variation else _NO_PLOT_MESSAGE)
        self._highlight_action.setEnabled(variation is not None)
        self._overlay_action.setEnabled(self._find_overlay_sample() is not None)
        self.measurements.show_rows(study.build_measurement_table() if study else [()])
        self.checklist.set_samples(sample, known)
        self._update_tools()

    def _list_known_warnings(self, sample: Sample) -> list[str]:
        """Return the finding messages of a known signature, except for coincidences.

        A coincidence is reported on the questioned signature that it involves.
        """
        findings = (finding for finding in self.workspace.findings if sample.id in finding.samples)
        return [
            finding.sentence
            for finding in findings
            if finding.concern != FindingType.COINCIDING_SIGNATURES
        ]

    def _update_tools(self) -> None:
        is_highlighted = self._highlight_action.isChecked() and self._highlight_action.isEnabled()
        self.signature_grid.is_loupe_enabled = self._loupe_action.isChecked()
        self.signature_grid.set_highlighted(is_highlighted)
        self.signature_grid.set_tool(
            RectangleTool(self._add_marked_crop) if self._mark_action.isChecked() else None
        )
        highlight_legend = "Yellow: parts that no known signature explains. " * is_highlighted
        self._hint_label.setText(
            "Drag round an area." if self._mark_action.isChecked() else highlight_legend + _HINT
        )
        if self._mark_action.isChecked():
            self.tabs.setCurrentWidget(self.checklist)

    def _add_marked_crop(self, outline: Polygon) -> None:
        if crop := self.signature_grid.create_crop(outline):
            self.checklist.add_pending_crop(crop)

    def _run_comparison(self) -> None:
        case, questioned = (
            self.workspace.case,
            signature_comparison.list_questioned_signatures(self.workspace.snapshot),
        )
        self.workspace.submit_task(
            "Comparing", lambda progress: runs.identify(case, samples=questioned, progress=progress)
        )

    def _find_overlay_sample(self) -> Sample | None:
        """Return the signature that coincides with the questioned one, or else the closest."""
        study, samples = (
            self._loaded_study and self._loaded_study.study,
            self.workspace.snapshot.samples,
        )
        if not study:
            return None
        questioned_id = study.questioned.resolved_crop.sample.id
        pairs = (
            finding.samples
            for finding in self.workspace.findings
            if finding.concern == FindingType.COINCIDING_SIGNATURES
        )
        candidate_ids = [
            sample_id
            for pair in pairs
            if questioned_id in pair
            for sample_id in pair
            if sample_id != questioned_id
        ]
        candidates = (
            self._loaded_study.result.ranking.candidates
            if self._loaded_study and self._loaded_study.result
            else ()
        )
        candidate_ids += [
            candidate.closest
            for candidate in candidates
            if candidate.writer == self._writer and candidate.closest
        ]
        candidate_ids += [specimen.resolved_crop.sample.id for specimen in study.known]
        return next(
            (samples[sample_id] for sample_id in candidate_ids if sample_id in samples), None
        )

    def _overlay_closest_signature(self) -> None:
        if other_sample := self._find_overlay_sample():
            self._open_overlay(other_sample)

    def _on_grid_clicked(self, point: QPointF) -> None:
        if (card := self.signature_grid.find_card_at(point)) and card.specimen.number:
            self._open_overlay(card.specimen.resolved_crop.sample)

    def _open_overlay(self, other_sample: Sample) -> None:
        if sample := self.questioned_chooser.current_sample:
            self.workspace.select_pair(sample, other_sample)
            self.workspace.is_overlay_requested = True
            self.workspace.selection_changed.emit()
            self.workspace.show_view("Compare")
