"""One-click fixes that resolve the findings of quality checks."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QPushButton, QWidget

from workbench.core.case import edits
from workbench.core.case.case import Case
from workbench.core.case.checks import finding_actions
from workbench.core.case.checks.findings import COPY_FINDING_TYPES, Finding, FindingType
from workbench.core.case.records import Sample
from workbench.core.examination import crops
from workbench.core.vocabulary import Kind
from workbench.gui.widgets.basic import STRETCH, create_row
from workbench.gui.workspace import Workspace

_SELECTABLE_KINDS = Kind.RUNNING, Kind.SIGNATURE, Kind.NUMERALS, Kind.CAPITALS, Kind.MIXTURE

type QuickFixes = dict[str, Callable[[], object]]


def get_quick_fixes(
    workspace: Workspace, finding: Finding, on_success: Callable[[], object] = lambda: None
) -> QuickFixes:
    """Return the callbacks that resolve `finding`, keyed by button text."""

    def create_fix(apply_edit: Callable[[Case, list[Sample]], object]) -> Callable[[], object]:
        def submit_fix() -> None:
            samples = [workspace.snapshot.samples[sample_id] for sample_id in finding.samples]
            workspace.submit_edit(lambda case: apply_edit(case, samples), lambda _: on_success())

        return submit_fix

    if finding.concern in COPY_FINDING_TYPES:
        return {"Show the overlay": partial(_open_overlay, workspace, finding)}
    if finding.concern == FindingType.KIND_UNSTATED:
        return {
            kind.capitalize(): create_fix(partial(edits.update_samples, kind=kind))
            for kind in _SELECTABLE_KINDS
        }
    if finding.concern not in (FindingType.MULTIPLE_WRITERS, FindingType.PARTIAL_MATCH):
        return {}
    fixes: QuickFixes = {}
    if finding.concern == FindingType.MULTIPLE_WRITERS and finding_actions.can_split_sample(
        workspace.snapshot, finding
    ):
        fixes["Split the sample"] = create_fix(
            lambda case, _: finding_actions.split_sample(case, finding)
        )
    return fixes | {"Confirm one writer": create_fix(finding_actions.confirm_single_writer)}


def _open_overlay(workspace: Workspace, finding: Finding) -> None:
    """Overlay the longest coinciding word of `finding` on its counterpart, in the Compare view."""
    case, snapshot = workspace.case, workspace.snapshot
    word_crops = [
        crops.Crop(snapshot.samples[part.sample].document, part.page, part.outline or ())
        for part in finding.parts[:2]
    ]

    def show_overlay(resolved_crops: list[crops.ResolvedCrop]) -> None:
        if len(resolved_crops) == len(word_crops):
            workspace.show_view("Compare")
            workspace.crop_overlay_requested.emit(resolved_crops)

    workspace.jobs.submit_load(
        _open_overlay, lambda _: crops.resolve_crops(case, snapshot, word_crops), show_overlay
    )


def create_quick_fix_button(text: str, callback: Callable[[], object]) -> QPushButton:
    button = QPushButton(text)
    button.clicked.connect(lambda: callback())
    return button


class QuickFixBar(QWidget):
    """Buttons below a sample's warnings, for the most severe finding that has quick fixes."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(visible=False)
        self._workspace = workspace
        self._finding: Finding | None = None
        self._button_layout = create_row(STRETCH)
        self.setLayout(self._button_layout)

    def show_sample_fixes(self, sample: Sample | None) -> None:
        workspace = self._workspace
        sample_findings = (
            candidate
            for candidate in workspace.findings
            if sample and sample.id in candidate.samples
        )
        finding = next(
            (candidate for candidate in sample_findings if get_quick_fixes(workspace, candidate)),
            None,
        )
        if finding != self._finding:
            self._finding = finding
            for old_button in self.findChildren(QPushButton):
                old_button.hide()
                old_button.deleteLater()
            for text, callback in get_quick_fixes(workspace, finding).items() if finding else ():
                self._button_layout.addWidget(create_quick_fix_button(text, callback))
        self.setVisible(finding is not None and not workspace.case.read_only)
