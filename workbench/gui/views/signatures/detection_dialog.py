"""Dialog that detects signatures on a sheet or form and makes them samples."""

from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.core.case.checks.findings import FindingType
from workbench.core.examination import signature_extraction
from workbench.core.examination.signature_extraction import SignatureCandidate
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind, Role
from workbench.gui.views.compare.crop_grid import CropGrid
from workbench.gui.views.compare.grid_layout import CropGroup
from workbench.gui.widgets.prompts import FormDialog
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.workspace import Workspace

_PROMPT = (
    "Each ticked piece of writing becomes a signature, with the page's role and writer. If one is "
    "cut in two, or takes in a neighbour, draw its region under Segmentation instead."
)


def run_detection_dialog(parent: QWidget, workspace: Workspace) -> None:
    """Let the examiner select a page and check its signatures; make each one a sample."""
    case, snapshot = workspace.case, workspace.snapshot
    dialog = FormDialog(parent, "Find signatures", _PROMPT, "Make the samples")
    chooser, crop_grid = (
        SampleComboBox(workspace, "Sheet or form"),
        CropGrid(workspace, "Pieces", 0.4),
    )

    def show_candidates(candidates: list[SignatureCandidate]) -> None:
        signature_crops, other_crops = (
            [
                candidate.resolved_crop
                for candidate in candidates
                if candidate.is_likely == is_likely
            ]
            for is_likely in (True, False)
        )
        groups = [
            CropGroup(heading, format_count(len(group_crops), "piece"), [group_crops])
            for heading, group_crops in (
                ("Signatures", signature_crops),
                ("Other writing", other_crops),
            )
            if group_crops
        ]
        crop_grid.set_groups(groups, empty_message="No handwriting was found.")
        crop_grid.set_checked_keys({(0, resolved_crop.crop) for resolved_crop in signature_crops})

    def detect_candidates() -> None:
        crop_grid.set_groups([], empty_message="Looking…")
        if sample := chooser.current_sample:
            task = partial(signature_extraction.find_signature_candidates, case, snapshot, sample)
            workspace.jobs.submit_load(
                dialog,
                task,
                show_candidates,
                lambda error_message: crop_grid.set_groups([], empty_message=error_message),
            )

    multi_signature_ids = (
        finding.samples[0]
        for finding in workspace.findings
        if finding.concern == FindingType.MULTIPLE_SIGNATURES
    )
    non_signature_ids = (
        listed_sample.id
        for listed_sample in workspace.sorted_samples
        if listed_sample.kind != Kind.SIGNATURE and listed_sample.role == Role.QUESTIONED
    )
    selected_sample = workspace.selected_sample
    preferred_ids = (
        *multi_signature_ids,
        *(
            [selected_sample.id]
            if selected_sample and selected_sample.kind != Kind.SIGNATURE
            else non_signature_ids
        ),
    )
    chooser.show_samples(
        workspace.sorted_samples,
        next(filter(None, map(snapshot.samples.get, preferred_ids)), selected_sample),
    )
    chooser.sample_selected.connect(detect_candidates)
    crop_grid.checked_changed.connect(
        lambda: dialog.accept_button.setEnabled(bool(crop_grid.checked_keys))
    )
    dialog.form_layout.addRow("Sheet or form", chooser)
    dialog.layout().insertWidget(2, crop_grid, 1)  # type: ignore[union-attr]
    dialog.resize(parent.window().size() * 0.8)
    detect_candidates()
    is_accepted = dialog.exec_once(crop_grid)
    for owner in (dialog, crop_grid):
        workspace.jobs.cancel_load(owner)
    if is_accepted and (checked_crops := crop_grid.checked_crops):
        sample, crops = (
            checked_crops[0].sample,
            [resolved_crop.crop for resolved_crop in checked_crops],
        )
        workspace.submit_edit(
            lambda case: signature_extraction.create_signature_samples(case, sample, crops),
            lambda new_samples: workspace.select_sample(new_samples[0]),
        )
