"""A composed chart: its drawing, and the mapping between the drawing and the originals."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from workbench.core.examination import crops
from workbench.core.examination.charts import Chart, ChartMark, ChartMarkShape, CropEdits, CropMask
from workbench.core.examination.charts.editing import ChartItem
from workbench.core.examination.crops import ResolvedCrop
from workbench.core.plots.charts import Drawing, Rect, render_drawing
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, Point, Polygon

# Lengths on the sheet. A mark may overhang its crop, except over the caption below.
_MAX_OVERHANG_MM, _HIT_TOLERANCE_MM, _PATH_TOLERANCE_MM = 2.0, 1.0, 0.08
_ARROWHEAD_LENGTH_MM, _NUMBER_OFFSET_MM = 1.8, 2.2
_ARROWHEAD_ROTATIONS = np.exp(np.array([0.45j, -0.45j]))
# Directions of a number from its mark, relative to the preferred one, in order of preference.
_NUMBER_ROTATIONS = np.exp(1j * np.radians([0, 45, -45, 90, -90, 120, -120]))
_UNIT_CIRCLE = np.exp(np.linspace(0, 2j * np.pi, 73))
# New bounds may add this much of the page on each side of a crop: 10 mm, in working pixels.
_MAX_EXTENSION_PX = 118


@dataclass(frozen=True, eq=False)
class PlacedCrop:
    """A crop at its position in a drawing."""

    item: ChartItem
    source: ResolvedCrop
    edits: CropEdits
    box: Box
    """The region that is shown, in working pixels."""
    rect: Rect
    column_index: int

    def map_to_drawing(self, points: Polygon) -> Array:
        """Map `points` from original pixels to millimetres of the drawing."""
        working_points = self.source.page_layout.transform.to_working(points)
        return (working_points - self.box[:2]) * self._mm_per_pixel + self.rect[:2]

    def create_outline(self, corners: Polygon) -> Polygon:
        """Return new bounds in original pixels for the drawn `corners`, limited to the page."""
        transform = self.source.page_layout.transform
        limit = self.source.box.expand(_MAX_EXTENSION_PX)
        box = Box.from_points(self._map_to_working(corners)).intersect(limit)
        box = box and box.intersect(Box(0, 0, transform.width, transform.height))
        return crops.convert_to_original(transform, box.corners) if box else ()

    def create_mask(self, path: Polygon, radius_mm: float) -> CropMask:
        """Return the mask of a brush of `radius_mm` that is drawn along `path`."""
        centre, edge = self._map_to_original([path[0], (path[0][0] + radius_mm, path[0][1])])
        radius = float(np.linalg.norm(np.subtract(edge, centre)))
        return CropMask(self._map_to_original(_simplify_path(path)), round(radius, 2))

    def create_mark_points(self, path: ArrayLike) -> Polygon:
        """Return a mark's points in original pixels for the drawn `path`, kept near the crop."""
        bounds = self.rect.expand(_MAX_OVERHANG_MM)
        clipped_path = np.clip(np.asarray(path), bounds[:2], (bounds.right, self.rect.bottom))
        return self._map_to_original(_simplify_path(clipped_path))

    @property
    def _mm_per_pixel(self) -> float:
        return self.rect.width / self.box.width

    def _map_to_working(self, points: ArrayLike) -> Array:
        return (np.asarray(points) - self.rect[:2]) / self._mm_per_pixel + self.box[:2]

    def _map_to_original(self, points: ArrayLike) -> Polygon:
        original_points = self.source.page_layout.transform.to_original(
            self._map_to_working(points)
        )
        return tuple((x, y) for x, y in original_points.round(2).tolist())


@dataclass(frozen=True, eq=False)
class PlacedMark:
    """A mark at its position in a drawing."""

    item: ChartItem
    mark: ChartMark
    points: Array
    """`mark.points` in millimetres of the drawing."""
    number: int | None
    """The number of its observation; None if it has none, or if that was removed."""
    crop_rect: Rect

    @property
    def polylines(self) -> list[Array]:
        return trace_mark(self.mark.shape, self.points)

    @property
    def number_centre(self) -> Point:
        """Beyond the start of an arrow, or at the upper right of a circle, clear of captions."""
        if self.mark.shape == ChartMarkShape.CIRCLE:
            direction = np.array([1, -1]) / np.sqrt(2)
            start = self.points.mean(axis=0) + direction * np.ptp(self.points, axis=0) / 2
        else:
            start, direction = self.points[0], _get_end_direction(self.points[::-1])
        centres = start + _to_points(complex(*direction) * _NUMBER_ROTATIONS) * _NUMBER_OFFSET_MM
        top, bottom = self.crop_rect.y - 0.5, self.crop_rect.bottom - _NUMBER_OFFSET_MM / 2
        clipped_ys = np.clip(centres[:, 1], top, bottom)
        index = np.argmin(np.abs(clipped_ys - centres[:, 1]))
        return float(centres[index, 0]), float(clipped_ys[index])

    def compute_distance(self, point: Point) -> float:
        """Return the distance from `point` to the mark's line or number, in millimetres."""
        line = self.polylines[0].astype(np.float32)
        distance = abs(cv2.pointPolygonTest(np.concatenate([line, line[::-1]]), point, True))
        if self.number is None:
            return distance
        return min(distance, float(np.linalg.norm(np.subtract(self.number_centre, point))) / 2)


