"""Zoom synchronization of adjacent canvases."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QPointF

from workbench.core.utils.geometry import Box
from workbench.gui.canvas.canvas import Canvas


def synchronize_zoom(canvases: Sequence[Canvas]) -> None:
    """Apply the user's zoom on any of `canvases` to all of them."""

    def copy_zoom(source_canvas: Canvas) -> None:
        for canvas in canvases:
            if canvas.zoom != source_canvas.zoom:
                canvas.set_view(canvas.centre, source_canvas.zoom)

    for canvas in canvases:
        canvas.view_changed.connect(partial(copy_zoom, canvas))


def fit_at_common_zoom(boxes: Mapping[Canvas, Box]) -> None:
    """Show each canvas's box top-aligned, at the largest zoom that fits every box's width."""
    zooms = (canvas.compute_fit_zoom(box._replace(height=1)) for canvas, box in boxes.items())
    zoom = min(zooms, default=1)
    for canvas, box in boxes.items():
        show_top_aligned(canvas, box, zoom)


def show_top_aligned(canvas: Canvas, box: Box, zoom: float) -> None:
    """Show `box` at `zoom`: top-aligned, or centred if it fits the viewport."""
    visible_height = min(box.height, canvas.viewport().height() / zoom)
    canvas.set_view(QPointF(box.x + box.width / 2, box.y + visible_height / 2), zoom)
