"""The two distributions behind the selected likelihood ratio."""

from functools import partial

from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.plots.likelihood_ratio import DENSITIES_CAPTION, draw_densities
from workbench.gui.jobs import JobScheduler
from workbench.gui.widgets.figure import FigureWidget

_HEIGHT_PX = 190


class DensityPlot(FigureWidget):
    """Hidden unless the ratio has stored distributions."""

    def __init__(self, jobs: JobScheduler) -> None:
        super().__init__("Distributions behind the likelihood ratio", jobs)
        self.setToolTip(DENSITIES_CAPTION)
        self.setFixedHeight(_HEIGHT_PX)
        self.hide()

    def show_ratio(self, likelihood_ratio: Ratio | None) -> None:
        densities = likelihood_ratio.densities if likelihood_ratio else None
        self.setVisible(densities is not None)
        self.show_figure(partial(draw_densities, densities) if densities else None)
