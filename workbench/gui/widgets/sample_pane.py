"""A pane that shows the original image of a sample, one page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QTransform
from PySide6.QtWidgets import QWidget

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.examination import crops
from workbench.core.io.scan import Scan
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.vocabulary import Kind
from workbench.gui.canvas.canvas import ZOOM_STEP, Canvas
from workbench.gui.canvas.items import ImagePyramid, create_image_item
from workbench.gui.canvas.overlays import create_layout_item, create_mask_item
from workbench.gui.canvas.synchronization import fit_at_common_zoom, synchronize_zoom
from workbench.gui.widgets.basic import (
    ElidedLabel,
    create_action,
    create_column,
    create_label,
    create_row,
    create_tool_button,
)
from workbench.gui.workspace import Workspace

# Margin displayed around the handwriting, in working pixels.
_MARGIN_PX = 70


@dataclass(frozen=True, eq=False)
class LoadedPage:
    """The data needed to draw one page of a sample."""

    sample_id: int
    extent: Extent
    scan: Scan
    pyramid: ImagePyramid
    page_layout: PageLayout
    """The page's layout, restricted to `extent`."""
    is_whole_page: bool = False
    """True if the page outside `extent` is displayed too."""

    @property
    def content_box(self) -> Box:
        transform = self.page_layout.transform
        page_box = Box(0, 0, transform.width, transform.height)
        if self.is_whole_page or not self.page_layout.lines:
            return page_box
        return self.page_layout.box.expand(_MARGIN_PX)


def _load_page(
    case: Case,
    sample_id: int,
    state: PageState,
    extent: Extent,
    in_sheet_orientation: bool,
    is_whole_page: bool,
    progress: ProgressCallback,
) -> LoadedPage:
    scan = page_cache.load_scan(case, state.document_sha256, state.page_index)
    progress(0, 0)
    load_layout = crops.load_sheet_layout if in_sheet_orientation else page_cache.load_page_layout
    page_layout = extent.apply(load_layout(case, state))
    pyramid = ImagePyramid.from_pixels(scan.pixels)
    return LoadedPage(sample_id, extent, scan, pyramid, page_layout, is_whole_page)


