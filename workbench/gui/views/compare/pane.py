"""One pane of the Compare view: a page with annotations, marked crop and enhancement."""

from PySide6.QtCore import QPointF, QRectF, Signal

from workbench.core.examination import annotations, crops
from workbench.core.examination.annotations import Annotation
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.imaging.image_enhancement import Enhancement
from workbench.core.utils.geometry import Box
from workbench.gui.canvas.items import ImagePyramid, create_image_item
from workbench.gui.canvas.synchronization import (
    fit_at_common_zoom,
    show_top_aligned,
    synchronize_zoom,
)
from workbench.gui.views.compare import drawings
from workbench.gui.views.compare.adjustment import AdjustmentBar
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import LoadedPage, SamplePane
from workbench.gui.workspace import Workspace


class ComparePane(SamplePane):
    KEEPS_SIGNATURE_ORIENTATION = True

    crop_marked = Signal(object)
    """Emitted with the `Crop` that the examiner marked."""

    def __init__(self, workspace: Workspace, pane_name: str) -> None:
        self.chooser = chooser = SampleComboBox(workspace, f"{pane_name} sample")
        super().__init__(workspace, f"{pane_name} writing", chooser)
        self.workspace = workspace
        self.enhancement = Enhancement()
        """The enhancement that is displayed or being rendered."""
        self.adjustment_bar = AdjustmentBar(pane_name)
        self.adjustment_bar.previewed.connect(self._apply_enhancement)
        self.adjustment_bar.committed.connect(self._store_enhancement)

        self._marked_crop: Crop | None = None
        self.scale_bar = drawings.ScaleBar(self.canvas)
        self.header.insertWidget(1, self.scale_bar)
        self.layout().addWidget(self.adjustment_bar)  # type: ignore[union-attr]
        self.adjustment_bar.hide()
        self.loaded.connect(self._on_compare_page_loaded)

    @property
    def marked_crop(self) -> Crop | None:
        """The marked crop, if it is on the displayed page."""
        marked_crop, sample = self._marked_crop, self.sample
        if marked_crop and sample and self.loaded_page and marked_crop.page == self.page:
            return (
                marked_crop
                if crops.find_crop_sample(self.workspace.snapshot, marked_crop) == sample
                else None
            )
        return None

    @property
    def marked_box(self) -> Box | None:
        """The bounding box of `marked_crop`, in working pixels."""
        if self.loaded_page and self.marked_crop:
            return Box.from_points(
                self.loaded_page.page_layout.transform.to_working(self.marked_crop.outline)
            )
        return None

    @property
    def annotations(self) -> list[Annotation]:
        if not self.sample:
            return []
        return annotations.list_page_annotations(
            self.workspace.snapshot, self.sample.document, self.page
        )

    def mark_box(self, box: Box) -> None:
        if self.sample and self.loaded_page:
            self._marked_crop = crops.create_crop(
                self.workspace.snapshot, self.sample, self.loaded_page.page_layout, box
            )
            self.update_layers()
            self.crop_marked.emit(self._marked_crop)

    def show_crop(self, resolved_crop: ResolvedCrop) -> None:
        """Open the page of `resolved_crop` and mark the crop."""
        self._marked_crop = resolved_crop.crop
        self.show_sample(resolved_crop.sample, resolved_crop.crop.page)
        self.update_layers()

    def update_layers(self) -> None:
        """Redraw the page's annotations, mark and enhancement from the current snapshot."""
        self.adjustment_bar.setEnabled(self.loaded_page is not None)
        self.scale_bar.is_to_scale = None
        if not self.sample or not self.loaded_page:
            return
        page_layout, box = self.loaded_page.page_layout, self.marked_box
        self.scale_bar.is_to_scale = page_layout.resolution.dpi is not None
        self.canvas.set_layer(
            "notes", drawings.create_annotations_item(self.annotations, page_layout), 3
        )
        marked_crop = self.marked_crop
        letters_outline = (
            page_layout.transform.to_working(marked_crop.letters)
            if marked_crop and marked_crop.letters
            else None
        )
        self.canvas.set_layer(
            "mark", drawings.create_mark_item(box, letters_outline) if box else None, 2
        )
        if not self.adjustment_bar.is_dragging:
            snapshot = self.workspace.snapshot
            stored_enhancement = annotations.get_enhancement(
                snapshot, self.sample.document, self.page
            )
            self.adjustment_bar.set_enhancement(
                stored_enhancement, has_colour=self.loaded_page.scan.pixels.ndim == 3
            )
            self._apply_enhancement(stored_enhancement)

    def _on_compare_page_loaded(self) -> None:
        self.workspace.jobs.cancel_load((self, "enhancing"))
        self.enhancement = Enhancement()
        self.update_layers()

    def _apply_enhancement(self, enhancement: Enhancement) -> None:
        loaded_page = self.loaded_page
        if not loaded_page or enhancement == self.enhancement:
            return
        self.enhancement = enhancement

        def on_rendered(pyramid: ImagePyramid) -> None:
            if self.loaded_page is loaded_page:
                self.canvas.set_layer(
                    "page", create_image_item(pyramid, loaded_page.page_layout.transform)
                )
                self.canvas.set_layer(
                    "adjusted", drawings.create_adjustment_label_item(self.canvas, enhancement), 4
                )

        self.workspace.jobs.submit_load(
            (self, "enhancing"),
            lambda _: ImagePyramid.from_pixels(enhancement.apply(loaded_page.scan.pixels)),
            on_rendered,
        )

    def _store_enhancement(self, enhancement: Enhancement) -> None:
        if self.sample and not self.workspace.case.read_only:
            document, page = self.sample.document, self.page
            self.workspace.submit_edit(
                lambda case: annotations.set_enhancement(case, document, page, enhancement)
            )


