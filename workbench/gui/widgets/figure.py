"""A widget that shows a themed matplotlib figure, rendered off the GUI thread."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from workbench.core.plots.figure_factory import FigureDrawer, PlotTheme, create_figure
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui import theme
from workbench.gui.canvas.items import wrap_as_qimage
from workbench.gui.jobs import JobScheduler

_DPI = 100
_RENDER_EVENT_TYPES = (
    QEvent.Type.Show,
    QEvent.Type.Resize,
    QEvent.Type.PaletteChange,
    QEvent.Type.DevicePixelRatioChange,
)


@dataclass(frozen=True)
class _RenderRequest:
    draw: FigureDrawer
    size: QSize
    pixel_ratio: float
    plot_theme: PlotTheme


def _render_request(request: _RenderRequest, progress: ProgressCallback) -> tuple[Figure, Pixels]:
    with create_figure(
        (request.size.width() / _DPI, request.size.height() / _DPI), request.plot_theme
    ) as figure:
        progress(0, 0)
        figure.set_dpi(_DPI * request.pixel_ratio)
        canvas = FigureCanvasAgg(figure)
        request.draw(figure)
        progress(0, 0)
        canvas.draw()
        return figure, np.array(canvas.buffer_rgba())


class FigureWidget(QWidget):
    """Shows a figure, and renders it again after a resize or a theme change."""

    clicked = Signal(object, float, float)
    """Emitted with the clicked axes and the (x, y) data coordinates."""

    def __init__(self, accessible_name: str, jobs: JobScheduler) -> None:
        super().__init__(accessibleName=accessible_name)
        self._jobs, self._message = jobs, "Drawing…"
        self._draw: FigureDrawer | None = None
        self._last_request: _RenderRequest | None = None
        self._pixels: Pixels | None = None
        self.figure: Figure | None = None
        """The figure currently displayed."""
        self.setMinimumSize(200, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_figure(self, draw: FigureDrawer | None, *, keep_previous: bool = False) -> None:
        """Render with `draw`; with `keep_previous`, the old image stays until the new one is
        ready.
        """
        self._draw = draw
        if not keep_previous:
            self._jobs.cancel_load(self)
            self.figure = self._pixels = self._last_request = None
            self.update()
        self._request_render()

    def event(self, event: QEvent) -> bool:
        if event.type() in _RENDER_EVENT_TYPES:
            self._request_render()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), theme.get_colours().panel)
        if self._pixels is not None:
            painter.drawImage(self.rect(), wrap_as_qimage(self._pixels))
        elif self._draw:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._message)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.figure and event.button() == Qt.MouseButton.LeftButton:
            figure_fraction = (
                event.position().x() / self.width(),
                1 - event.position().y() / self.height(),
            )
            point = self.figure.transFigure.transform(figure_fraction)
            for axes in self.figure.axes:
                if axes.bbox.contains(*point):
                    self.clicked.emit(axes, *axes.transData.inverted().transform(point).tolist())
                    return

    def _request_render(self) -> None:
        if self._draw and self.isVisible():
            colours = theme.get_colours()
            plot_theme = PlotTheme(colours.panel, colours.text, colours.muted, colours.border)
            request = _RenderRequest(self._draw, self.size(), self.devicePixelRatio(), plot_theme)
            if request != self._last_request:
                self._last_request, self._message = request, "Drawing…"
                self._jobs.submit_load(
                    self,
                    partial(_render_request, request),
                    self._on_rendered,
                    self._on_render_failed,
                )

    def _on_render_failed(self, message: str) -> None:
        self.figure = self._pixels = None
        self._message = message
        self.update()

    def _on_rendered(self, render_result: tuple[Figure, Pixels]) -> None:
        self.figure, self._pixels = render_result
        self.update()
