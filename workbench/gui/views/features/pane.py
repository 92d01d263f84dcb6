"""Sample pane with feature overlays."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF

from workbench.core.examination.feature_extraction import MeasurementResult
from workbench.core.features.extraction import SegmentFeatures
from workbench.core.features.loops import Loop
from workbench.core.plots.feature_figures import FeatureSelection
from workbench.core.utils.geometry import Box
from workbench.gui.views.features.overlays import FeatureOverlay, create_features_item
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.workspace import Workspace


class FeaturePane(SamplePane):
    def __init__(self, workspace: Workspace, name: str, chooser_name: str) -> None:
        chooser = SampleComboBox(workspace, chooser_name)
        super().__init__(workspace, name, chooser)
        self.chooser = chooser
        self._extracted_features: MeasurementResult | None = None
        self._overlays: Sequence[FeatureOverlay] = ()
        self._marks = FeatureSelection()
        self._pending_box: Box | None = None
        self.loaded.connect(self._draw_features)

    @property
    def parts(self) -> list[SegmentFeatures]:
        """The measured parts of the displayed page."""
        if not self.loaded_page or not self._extracted_features:
            return []
        parts = self._extracted_features.list_page_parts(self.loaded_page.sample_id, self.page)
        return [part for part in parts if not part.is_rotated]

    def show_features(
        self,
        extracted_features: MeasurementResult | None,
        overlays: Sequence[FeatureOverlay],
        marks: FeatureSelection,
    ) -> None:
        self._extracted_features, self._overlays, self._marks = extracted_features, overlays, marks
        self._draw_features()

    def find_loop_at(self, point: QPointF) -> Loop | None:
        loops = (part.find_loop_at((point.x(), point.y())) for part in self.parts)
        return next(filter(None, loops), None)

    def show_loop(self, loop: Loop) -> None:
        """Open the sample and page that contain `loop`, if it belongs to this pane's features."""
        for part in self._extracted_features.survey.segments if self._extracted_features else ():
            if self._extracted_features and loop in part.loops and not part.is_rotated:
                sample = self._workspace.snapshot.samples[
                    self._extracted_features.get_sample_id(part)
                ]
                self.chooser.show_samples(self.chooser.sample_model.samples, sample)
                self.show_sample(sample, part.page_index)
                self.page_changed.emit(part.page_index)
                self.scroll_to_box(part.compute_loop_box(loop))

    def scroll_to_box(self, box: Box) -> None:
        """Scroll to `box` now, or in `apply_pending_scroll` if the page is still loading."""
        self._pending_box = box
        self.apply_pending_scroll()

    def apply_pending_scroll(self) -> None:
        if self.loaded_page and self._pending_box:
            self.canvas.focus_box(self._pending_box)
            self.canvas.view_changed.emit()
            self._pending_box = None

    def _draw_features(self) -> None:
        item = None
        if self._extracted_features and (parts := self.parts):
            show_border = self._extracted_features.measurement_input.line is not None
            item = create_features_item(parts, self._overlays, self._marks, show_border=show_border)
        self.canvas.set_layer("features", item, 3)
