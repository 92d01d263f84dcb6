"""Draw docs/images/ratio.png, the bundled model's distributions for four types of pair.

python -m tools.docs.ratio_figure
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.text_amount import compute_expected_reliability
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.likelihood_ratio.model_file import load_bundled_model
from workbench.core.plots.figure_factory import render_figure
from workbench.core.plots.likelihood_ratio import plot_densities

OUTPUT_PATH = Path(__file__).parents[2] / "docs" / "images" / "ratio.png"
MARKED_CORRELATION = 0.7
# Typical (script family score, same-script logit).
LATIN, ARABIC = (0.9998, 3.0), (0.2, -2.0)


def create_statistics(
    word_count: float, script: tuple[float, float] = LATIN, cursiveness: float = 0.5
) -> SampleStatistics:
    reliability = compute_expected_reliability(word_count)
    values = [word_count, word_count, cursiveness, *script, 0, reliability]
    return SampleStatistics(*np.array(values)[:, None])


def draw_panels(figure: Figure) -> None:
    calibration, page = load_bundled_model().calibration, create_statistics(60)
    assert calibration
    panels = {
        "Two pages": (page, page),
        "A word and a page": (create_statistics(1), page),
        "Two pages in Arabic": (create_statistics(60, ARABIC),) * 2,
        "Printing and cursive": (page, create_statistics(60, cursiveness=1.2)),
    }
    for index, (title, samples) in enumerate(panels.items(), 1):
        attenuation = SamplePairs(np.zeros(1), *samples).compute_attenuation()
        pairs = SamplePairs(MARKED_CORRELATION * attenuation, *samples)
        axes = figure.add_subplot(2, 2, index, title=title)
        plot_densities(calibration.tabulate_densities(pairs, np.array([0]))[0], axes)
        axes.set_xlabel("Correlation")
    figure.legend(handles=axes.lines[:3:2], loc="outside upper center", ncols=2, frameon=False)


if __name__ == "__main__":
    OUTPUT_PATH.write_bytes(render_figure(draw_panels, (6.4, 4.2), ".png"))
