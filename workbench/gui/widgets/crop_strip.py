"""A horizontal list of crop thumbnails."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from workbench.core.utils.arrays import Pixels
from workbench.gui.canvas.items import wrap_as_qimage

_MAX_ICON_SIZE = QSize(170, 56)


@dataclass(frozen=True, eq=False)
class CropStripItem:
    pixels: Pixels
    caption: str


class CropStrip(QListWidget):
    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setIconSize(_MAX_ICON_SIZE)
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setWrapping(False)
        self.setSpacing(4)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(_MAX_ICON_SIZE.height() + self.fontMetrics().height() + 22)

    def show_crops(self, crops: Sequence[CropStripItem]) -> None:
        self.clear()
        for crop in crops:
            pixmap = QPixmap.fromImage(wrap_as_qimage(np.ascontiguousarray(crop.pixels)))
            icon = QIcon(pixmap)
            # Prevent Qt from tinting a selected image.
            icon.addPixmap(pixmap, QIcon.Mode.Selected)
            QListWidgetItem(icon, crop.caption, self)