class PaneSynchronizer:
    """Synchronises the zoom of two panes.

    Loading a page in one pane does not change the other pane's viewport.
    """

    def __init__(self, left: ComparePane, right: ComparePane) -> None:
        self.is_pan_linked = False
        self._panes = left, right
        self._centres = {pane: QPointF() for pane in self._panes}
        self._is_auto_fit = True
        self._pending_pane: ComparePane | None = None
        self._synced_pages: dict[ComparePane, LoadedPage | None] = {}
        synchronize_zoom([left.canvas, right.canvas])
        for pane, other_pane in ((left, right), (right, left)):
            pane.loaded.connect(
                lambda pane=pane, other_pane=other_pane: self._on_page_loaded(pane, other_pane)
            )
            pane.canvas.fitted.connect(self._on_canvas_fitted)
            pane.canvas.view_changed.connect(
                lambda pane=pane, other_pane=other_pane: self._on_canvas_moved(pane, other_pane)
            )

    def fit_panes(self) -> None:
        """Show both panes' handwriting from the top, at the zoom that fits the wider one."""
        fit_at_common_zoom(
            {pane.canvas: pane.loaded_page.content_box for pane in self._panes if pane.loaded_page}
        )
        self.disable_auto_fit()
        self._is_auto_fit = True

    def disable_auto_fit(self) -> None:
        """Record the current viewports as the user's choice, and stop fitting automatically."""
        self._is_auto_fit = False
        self._centres = {pane: pane.canvas.centre for pane in self._panes}

    def show_crop(self, pane: ComparePane, resolved_crop: ResolvedCrop) -> None:
        """Show `resolved_crop` in `pane` at the viewport position of the other pane's mark."""
        self.disable_auto_fit()
        self._pending_pane = pane
        pane.show_crop(resolved_crop)
        self._scroll_to_pending_mark()

    def refit_after_resize(self) -> None:
        if self._is_auto_fit:
            self.fit_panes()

    def _on_canvas_fitted(self) -> None:
        """Fit both panes when the user fits one, but not when one fits a newly loaded page."""
        if all(
            self._synced_pages.get(pane) is pane.loaded_page
            for pane in self._panes
            if pane.loaded_page
        ):
            self.fit_panes()

    def _on_page_loaded(self, pane: ComparePane, other_pane: ComparePane) -> None:
        self._synced_pages[pane] = pane.loaded_page
        if self._is_auto_fit or not (pane.loaded_page and other_pane.loaded_page):
            self.fit_panes()
        else:
            show_top_aligned(pane.canvas, pane.loaded_page.content_box, other_pane.canvas.zoom)
            self.disable_auto_fit()
        self._scroll_to_pending_mark()

    def _scroll_to_pending_mark(self) -> None:
        if not self._pending_pane or not (box := self._pending_pane.marked_box):
            return
        pane, self._pending_pane = self._pending_pane, None
        other_pane, centre = self._panes[pane is self._panes[0]], QRectF(*box).center()
        if other_pane.marked_box:
            other_mark_centre = QRectF(*other_pane.marked_box).center()
            if (
                other_pane.canvas.viewport()
                .rect()
                .contains(other_pane.canvas.mapFromScene(other_mark_centre))
            ):
                centre += other_pane.canvas.centre - other_mark_centre
        pane.canvas.set_view(centre, pane.canvas.zoom)
        self.disable_auto_fit()

    def _on_canvas_moved(self, pane: ComparePane, other_pane: ComparePane) -> None:
        if self.is_pan_linked:
            shift = pane.canvas.centre - self._centres[pane]
            other_pane.canvas.set_view(other_pane.canvas.centre + shift, pane.canvas.zoom)
        self.disable_auto_fit()
