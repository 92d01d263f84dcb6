"""Export of the displayed plot or the measurement table to a file."""

from workbench.core.plots.feature_figures import FeatureSelection
from workbench.gui.views.features.results import FeatureResultsPanel
from workbench.gui.widgets import prompts
from workbench.gui.workspace import Workspace

_FIGURE_FILE_FILTER = "PNG image (*.png);;SVG drawing (*.svg);;PDF (*.pdf)"


def export_figure(
    workspace: Workspace, results: FeatureResultsPanel, marks: FeatureSelection
) -> None:
    """Ask for a path and export the displayed plot, with `marks` highlighted."""
    figure, features = results.figure, results.features
    if not figure or not features:
        return
    file_name = f"{figure.title}, {features.title}.png"
    if path := prompts.ask_save_path(results, "Export the plot", file_name, _FIGURE_FILE_FILTER):
        description, plot_series = (
            f"the plot “{figure.title}” of {features.title}",
            features.plot_series,
        )
        workspace.export_file(
            path, description, lambda _: figure.export_figure(plot_series, marks, path.suffix)
        )


def export_table(workspace: Workspace, results: FeatureResultsPanel) -> None:
    """Ask for a path and export the measurements as CSV."""
    if not (features := results.features):
        return
    file_name = f"Measurements, {features.title}.csv"
    if path := prompts.ask_save_path(results, "Export the table", file_name, "CSV (*.csv)"):
        workspace.export_file(
            path, f"the measurements of {features.title}", lambda _: features.to_csv()
        )
