"""The two tinted layers of an overlay, and the tool that drags one of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from workbench.core.case.cache import page_images
from workbench.core.examination.overlays import LAYER_COLOURS
from workbench.core.imaging.image_enhancement import Enhancement, tint_ink
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.canvas.canvas import CanvasTool
from workbench.gui.canvas.items import CallbackItem, ImagePyramid, create_image_item
from workbench.gui.widgets.sample_pane import LoadedPage


@dataclass(frozen=True)
class OverlayLayerSource:
    """The page region, enhancement and zoom from which an overlay layer is rendered."""

    loaded_page: LoadedPage
    box: Box
    enhancement: Enhancement
    zoom: int


def render_tinted_layers(
    sources: Sequence[OverlayLayerSource], progress: ProgressCallback
) -> list[ImagePyramid]:
    """Return an image pyramid for each of the two `sources`, tinted in its overlay colour."""
    pyramids = []
    for source, colour in zip(sources, LAYER_COLOURS.values(), strict=True):
        progress(0, 0)
        pixels = page_images.render_region(
            source.loaded_page.scan,
            source.loaded_page.page_layout.transform,
            source.box,
            source.zoom,
        )
        pyramids.append(
            ImagePyramid.from_pixels(tint_ink(source.enhancement.apply(pixels), colour))
        )
    return pyramids


class OverlayLayerItem(CallbackItem):
    """Image item that is composited with the multiply blend mode."""

    def __init__(self, pyramid: ImagePyramid) -> None:
        self._image_item = create_image_item(pyramid)
        height, width = pyramid.levels[0].shape[:2]
        super().__init__(Box(0, 0, width, height), lambda *_: None)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Multiply)
        self._image_item.paint(painter, option, widget)


class LayerDragTool(CanvasTool):
    """Tool that translates an overlay layer by dragging."""

    cursor = Qt.CursorShape.SizeAllCursor

    def __init__(
        self, get_offset: Callable[[], QPointF], set_offset: Callable[[QPointF], None]
    ) -> None:
        self._get_offset, self._set_offset = get_offset, set_offset
        self._drag_anchor: QPointF | None = None

    def handle_press(self, point: QPointF, event: QMouseEvent) -> None:
        self._drag_anchor = point - self._get_offset()

    def handle_move(self, point: QPointF, event: QMouseEvent) -> None:
        if self._drag_anchor is not None:
            self._set_offset(point - self._drag_anchor)

    def handle_release(self, point: QPointF, event: QMouseEvent) -> None:
        self.handle_move(point, event)
        self._drag_anchor = None