@dataclass(frozen=True, eq=False)
class ChartFigure:
    """A chart that is ready to draw. All coordinates are millimetres of `drawing`."""

    chart: Chart
    caption: str
    """Discloses the selection of the crops and every change to their appearance."""
    is_to_scale: bool
    magnification: float
    pixels_per_mm: float
    """The resolution at which the crops are copied without resampling."""
    drawing: Drawing
    sheets: list[Rect]
    column_xs: list[float]
    row_rects: list[tuple[int, Rect]]
    """Row index and area, once for each sheet that the row is on."""
    crops: dict[ChartItem, PlacedCrop]
    marks: dict[ChartItem, PlacedMark]

    def format_caption(self, print_scale: float = 1, paper: str = "") -> str:
        """Return `caption` with the writing's size, if a sheet is enlarged by `print_scale`."""
        if not self.is_to_scale:
            return self.caption
        scale = self.magnification * print_scale
        size = "life size" if scale == 1 else f"{scale:.0%} of life size"
        return f"{self.caption} Size{f' on {paper} paper' * bool(paper)}: {size}."

    def render_sheet(self, sheet: Rect) -> Pixels:
        return render_drawing(self.drawing, sheet.to_box(self.pixels_per_mm), self.pixels_per_mm)

    def list_numbers(self, sheet: Rect | None = None) -> list[int]:
        """Return the observation numbers on `sheet`, or on all sheets, in ascending order."""
        return sorted(
            {
                mark.number
                for mark in self.marks.values()
                if mark.number
                and (not sheet or sheet.contains(get_mark_anchor(mark.mark.shape, mark.points)))
            }
        )

    def find_crop(self, point: Point) -> PlacedCrop | None:
        return next((crop for crop in self.crops.values() if crop.rect.contains(point)), None)

    def find_row(self, point: Point) -> tuple[int, Rect] | None:
        return next(((index, rect) for index, rect in self.row_rects if rect.contains(point)), None)

    def find_item(self, point: Point) -> ChartItem | None:
        """Return the mark, crop or row label at `point`, in that order of priority."""
        distances = {item: mark.compute_distance(point) for item, mark in self.marks.items()}
        if distances and min(distances.values()) <= _HIT_TOLERANCE_MM:
            return min(distances, key=distances.__getitem__)
        if crop := self.find_crop(point):
            return crop.item
        row = self.find_row(point)
        return ChartItem(row[0]) if row and point[0] < self.column_xs[0] else None

    def list_cell(self, row_index: int, column_index: int) -> list[PlacedCrop]:
        return [
            crop
            for crop in self.crops.values()
            if (crop.item.row_index, crop.column_index) == (row_index, column_index)
        ]


def get_mark_anchor(shape: ChartMarkShape, points: ArrayLike) -> Point:
    """Return the point that a mark refers to: an arrow's tip, or else the centre of its bounds."""
    path = np.asarray(points)
    x, y = path[-1] if shape == ChartMarkShape.ARROW else (path.min(0) + path.max(0)) / 2
    return float(x), float(y)


def trace_mark(shape: ChartMarkShape, points: Array) -> list[Array]:
    """Return the polylines of a mark with `points`, in millimetres; its main line is first."""
    if shape == ChartMarkShape.CIRCLE:
        return [points.mean(axis=0) + _to_points(_UNIT_CIRCLE) * np.ptp(points, axis=0) / 2]
    barb = -complex(*_get_end_direction(points)) * _ARROWHEAD_LENGTH_MM
    first_end, second_end = points[-1] + _to_points(barb * _ARROWHEAD_ROTATIONS)
    return [points, np.array([first_end, points[-1], second_end])]


def _get_end_direction(points: Array) -> Array:
    """Return the unit direction of a path's end, over a length that ignores pointer jitter."""
    offsets = points[-1] - points[::-1]
    lengths = np.linalg.norm(offsets, axis=1)
    index = np.argmax(lengths >= min(_ARROWHEAD_LENGTH_MM / 2, lengths.max()))
    return offsets[index] / max(lengths[index], 1e-9)


def _to_points(numbers: Array) -> Array:
    return np.column_stack([numbers.real, numbers.imag])


def _simplify_path(path: ArrayLike) -> Array:
    """Return `path` without the points that the Douglas-Peucker algorithm finds redundant."""
    points = np.asarray(path, np.float32)
    if len(points) <= 2:
        return points
    return cv2.approxPolyDP(points, _PATH_TOLERANCE_MM, False).reshape(-1, 2)
