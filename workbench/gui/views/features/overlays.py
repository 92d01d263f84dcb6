"""Feature overlays, in colours chosen for a light scan in both colour schemes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from workbench.core.features.extraction import SegmentFeatures
from workbench.core.features.gsc import GRID_SIZE
from workbench.core.features.loops import Loop
from workbench.core.plots.feature_figures import FeatureSelection
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen, create_polygon
from workbench.gui.canvas.overlays import draw_label

_LOOP_COLOUR, _SKELETON_COLOUR, _END_POINT_COLOUR, _JUNCTION_COLOUR = (
    "#b0309a",
    "#00c8e0",
    "#008a4e",
    "#d55e00",
)
_ZONE_COLOUR, _SLANT_COLOUR, _GRID_COLOUR, _HIGHLIGHT_COLOUR = (
    "#0072b2",
    "#8a6a00",
    "#6b3fa0",
    "#e8112d",
)
# Zoom from which the loop area labels fit between the letters.
_MIN_ZOOM_FOR_AREA_LABELS = 0.8
# In working pixels; about the width of a word.
_SLANT_GUIDE_SPACING_PX = 200
# Margin around the handwriting for captions and slant guides, in working pixels.
_MARGIN_PX = 600


@dataclass(frozen=True)
class FeatureOverlay:
    """A feature visualisation that can be toggled on the page."""

    title: str
    colour: str
    description: str
    draw: Callable[[QPainter, SegmentFeatures], None]
    """Paints one part, in working pixels relative to the top-left corner of its box."""


def _get_zoom(painter: QPainter) -> float:
    return painter.transform().m11()


def _create_translucent_colour(colour: str, alpha: int) -> QColor:
    translucent_colour = QColor(colour)
    translucent_colour.setAlpha(alpha)
    return translucent_colour


def _draw_dots(painter: QPainter, points: Array, colour: str, diameter: float) -> None:
    """Draw dots of `diameter` screen pixels at the pixel centres `points`, shape (n, 2)."""
    dot_pen = create_cosmetic_pen(colour, diameter)
    dot_pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    painter.setPen(dot_pen)
    if len(points):
        painter.drawPointsNp(*np.ascontiguousarray(points.T + 0.5))


def _compute_marker_size(painter: QPainter) -> float:
    """Return about two stroke widths in screen pixels, clamped to a legible range."""
    return min(max(9 * _get_zoom(painter), 3.5), 11)


def _format_loop_area(part: SegmentFeatures, loop: Loop) -> str:
    if part.pixels_per_mm is None:
        return f"{loop.area:.0f} px"
    return f"{loop.area / part.pixels_per_mm**2:.2f} mm²"


def _draw_loop(painter: QPainter, loop: Loop, colour: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_create_translucent_colour(colour, 130))
    painter.drawPolygon(create_polygon(loop.contour + 0.5))
    centre = QPointF(*loop.center) + QPointF(0.5, 0.5)
    semi_axis = QLineF.fromPolar(loop.length / 2, loop.angle).p2()
    painter.setPen(create_cosmetic_pen(QColor(colour).darker(150), 1))
    painter.drawLine(centre - semi_axis, centre + semi_axis)


def _draw_loops(painter: QPainter, part: SegmentFeatures) -> None:
    for loop in part.loops:
        _draw_loop(painter, loop, _LOOP_COLOUR)
    if _get_zoom(painter) < _MIN_ZOOM_FOR_AREA_LABELS:
        return
    # Put each label below the handwriting in the first free row, so that nothing overlaps.
    metrics, zoom = painter.fontMetrics(), _get_zoom(painter)
    row_right_edges: list[float] = []
    for loop in part.loops:
        text, x = _format_loop_area(part, loop), loop.center[0]
        row_index = next(
            (index for index, right in enumerate(row_right_edges) if right < x),
            len(row_right_edges),
        )
        row_right_edges[row_index : row_index + 1] = [
            x + (metrics.horizontalAdvance(text) + 10) / zoom
        ]
        top_left = QPointF(x, part.box.height + (4 + row_index * (metrics.height() + 2)) / zoom)
        painter.setPen(create_cosmetic_pen(_LOOP_COLOUR, 1, Qt.PenStyle.DotLine))
        painter.drawLine(QPointF(*loop.center), top_left)
        draw_label(painter, top_left, text, _LOOP_COLOUR)


def _draw_skeleton(painter: QPainter, part: SegmentFeatures) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    _draw_dots(painter, part.skeleton.points, _SKELETON_COLOUR, max(1, _get_zoom(painter)))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def _draw_end_points(painter: QPainter, part: SegmentFeatures) -> None:
    _draw_dots(painter, part.skeleton.end_points, _END_POINT_COLOUR, _compute_marker_size(painter))


def _draw_junctions(painter: QPainter, part: SegmentFeatures) -> None:
    size = _compute_marker_size(painter) / _get_zoom(painter)
    painter.setPen(create_cosmetic_pen(_JUNCTION_COLOUR, 1.5))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for x, y in part.skeleton.junctions + 0.5 - size / 2:
        painter.drawRect(QRectF(x, y, size, size))


def _draw_zones(painter: QPainter, part: SegmentFeatures) -> None:
    zones, width = part.zones, part.box.width

    def compute_endpoints(y: float) -> list[tuple[float, float]]:
        return [(0, y), (width, y + zones.compute_y_offset(width))]

    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_create_translucent_colour(_ZONE_COLOUR, 28))
    painter.drawPolygon(
        create_polygon(compute_endpoints(zones.midline) + compute_endpoints(zones.baseline)[::-1])
    )
    for y, style in (
        (zones.top, Qt.PenStyle.DotLine),
        (zones.midline, Qt.PenStyle.DashLine),
        (zones.baseline, Qt.PenStyle.SolidLine),
        (zones.bottom, Qt.PenStyle.DotLine),
    ):
        painter.setPen(
            create_cosmetic_pen(
                _ZONE_COLOUR
                if y == zones.baseline
                else _create_translucent_colour(_ZONE_COLOUR, 150),
                1,
                style,
            )
        )
        painter.drawPolyline(create_polygon(compute_endpoints(y)))


def _draw_slant_guides(painter: QPainter, part: SegmentFeatures) -> None:
    zones, shear = part.zones, np.tan(np.radians(part.slant))
    guide_count = max(1, round(part.box.width / _SLANT_GUIDE_SPACING_PX))
    painter.setPen(create_cosmetic_pen(_SLANT_COLOUR, 1.5))
    for x in (np.arange(guide_count) + 0.5) * part.box.width / guide_count:
        endpoints = [
            (x + (zones.baseline - y) * shear, y + zones.compute_y_offset(x))
            for y in (zones.top, zones.bottom)
        ]
        painter.drawPolyline(create_polygon(endpoints))
    draw_label(
        painter,
        QPointF(0, zones.baseline),
        f"{round(part.slant_to_baseline):+d}°",
        _SLANT_COLOUR,
        align_left=True,
    )


def _compute_cell_rect(part: SegmentFeatures, cell_index: int) -> QRectF:
    row, column = divmod(cell_index, GRID_SIZE)
    row_edges, column_edges = part.gsc_grid
    (top, bottom), (left, right) = row_edges[row:][:2], column_edges[column:][:2]
    return QRectF(left, top, right - left, bottom - top)


def _draw_gsc_grid(painter: QPainter, part: SegmentFeatures) -> None:
    painter.setPen(create_cosmetic_pen(_GRID_COLOUR, 1))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRects([_compute_cell_rect(part, cell_index) for cell_index in range(GRID_SIZE**2)])


OVERLAYS = (
    FeatureOverlay(
        "Loops", _LOOP_COLOUR, "Closed loops with their axes; zoom in for their areas", _draw_loops
    ),
    FeatureOverlay(
        "Skeleton", _SKELETON_COLOUR, "The strokes thinned to their middle line", _draw_skeleton
    ),
    FeatureOverlay(
        "End points", _END_POINT_COLOUR, "Dots where a stroke starts or stops", _draw_end_points
    ),
    FeatureOverlay(
        "Junctions", _JUNCTION_COLOUR, "Squares where strokes meet or cross", _draw_junctions
    ),
    FeatureOverlay(
        "Zones",
        _ZONE_COLOUR,
        "The baseline, the middle zone and the reach of the letters",
        _draw_zones,
    ),
    FeatureOverlay(
        "Slant", _SLANT_COLOUR, "Guides at the lean of the downstrokes", _draw_slant_guides
    ),
    FeatureOverlay(
        "GSC grid",
        _GRID_COLOUR,
        "Four rows and columns that each hold a quarter of the ink",
        _draw_gsc_grid,
    ),
)


def _draw_highlights(painter: QPainter, part: SegmentFeatures, marks: FeatureSelection) -> None:
    if marks.hinge_cell is not None:
        points = part.hinges.points[part.hinges.bin_indices == marks.hinge_cell]
        _draw_dots(painter, points, _HIGHLIGHT_COLOUR, max(3, 2.5 * _get_zoom(painter)))
    if marks.gsc_cell is not None:
        painter.setPen(create_cosmetic_pen(_HIGHLIGHT_COLOUR, 1.5))
        painter.setBrush(_create_translucent_colour(_HIGHLIGHT_COLOUR, 50))
        painter.drawRect(_compute_cell_rect(part, marks.gsc_cell))
    if marks.loop and marks.loop in part.loops:
        _draw_loop(painter, marks.loop, _HIGHLIGHT_COLOUR)
        radius = marks.loop.length / 2 + 10 / _get_zoom(painter)
        centre = QPointF(*marks.loop.center)
        painter.setPen(create_cosmetic_pen(_HIGHLIGHT_COLOUR, 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(centre, radius, radius)
        draw_label(
            painter,
            centre + QPointF(radius, -radius),
            _format_loop_area(part, marks.loop),
            _HIGHLIGHT_COLOUR,
        )


def create_features_item(
    parts: Sequence[SegmentFeatures],
    overlays: Sequence[FeatureOverlay],
    marks: FeatureSelection,
    *,
    show_border: bool,
) -> CallbackItem:
    """Return an item that draws `overlays` and `marks` on the `parts` of one page.

    With `show_border`, a dashed rectangle indicates that only these parts were measured.
    """
    bounds = Box.union(part.box for part in parts)

    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        if show_border:
            painter.setPen(create_cosmetic_pen("#1b2129", 1, Qt.PenStyle.DashLine))
            painter.drawRect(QRectF(*bounds.expand(6)))
        if marks.hinge_cell is not None:
            # Fade the ink so that single highlighted points are visible.
            painter.fillRect(QRectF(*bounds.expand(4)), _create_translucent_colour("white", 140))
        for part in parts:
            if visible_rect.intersects(QRectF(*part.box.expand(100))):
                painter.save()
                painter.translate(part.box.x, part.box.y)
                for overlay in overlays:
                    overlay.draw(painter, part)
                _draw_highlights(painter, part, marks)
                painter.restore()

    return CallbackItem(bounds.expand(_MARGIN_PX), draw)
