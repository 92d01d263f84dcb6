"""A logarithmic axis on which a table draws each likelihood ratio as a bar from 1."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.lr_format import format_log10_lr
from workbench.gui import theme

# The axis always spans the verbal scale, so that a weak ratio never looks like a strong one.
_DEFAULT_LOG10_RANGE = (-2, 4)
_LABEL_INTERVAL_DECADES = 2
# Leaves room for half of each end's label.
_MARGIN_PX = 22
_BAR_HEIGHT_PX = 10


@dataclass(frozen=True)
class LikelihoodRatioAxis:
    min_log10: int
    max_log10: int

    @staticmethod
    def from_ratios(likelihood_ratios: Iterable[Ratio]) -> LikelihoodRatioAxis:
        """Return the default axis, extended to include every one of `likelihood_ratios`."""
        values = [*_DEFAULT_LOG10_RANGE, *(ratio.log10 or 0 for ratio in likelihood_ratios)]
        return LikelihoodRatioAxis(math.floor(min(values)), math.ceil(max(values)))

    def compute_x(self, rect: QRect, log10_lr: float) -> float:
        """Return the x coordinate of `log10_lr` for an axis drawn across `rect`."""
        fraction = (log10_lr - self.min_log10) / (self.max_log10 - self.min_log10)
        return rect.left() + _MARGIN_PX + fraction * (rect.width() - 2 * _MARGIN_PX)

    def draw_tick_labels(self, painter: QPainter, rect: QRect) -> None:
        painter.save()
        font = painter.font()
        font.setPointSizeF(0.85 * font.pointSizeF())
        painter.setFont(font)
        painter.setPen(QColor(theme.get_colours().text))
        for decade in range(self.min_log10, self.max_log10 + 1):
            if decade % _LABEL_INTERVAL_DECADES == 0:
                label_rect = QRectF(rect)
                label_rect.translate(self.compute_x(rect, decade) - label_rect.center().x(), 0)
                painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, format_log10_lr(decade))
        painter.restore()

    def draw_bar(self, painter: QPainter, rect: QRect, likelihood_ratio: Ratio) -> None:
        """Draw a grid line per decade, and a bar unless `likelihood_ratio` is withheld."""
        colours = theme.get_colours()
        painter.save()
        for decade in range(self.min_log10, self.max_log10 + 1):
            x = self.compute_x(rect, decade)
            painter.setPen(QColor(colours.border if decade else colours.text))
            painter.drawLine(QLineF(x, rect.top(), x, rect.bottom()))
        if (log10_lr := likelihood_ratio.log10) is not None:
            left, right = sorted(self.compute_x(rect, value) for value in (0, log10_lr))
            top = rect.center().y() - _BAR_HEIGHT_PX / 2
            painter.fillRect(
                QRectF(left, top, max(right - left, 2), _BAR_HEIGHT_PX),
                QColor(colours.accent if log10_lr >= 0 else colours.muted),
            )
        painter.restore()
