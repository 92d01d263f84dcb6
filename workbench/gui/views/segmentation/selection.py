"""The selected words or lines, and the tool that selects, resizes and moves them."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from workbench.core.corrections import correction_types
from workbench.core.corrections.text_distribution import join_in_reading_order
from workbench.core.segmentation import hit_testing
from workbench.core.segmentation.layout import Line, Word
from workbench.core.utils.geometry import Box, Point, Polygon
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen
from workbench.gui.canvas.tools import (
    GESTURE_COLOUR,
    DragTool,
    convert_to_point,
    create_rectangle_outline,
)
from workbench.gui.views.segmentation.editor import PageEditor

WordOrLine = Word | Line
# Maximum distance at which an edge can be dragged, in screen pixels.
_EDGE_TOLERANCE_PX = 5
_EXTEND_MODIFIERS = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class LayoutSelection(QObject):
    """Selected words or lines, stored as points of the original to survive corrections."""

    about_to_change = Signal()
    """Emitted before the user selects other items."""
    changed = Signal()

    def __init__(self, editor: PageEditor, canvas: Canvas) -> None:
        super().__init__(editor)
        self.editor, self.canvas = editor, canvas
        self.is_line_mode = False
        self.items: list[WordOrLine] = []
        self.anchors: tuple[Point, ...] = ()
        editor.page_changed.connect(self._restore_from_anchors)

    @property
    def all_items(self) -> Sequence[WordOrLine]:
        if not (page := self.editor.page):
            return ()
        return page.page_layout.lines if self.is_line_mode else page.page_layout.words

    def find_item_at(self, position: Point) -> WordOrLine | None:
        """Return the word or line at `position`, in pixels of the original."""
        hit_test = hit_testing.find_line_at if self.is_line_mode else hit_testing.find_word_at
        return hit_test(self.editor.page.page_layout, position) if self.editor.page else None

    @property
    def words(self) -> list[Word]:
        return [word for item in self.items for word in _get_words(item)]

    def set_line_mode(self, *, is_line_mode: bool) -> None:
        self.about_to_change.emit()
        self.is_line_mode = is_line_mode
        self.select_items([self.find_item_at(anchor) for anchor in self.anchors[:1]])

    def select_items(self, items: Sequence[WordOrLine | None]) -> None:
        self.about_to_change.emit()
        self._set_items(items)

    def _set_items(self, items: Sequence[WordOrLine | None]) -> None:
        page = self.editor.page
        self.items = list(dict.fromkeys(filter(None, items)))
        self.anchors = (
            tuple(hit_testing.get_anchor_point(page.page_layout, item) for item in self.items)
            if page
            else ()
        )
        self.canvas.set_layer(
            "selection", _create_selection_item(self.items) if self.items else None, 4
        )
        self.changed.emit()

    def _restore_from_anchors(self) -> None:
        self._set_items([self.find_item_at(anchor) for anchor in self.anchors])

    def select_adjacent(
        self,
        direction: int,
        *,
        extend: bool = False,
        predicate: Callable[[Word], bool] | None = None,
    ) -> None:
        """Select the next (`direction` 1) or previous (-1) item, wrapping around.

        With `predicate`, skip items that have no matching word. With `extend`, add to the
        selection.
        """
        items = self.all_items
        start_index = items.index(self.items[-1]) + direction if self.items else min(direction, 0)
        candidates = (
            items[(start_index + direction * offset) % len(items)] for offset in range(len(items))
        )
        if item := next(
            (item for item in candidates if not predicate or any(map(predicate, _get_words(item)))),
            None,
        ):
            self.select_items([*self.items, item] if extend else [item])
            self.canvas.scroll_to_box(item.box)

    def merge_items(self) -> None:
        correction_type = (
            correction_types.MergeLines if self.is_line_mode else correction_types.MergeWords
        )
        self.editor.apply_correction(correction_type(self.anchors))

    def delete_items(self) -> None:
        correction_type = (
            correction_types.DeleteLines if self.is_line_mode else correction_types.DeleteWords
        )
        self.editor.apply_correction(correction_type(self.anchors))
        self.select_items([])

    def set_text(self, text: str) -> None:
        """Assign `text` to the selected word, or distribute it over the selected line."""
        words = self.words
        if len(self.items) == 1 and text != join_in_reading_order([word.text for word in words]):
            self.editor.set_words_text(words, text)


def _get_words(item: WordOrLine) -> Sequence[Word]:
    return item.words if isinstance(item, Line) else (item,)


def _create_selection_item(items: Sequence[WordOrLine]) -> CallbackItem:
    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        fill_colour = QColor(GESTURE_COLOUR)
        fill_colour.setAlpha(35)
        painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 2))
        painter.setBrush(fill_colour)
        painter.drawRects([QRectF(*item.box) for item in items])
        if len(items) == 1:
            half_size = (_EDGE_TOLERANCE_PX - 2) / painter.transform().m11()
            painter.setBrush(QColor("white"))
            corners = items[0].box.corners
            painter.drawRects(
                [
                    QRectF(x - half_size, y - half_size, 2 * half_size, 2 * half_size)
                    for x, y in corners
                ]
            )

    return CallbackItem(Box.union(item.box for item in items).expand(200), draw)


class SelectTool(DragTool):
    """Dragging resizes from an edge, moves from inside a selected word, or else selects."""

    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, selection: LayoutSelection) -> None:
        super().__init__(self._on_drag_finished)
        self._selection = selection
        self._edges: list[int] = []
        """The dragged edges, as indices into (left, top, right, bottom)."""
        self._is_moving = self._is_extending = False

    def handle_press(self, position: QPointF, event: QMouseEvent) -> None:
        super().handle_press(position, event)
        items = self._selection.items
        self._edges = self._find_edges_at(position)
        is_inside = len(items) == 1 and QRectF(*items[0].box).contains(position)
        self._is_moving = is_inside and not self._edges and not self._selection.is_line_mode
        self._is_extending = bool(event.modifiers() & _EXTEND_MODIFIERS)

    def handle_move(self, position: QPointF, event: QMouseEvent) -> None:
        super().handle_move(position, event)
        if not self.path:
            cursor = _EDGE_CURSORS.get(tuple(self._find_edges_at(position)), self.cursor)
            self._selection.canvas.viewport().setCursor(cursor)

    def get_outline(self) -> Polygon:
        if not self.is_dragging:
            return (self.path[0],)
        if self._is_moving:
            return self.path[0], self.path[-1]
        if not self._edges:
            return create_rectangle_outline(self.path[0], self.path[-1])
        box = self._selection.items[0].box
        coordinates: list[float] = [box.x, box.y, box.right, box.bottom]
        for edge in self._edges:
            coordinates[edge] = self.path[-1][edge % 2]
        return create_rectangle_outline(
            (coordinates[0], coordinates[1]), (coordinates[2], coordinates[3])
        )

    def _find_edges_at(self, position: QPointF) -> list[int]:
        if len(self._selection.items) != 1:
            return []
        box, tolerance = (
            self._selection.items[0].box,
            _EDGE_TOLERANCE_PX / self._selection.canvas.zoom,
        )
        if (
            not QRectF(*box)
            .adjusted(-tolerance, -tolerance, tolerance, tolerance)
            .contains(position)
        ):
            return []
        coordinates = box.x, box.y, box.right, box.bottom
        distances = [
            abs(coordinate - convert_to_point(position)[edge % 2])
            for edge, coordinate in enumerate(coordinates)
        ]
        nearest_edges = (min(pair, key=distances.__getitem__) for pair in ((0, 2), (1, 3)))
        return [edge for edge in nearest_edges if distances[edge] <= tolerance]

    def _on_drag_finished(self, shape: Polygon) -> None:
        selection, editor = self._selection, self._selection.editor
        if not editor.page:
            return
        original_points, retained_items = (
            editor.map_to_original(shape),
            selection.items if self._is_extending else [],
        )
        if len(shape) == 1:
            hit_item = selection.find_item_at(original_points[0])
            selection.select_items(
                [item for item in retained_items if item is not hit_item]
                if hit_item in retained_items
                else [*retained_items, hit_item]
            )
        elif self._is_moving:
            editor.apply_correction(
                correction_types.MoveWord(selection.anchors[0], original_points[1])
            )
        elif self._edges:
            correction_type = (
                correction_types.ResizeLine
                if selection.is_line_mode
                else correction_types.ResizeWord
            )
            editor.apply_correction(correction_type(selection.anchors[0], original_points))
        else:
            rubber_band = Box.from_points(shape)
            selection.select_items(
                [
                    *retained_items,
                    *(
                        item
                        for item in selection.all_items
                        if _intersects_middle_third(item.box, rubber_band)
                    ),
                ]
            )


def _intersects_middle_third(box: Box, rubber_band: Box) -> bool:
    """Return True if `rubber_band` overlaps the middle third of the height of `box`.

    The boxes of adjacent lines overlap, so a plain intersection would select both.
    """
    return (
        rubber_band.intersect(Box(box.x, box.y + box.height // 3, box.width, box.height // 3 + 1))
        is not None
    )


_EDGE_CURSORS = {
    (0,): Qt.CursorShape.SizeHorCursor,
    (2,): Qt.CursorShape.SizeHorCursor,
    (1,): Qt.CursorShape.SizeVerCursor,
    (3,): Qt.CursorShape.SizeVerCursor,
    (0, 1): Qt.CursorShape.SizeFDiagCursor,
    (2, 3): Qt.CursorShape.SizeFDiagCursor,
    (0, 3): Qt.CursorShape.SizeBDiagCursor,
    (2, 1): Qt.CursorShape.SizeBDiagCursor,
}