class SamplePane(QWidget):
    """A canvas with page and zoom controls.

    `heading`, such as a `SampleComboBox`, replaces the title label.
    """

    KEEPS_SIGNATURE_ORIENTATION = False
    """True to show a signature as it lies on its sheet, instead of deskewed as it was analysed."""

    loaded = Signal()
    """Emitted when `loaded_page` is set and the canvas contains only that page."""
    failed = Signal()
    """Emitted when loading fails, with the reason in `error_message`."""
    page_changed = Signal(int)

    def __init__(
        self,
        workspace: Workspace,
        accessible_name: str,
        heading: QWidget | None = None,
    ) -> None:
        super().__init__()
        self._workspace, self._is_layout_visible = workspace, False
        self._is_whole_page_visible = False
        self.canvas = Canvas(accessible_name)
        self.sample: Sample | None = None
        self.external_case: tuple[Case, CaseSnapshot] | None = None
        """The case and snapshot that contain the samples, if not those of the workspace."""
        self.page = 0
        self.loaded_page: LoadedPage | None = None
        self.error_message = ""
        self._requested_page: object = None
        self._page_indices: list[int] = []
        self._title_label = ElidedLabel("strong")
        self._page_label = create_label(style="quiet")
        self._page_buttons = [
            create_tool_button(
                create_action(
                    self, "Previous page", partial(self.change_page, -1), icon="chevron-left"
                )
            ),
            create_tool_button(
                create_action(self, "Next page", partial(self.change_page, 1), icon="chevron-right")
            ),
        ]
        zoom_commands: list[tuple[str, Callable[[], object], str]] = [
            ("Zoom out", partial(self.canvas.zoom_by, 1 / ZOOM_STEP), "magnify-minus-outline"),
            ("Zoom in", partial(self.canvas.zoom_by, ZOOM_STEP), "magnify-plus-outline"),
            ("Fit the writing", self.canvas.fit_home_box, "fit-to-screen-outline"),
        ]
        self.header = create_row(
            (heading or self._title_label, 1),
            self._page_buttons[0],
            self._page_label,
            self._page_buttons[1],
            *(
                create_tool_button(create_action(self, text, callback, icon=icon))
                for text, callback, icon in zoom_commands
            ),
        )
        self.header.setSpacing(2)
        self.setLayout(create_column(self.header, (self.canvas, 1)))
        self.show_sample(None)

    def show_sample(
        self, sample: Sample | None, page: int | None = None, empty_message: str = ""
    ) -> None:
        """Show `page` of `sample`, by default the current page or else the sample's first.

        If `sample` is None, `empty_message` is displayed.
        """
        case, snapshot = self.external_case or (self._workspace.case, self._workspace.snapshot)
        if page is None and sample and self.sample and sample.id == self.sample.id:
            page = self.page
        self.sample = sample
        extents = (
            {extent.page_index: extent for extent in self.list_extents(snapshot, sample)}
            if sample
            else {}
        )
        self._page_indices = list(extents)
        self.page = page if page is not None and page in extents else next(iter(extents), 0)
        self._title_label.setText(snapshot.get_title(sample) if sample else "")
        for widget in (*self._page_buttons, self._page_label):
            widget.setVisible(len(extents) > 1)
        if not sample or not extents:
            self._workspace.jobs.cancel_load(self)
            self.loaded_page = self._requested_page = None
            self.canvas.show_message(
                "All its pages are samples of their own." if sample else empty_message
            )
            return
        self._page_label.setText(
            f"page {self.page + 1} of {snapshot.documents[sample.document].pages}"
        )
        state = PageState.from_snapshot(snapshot, sample.document, self.page)
        in_sheet_orientation = self.KEEPS_SIGNATURE_ORIENTATION and sample.kind == Kind.SIGNATURE
        request = (
            case,
            sample.id,
            state,
            extents[self.page],
            in_sheet_orientation,
            self._is_whole_page_visible,
        )
        if request != self._requested_page:
            # Clear first, so that one writer's page never appears under another's name.
            self.loaded_page, self._requested_page, self.error_message = None, request, ""
            self.canvas.show_message("Loading…")
            self._workspace.jobs.submit_load(
                self, partial(_load_page, *request), self._on_page_loaded, self._on_load_failed
            )

    def list_extents(self, snapshot: CaseSnapshot, sample: Sample) -> list[Extent]:
        """Return the extents that this pane displays for `sample`."""
        return snapshot.get_extents(sample)

    def set_whole_page_visible(self, is_visible: bool) -> None:
        """Show the whole page undimmed, or else fit the sample and dim all other writing."""
        self._is_whole_page_visible = is_visible
        if self.sample:
            self.show_sample(self.sample)

    def set_layout_visible(self, is_visible: bool) -> None:
        """Show or hide the outlines of the detected lines and words."""
        self._is_layout_visible = is_visible
        if self.loaded_page:
            self.canvas.set_layer(
                "lines", create_layout_item(self.loaded_page.page_layout) if is_visible else None, 2
            )

    def change_page(self, offset: int) -> None:
        """Move by `offset` through the sample's pages, wrapping at the ends."""
        if len(self._page_indices) > 1:
            page = self._page_indices[
                (self._page_indices.index(self.page) + offset) % len(self._page_indices)
            ]
            self.show_sample(self.sample, page)
            self.page_changed.emit(page)

    def _on_load_failed(self, message: str) -> None:
        """Show `message` and allow a retry, as the case's drive may become available again."""
        self._requested_page, self.error_message = None, message
        self.canvas.show_message(message)
        self.failed.emit()

    def _on_page_loaded(self, loaded_page: LoadedPage) -> None:
        self.loaded_page, transform = loaded_page, loaded_page.page_layout.transform
        self.canvas.set_layer("page", create_image_item(loaded_page.pyramid, transform))
        mask_item = create_mask_item(transform, loaded_page.extent)
        self.canvas.set_layer("veil", None if loaded_page.is_whole_page else mask_item, 1)
        self.set_layout_visible(self._is_layout_visible)
        self.canvas.set_home_box(loaded_page.content_box)
        self.loaded.emit()


def synchronize_panes(*panes: SamplePane) -> None:
    """Show `panes` top-aligned at a common zoom, and keep their zoom synchronized.

    They are refitted when their width changes, unless the user has zoomed or panned one.
    """
    fitted_transforms: list[QTransform] = []

    def get_transforms() -> list[QTransform]:
        return [pane.canvas.viewportTransform() for pane in panes]

    def fit_panes() -> None:
        fit_at_common_zoom(
            {pane.canvas: pane.loaded_page.content_box for pane in panes if pane.loaded_page}
        )
        fitted_transforms[:] = get_transforms()

    synchronize_zoom([pane.canvas for pane in panes])
    for pane in panes:
        pane.loaded.connect(fit_panes)
        pane.canvas.width_changed.connect(
            lambda: fit_panes() if get_transforms() == fitted_transforms else None
        )
