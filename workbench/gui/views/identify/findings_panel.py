"""Quality findings that affect a result, each with buttons that resolve it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPointF, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from workbench.core.case.checks.findings import COPY_FINDING_TYPES, Finding, FindingType
from workbench.core.case.checks.partial_matches import find_partial_matches
from workbench.core.case.records import Sample
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.geometry import Box
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.overlays import create_findings_item
from workbench.gui.widgets.basic import create_column, create_label
from workbench.gui.widgets.quick_fixes import QuickFixes, create_quick_fix_button, get_quick_fixes
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.workspace import Workspace

_BUTTONS_PER_ROW = 3
# Further findings are printed with the result, and appear here as others are resolved.
_MAX_VISIBLE_FINDINGS = 6


class FindingsPanel(QWidget):
    """A card for each finding on the compared samples; its regions are outlined in the panes."""

    finding_resolved = Signal()
    """Emitted when a resolution has changed the case, so the result must be recomputed."""
    sample_requested = Signal(object)
    """Emitted with a sample that should be displayed but is in neither pane."""

    def __init__(self, workspace: Workspace, *panes: SamplePane) -> None:
        super().__init__()
        self._workspace, self._panes = workspace, panes
        self.findings: list[Finding] = []
        self._cards: list[QFrame] = []
        self._card_layout = create_column()
        self.setLayout(self._card_layout)
        for pane in panes:
            pane.loaded.connect(self._outline_regions)
        self.hide()

    def update_findings(
        self,
        primary_sample: Sample | None,
        other_samples: Sequence[Sample],
        likelihood_ratio: Ratio | None,
    ) -> None:
        """Display the findings that involve `primary_sample` or `other_samples`.

        `likelihood_ratio` is the current result for these samples, or None if there is none.
        """
        workspace = self._workspace
        case, snapshot = workspace.case, workspace.snapshot
        sample_ids = {sample.id for sample in (primary_sample, *other_samples) if sample}
        findings = [
            finding for finding in workspace.findings if sample_ids.intersection(finding.samples)
        ]
        self._show_findings(findings)
        workspace.jobs.cancel_load(self)
        if (
            primary_sample
            and likelihood_ratio
            and likelihood_ratio.reason_code == WithholdReason.LOCAL_SIMILARITY
        ):
            workspace.jobs.submit_load(
                self,
                partial(find_partial_matches, case, snapshot, primary_sample, other_samples),
                lambda part_findings: self._show_findings([*part_findings, *findings]),
            )

    def _show_findings(self, findings: list[Finding]) -> None:
        samples = self._workspace.snapshot.samples
        findings = [finding for finding in findings if samples.keys() >= set(finding.samples)][
            :_MAX_VISIBLE_FINDINGS
        ]
        if findings != self.findings:
            for card in self._cards:
                card.hide()
                card.deleteLater()
            self.findings, self._cards = findings, list(map(self._create_card, findings))
            for card in self._cards:
                self._card_layout.addWidget(card)
            self.setVisible(bool(findings))
            self._outline_regions()

    def _create_card(self, finding: Finding) -> QFrame:
        buttons = QGridLayout()
        buttons.setSpacing(4)
        for index, (text, callback) in enumerate(self._create_resolutions(finding).items()):
            buttons.addWidget(
                create_quick_fix_button(text, callback), *divmod(index, _BUTTONS_PER_ROW)
            )
        layout = create_column(create_label(f"⚠ {finding.sentence}", wrap=True), buttons)
        layout.setContentsMargins(8, 6, 8, 6)
        card = QFrame()
        card.setProperty("look", "caution")
        card.setLayout(layout)
        return card

    def _create_resolutions(self, finding: Finding) -> QuickFixes:
        if finding.concern == FindingType.LOW_CONFIDENCE_INK:
            return {"Open Segmentation": partial(self._open_segmentation, finding)}
        navigation: QuickFixes = (
            {"Show on the page": partial(self._show_finding_location, finding)}
            if finding.parts
            else {}
        )
        return navigation | get_quick_fixes(self._workspace, finding, self.finding_resolved.emit)

    def _open_segmentation(self, finding: Finding) -> None:
        part = finding.parts[0]
        self._workspace.show_view(
            "Segmentation", self._workspace.snapshot.samples[part.sample], part.page
        )

    def _show_finding_location(self, finding: Finding) -> None:
        """Show the first region of `finding`, and for a copy also its counterpart."""
        for part in finding.parts[: 2 if finding.concern in COPY_FINDING_TYPES else 1]:
            sample = self._workspace.snapshot.samples[part.sample]
            if all(pane.sample != sample for pane in self._panes):
                self.sample_requested.emit(sample)
            for pane in self._panes:
                if pane.sample == sample:
                    pane.show_sample(sample, part.page)
        self._outline_regions()

    def _outline_regions(self) -> None:
        for pane in self._panes:
            if loaded_page := pane.loaded_page:
                page_key, frame = (
                    (loaded_page.sample_id, loaded_page.extent.page_index),
                    loaded_page.page_layout.transform,
                )
                regions = [
                    frame.to_working(part.outline)
                    if part.outline
                    else loaded_page.page_layout.box.corners
                    for finding in self.findings
                    for part in finding.parts
                    if (part.sample, part.page) == page_key and loaded_page.page_layout.lines
                ]
                pane.canvas.set_layer("doubts", create_findings_item(frame, regions), 2.5)
                if regions:
                    _centre_on_boundary(
                        pane.canvas, Box.from_points(regions[0]), loaded_page.page_layout.box
                    )


def _centre_on_boundary(canvas: Canvas, part_box: Box, layout_box: Box) -> None:
    """Centre `canvas` on the boundary between `part_box` and the rest of `layout_box`."""
    boundary_y = (
        part_box.y
        if part_box.y - layout_box.y > layout_box.bottom - part_box.bottom
        else part_box.bottom
    )
    canvas.set_view(QPointF(layout_box.x + layout_box.width / 2, boundary_y), canvas.zoom)
