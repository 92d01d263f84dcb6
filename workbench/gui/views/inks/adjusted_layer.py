"""The canvas layer that shows a recipe's result, rendered for the visible region only."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QTransform

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.inks import computation
from workbench.core.case.inks.records import AuxiliaryImage
from workbench.core.examination.inks.figures import get_source_transform
from workbench.core.imaging.color.paper import PaperMap
from workbench.core.imaging.color.recipe import Recipe
from workbench.core.imaging.color.registration import compute_scale
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box, PageTransform
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import (
    CallbackItem,
    ImagePyramid,
    create_cosmetic_pen,
    set_render_hints,
    wrap_as_qimage,
)
from workbench.gui.canvas.overlays import draw_label
from workbench.gui.jobs import JobScheduler

# A coarser pyramid level is used above this size, which keeps a deconvolution under 100 ms.
MAX_TILE_PIXELS = 1_200_000
_LABEL_COLOUR = "#394250"


@dataclass(frozen=True, eq=False)
class SourceImage:
    """A page's scan or one of its auxiliary images, prepared for adjustment."""

    state: PageState
    image: AuxiliaryImage | None
    pyramid: ImagePyramid
    transform: PageTransform
    """From its pixels to the page's working pixels."""
    paper: PaperMap | None
    """None if it is greyscale."""

    @property
    def pixels(self) -> Pixels:
        return self.pyramid.levels[0]

    @property
    def bounds(self) -> Box:
        return Box(0, 0, *self.pixels.shape[1::-1])


def load_source(
    case: Case, state: PageState, image: AuxiliaryImage | None, progress: ProgressCallback
) -> SourceImage:
    meter = computation.load_meter(case, state)
    pixels = computation.load_source_pixels(case, state.document_sha256, state.page_index, image)
    transform, paper = get_source_transform(meter.page_layout, image), None
    progress(0, 0)
    if pixels.ndim == 3:
        paper = PaperMap.from_pixels(pixels, compute_scale(transform)) if image else meter.paper
    return SourceImage(state, image, ImagePyramid.from_pixels(pixels), transform, paper)


def render_tile(source: SourceImage, recipe: Recipe, box: Box) -> tuple[Box, Pixels]:
    """Apply `recipe` to `box` at a suitable pyramid level; return the covered box and pixels."""
    level = math.ceil(math.log(max(box.width * box.height / MAX_TILE_PIXELS, 1), 4))
    step = 2 ** (level := min(level, len(source.pyramid.levels) - 1))
    x, y = box.x // step, box.y // step
    pixels = source.pyramid.levels[level][y : box.bottom // step + 1, x : box.right // step + 1]
    box = Box(x * step, y * step, pixels.shape[1] * step, pixels.shape[0] * step)
    return box, np.ascontiguousarray(recipe.apply(pixels, box, source.paper))


class AdjustedLayer:
    """Draws the adjusted source over the scan, on the right of the divider in a split view."""

    def __init__(self, canvas: Canvas, jobs: JobScheduler) -> None:
        self._canvas, self._jobs = canvas, jobs
        self.source: SourceImage | None = None
        self.recipe = Recipe()
        self._split_fraction: float | None = None
        self._request: object = None
        self.tile: tuple[Box, Pixels] | None = None
        """The region of the source that was last rendered, and its pixels."""

    @property
    def visible_box(self) -> Box | None:
        """The visible region in pixels of the source, or None if it is out of view."""
        if not self.source:
            return None
        viewport = self._canvas.mapToScene(self._canvas.viewport().rect())
        corners = [point.toTuple() for point in viewport.toList()]
        box = Box.from_points(self.source.transform.to_original(corners))
        return box.intersect(self.source.bounds)

    def set_source(self, source: SourceImage | None) -> None:
        self._jobs.cancel_load(self)
        self.source, self.tile, self._request, item = source, None, None, None
        if source:
            page_box = Box(0, 0, source.transform.width, source.transform.height)
            source_box = Box.from_points(source.transform.to_working(source.bounds.corners))
            item = CallbackItem(Box.union([page_box, source_box]), self._paint_item)
        self._canvas.set_layer("adjusted", item, 0.5)

    def set_recipe(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._request_tile()
        self._canvas.viewport().update()

    def set_split_fraction(self, fraction: float | None) -> None:
        """Put the divider at `fraction` of the canvas's width; None ends the split view."""
        self._split_fraction = fraction
        self._canvas.viewport().update()

    def _request_tile(self) -> None:
        source, recipe, box = self.source, self.recipe, self.visible_box
        if not source or not box or (recipe, box) == self._request:
            return
        self._request = recipe, box
        if recipe.is_identity and not source.image:
            self._jobs.cancel_load(self)
            self.tile = None
        else:
            self._jobs.submit_load(
                self, lambda _: render_tile(source, recipe, box), self._show_tile
            )

    def _show_tile(self, tile: tuple[Box, Pixels]) -> None:
        self.tile = tile
        self._canvas.viewport().update()

    def _paint_item(self, painter: QPainter, exposed_rect: QRectF) -> None:
        # Every zoom, pan and resize causes a repaint, but not all of them emit a signal.
        self._request_tile()
        if not self.source:
            return
        viewport = self._canvas.mapToScene(self._canvas.viewport().rect()).boundingRect()
        divider_x = viewport.left() + viewport.width() * (self._split_fraction or 0)
        if self.tile:
            painter.save()
            painter.setClipRect(QRectF(QPointF(divider_x, viewport.top()), viewport.bottomRight()))
            painter.setTransform(QTransform(*self.source.transform.matrix.T.ravel().tolist()), True)
            set_render_hints(painter)
            painter.drawImage(QRectF(*self.tile[0]), wrap_as_qimage(self.tile[1]))
            painter.restore()
        if self._split_fraction is not None:
            painter.setPen(create_cosmetic_pen(_LABEL_COLOUR, 2))
            painter.drawLine(
                QPointF(divider_x, viewport.top()), QPointF(divider_x, viewport.bottom())
            )
            title = self.source.image.title if self.source.image else "Adjusted"
            zoom, height = self._canvas.zoom, painter.fontMetrics().height()
            top = viewport.top() + 4 / zoom
            draw_label(painter, QPointF(divider_x + 4 / zoom, top), title, _LABEL_COLOUR)
            anchor = QPointF(divider_x, top + height / 2 / zoom)
            draw_label(painter, anchor, "Original scan", _LABEL_COLOUR, align_left=True)
