"""The plot of every word's colour, linked to the words on the page."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.inks import computation
from workbench.core.features.ink_colors import WordColor
from workbench.core.plots.ink_colors import OUTLIER_COLOUR, find_nearest_word, plot_word_colors
from workbench.core.utils.geometry import Box, PageTransform
from workbench.core.utils.text import format_count
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen
from workbench.gui.canvas.overlays import create_regions_item
from workbench.gui.widgets.basic import create_column, create_label
from workbench.gui.widgets.figure import FigureWidget
from workbench.gui.workspace import Workspace


class WordColorPanel(QWidget):
    """Outlines the outliers on `canvas`. A click on a word or on its marker selects both."""

    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        super().__init__()
        self._workspace, self._canvas = workspace, canvas
        self._transform: PageTransform | None = None
        self.word_colors: list[WordColor] = []
        self.selected: WordColor | None = None
        self.plot = FigureWidget("Colour of each word", workspace.jobs)
        self._summary_label = create_label(style="quiet", wrap=True)
        self.plot.clicked.connect(self._on_plot_clicked)
        canvas.clicked.connect(self._on_page_clicked)
        heading = create_label("Colour of each word", "strong")
        self.setLayout(create_column(heading, (self.plot, 1), self._summary_label))

    def clear_page(self) -> None:
        self._workspace.jobs.cancel_load(self)
        self.word_colors, self.selected = [], None
        self.plot.show_figure(None)
        self._summary_label.clear()

    def show_page(self, state: PageState, transform: PageTransform) -> None:
        self.clear_page()
        self._transform, case = transform, self._workspace.case
        self._summary_label.setText("Measuring…")
        self._workspace.jobs.submit_load(
            self,
            lambda _: computation.load_meter(case, state).measure_words(),
            partial(self._show_word_colors, transform),
            self._summary_label.setText,
        )

    def _show_word_colors(self, transform: PageTransform, word_colors: list[WordColor]) -> None:
        self.word_colors = word_colors
        if not word_colors:
            self._summary_label.setText("This scan has no colour, or no handwriting.")
            return
        outlines = [QRectF(*word.word.box.expand(6)) for word in word_colors if word.is_outlier]

        def paint_outlines(painter: QPainter, exposed_rect: QRectF) -> None:
            # A fill would change the colours under examination.
            painter.setPen(create_cosmetic_pen(OUTLIER_COLOUR, 2, Qt.PenStyle.DotLine))
            for outline in outlines:
                painter.drawRect(outline)

        page_box = Box(0, 0, transform.width, transform.height)
        self._canvas.set_layer("outliers", CallbackItem(page_box.expand(20), paint_outlines), 2)
        self._summary_label.setText(
            f"Outlined on the page: {format_count(len(outlines), 'word')} of another colour than "
            "the rest. Test this with Compare areas."
            if outlines
            else "No word stands apart. Inks can differ even so."
        )
        self._select_word(None)

    def _on_plot_clicked(self, axes: Axes, x: float, y: float) -> None:
        word_color = find_nearest_word(axes, self.word_colors, x, y)
        self._select_word(word_color)
        self._canvas.scroll_to_box(word_color.word.box)

    def _on_page_clicked(self, point: QPointF) -> None:
        clicked_words = (
            word
            for word in self.word_colors
            if 0 <= point.x() - word.word.box.x <= word.word.box.width
            and 0 <= point.y() - word.word.box.y <= word.word.box.height
        )
        if self.word_colors:
            self._select_word(min(clicked_words, key=lambda word: word.word.area, default=None))

    def _select_word(self, selected: WordColor | None) -> None:
        self.selected, word_colors, item = selected, self.word_colors, None
        if selected and self._transform:
            outline = np.array(selected.word.box.expand(10).corners)
            item = create_regions_item(self._transform, [(outline, "")])
        self._canvas.set_layer("selected word", item, 3)
        self.plot.show_figure(
            lambda figure: plot_word_colors(figure.subplots(), word_colors, selected),
            keep_previous=True,
        )
