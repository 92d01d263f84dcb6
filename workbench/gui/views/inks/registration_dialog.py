"""The dialog in which an auxiliary image is registered on a page's scan."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QPushButton, QWidget

from workbench.core.case.inks.records import Modality
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.color.registration import register_by_points
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, PageTransform, Point
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import (
    CallbackItem,
    ImagePyramid,
    create_cosmetic_pen,
    create_image_item,
)
from workbench.gui.canvas.overlays import create_regions_item, draw_label
from workbench.gui.canvas.tools import GESTURE_COLOUR
from workbench.gui.widgets.basic import create_combo_box, create_label, create_row
from workbench.gui.widgets.prompts import FormDialog

_OVERLAY_OPACITY = 0.5


class RegistrationDialog(FormDialog):
    """Shows the image beside the scan, and over it once `matrix` is known."""

    def __init__(
        self,
        parent: QWidget,
        picture: ImagePyramid,
        scan: ImagePyramid,
        automatic_matrix: Array | None,
    ) -> None:
        super().__init__(
            parent,
            "Attach an image",
            "To register the image by hand, click two or more points on it (left), and the same "
            "points in the same order on the scan (right). The wheel zooms, and a drag pans.",
            "Attach",
        )
        self.setMinimumSize(1000, 600)
        self._picture, self._automatic_matrix = picture, automatic_matrix
        self._scan_size = scan.levels[0].shape[1::-1]
        self.matrix = automatic_matrix
        """From the image's pixels to the scan's, or None until it is registered."""
        self.point_count = 0
        self._modality_combo = create_combo_box(
            "Kind of image", (modality.capitalize() for modality in Modality)
        )
        self._modality_combo.setPlaceholderText("Choose…")
        self._modality_combo.setCurrentIndex(-1)
        self._modality_combo.activated.connect(self._update_registration)
        self._status_label = create_label(style="strong", wrap=True)
        self._canvases = Canvas("Image to attach"), Canvas("Scan")
        self._points: tuple[list[Point], list[Point]] = [], []
        for canvas, pyramid, points in zip(
            self._canvases, (picture, scan), self._points, strict=True
        ):
            bounds = Box(0, 0, *pyramid.levels[0].shape[1::-1])
            canvas.setMinimumHeight(400)
            canvas.set_layer("image", create_image_item(pyramid))
            canvas.set_layer("points", CallbackItem(bounds, partial(_paint_points, points)), 2)
            canvas.set_home_box(bounds)
            canvas.clicked.connect(partial(self._add_point, points))
        clear_button = QPushButton("Clear the points", autoDefault=False)
        clear_button.clicked.connect(self._clear_points)
        self.form_layout.addRow("Kind of image", self._modality_combo)
        self.form_layout.addRow(create_row(*((canvas, 1) for canvas in self._canvases)))
        self.form_layout.addRow(create_row((self._status_label, 1), clear_button))
        self._update_registration()

    @property
    def modality(self) -> Modality:
        return list(Modality)[self._modality_combo.currentIndex()]

    def _add_point(self, points: list[Point], point: QPointF) -> None:
        points.append((point.x(), point.y()))
        self._update_registration()

    def _clear_points(self) -> None:
        for points in self._points:
            points.clear()
        self._update_registration()

    def _update_registration(self) -> None:
        self.point_count = min(map(len, self._points))
        self.matrix, status = self._automatic_matrix, "Registered automatically."
        if any(self._points) or self.matrix is None:
            try:
                picture_points, scan_points = (
                    points[: self.point_count] for points in self._points
                )
                self.matrix = register_by_points(tuple(picture_points), tuple(scan_points))
                status = f"Registered by {self.point_count} points."
            except WorkbenchError as error:
                self.matrix, status = None, str(error)
        overlay = footprint = None
        if self.matrix is not None:
            transform = PageTransform(self.matrix, *self._scan_size)
            overlay = create_image_item(self._picture, transform)
            corners = Box(0, 0, *self._picture.levels[0].shape[1::-1]).corners
            footprint = create_regions_item(transform, [(transform.to_working(corners), "")])
            overlay.setOpacity(_OVERLAY_OPACITY)
            status += " Check that the overlay on the scan shows no double strokes."
        self._canvases[1].set_layer("overlay", overlay, 1)
        self._canvases[1].set_layer("footprint", footprint, 1)
        self._status_label.setText(status)
        self.accept_button.setEnabled(bool(overlay) and self._modality_combo.currentIndex() >= 0)
        for canvas in self._canvases:
            canvas.viewport().update()


def _paint_points(points: list[Point], painter: QPainter, exposed_rect: QRectF) -> None:
    radius = 5 / painter.transform().m11()
    painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 2))
    for number, (x, y) in enumerate(points, 1):
        painter.drawEllipse(QPointF(x, y), radius, radius)
        draw_label(painter, QPointF(x + radius, y + radius), str(number), GESTURE_COLOUR)
