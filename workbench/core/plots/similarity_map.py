"""2-D scatter plot of samples in which distance approximates dissimilarity."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from workbench.core.plots.features import SERIES_COLOURS
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Point

_SELECTED_COLOUR, _GROUPED_COLOUR = SERIES_COLOURS
_UNGROUPED_COLOUR = "#8a8f98"
# More group numbers would occlude the points. The selected group is always numbered.
_MAX_NUMBERED_GROUPS = 25
_MAX_LABELS, _MAX_LINE_OBSTACLES = 60, 150
# Estimated size of one label character.
_CHARACTER_WIDTH_PT, _LINE_HEIGHT_PT = 6.2, 11


def plot_similarity_map(
    axes: Axes,
    positions: Mapping[int, Point],
    groups: Sequence[Sequence[int]],
    selected_ids: Sequence[int],
    current_id: int,
    labels: Mapping[int, str] | None = None,
) -> None:
    """Plot `positions` by sample id, number each group and join its points to its centroid."""
    marker_size = 36 if len(positions) < 100 else 12
    for group_number, group in enumerate(groups, 1):
        points = np.array([positions[sample_id] for sample_id in group])
        centroid, is_selected = points.mean(axis=0), group[0] in selected_ids
        colour = _SELECTED_COLOUR if is_selected else _GROUPED_COLOUR
        spokes = np.insert(points, range(len(points)), centroid, axis=0)
        axes.plot(*spokes.T, color=colour, linewidth=0.8, zorder=1)
        if group_number <= _MAX_NUMBERED_GROUPS or is_selected:
            corner, weight = tuple(points.max(axis=0)), "bold" if is_selected else "normal"
            axes.annotate(
                str(group_number), corner, (4, 4), textcoords="offset points", weight=weight
            )
    grouped_ids = {sample_id for group in groups for sample_id in group}
    for sample_ids, marker, colour in (
        (positions.keys() - grouped_ids - {*selected_ids}, "x", _UNGROUPED_COLOUR),
        (grouped_ids - {*selected_ids}, "o", _GROUPED_COLOUR),
        (selected_ids, "s" if grouped_ids.issuperset(selected_ids) else "x", _SELECTED_COLOUR),
    ):
        if sample_ids:
            x, y = np.array([positions[sample_id] for sample_id in sample_ids]).T
            axes.scatter(x, y, marker_size, colour, marker=marker)
    if current_id in positions:
        axes.scatter(
            *positions[current_id], 5 * marker_size, facecolors="none", edgecolors=_SELECTED_COLOUR
        )
    for sample_id, text in (labels or {}).items():
        annotation = axes.annotate(text, positions[sample_id], (0, -8), textcoords="offset points")
        annotation.set(ha="center", va="top", size="small", parse_math=False)
    axes.margins(0.1)
    axes.set_axis_off()


def find_nearest_sample(axes: Axes, positions: Mapping[int, Point], x: float, y: float) -> int:
    """Return the id of the sample nearest on screen to data coordinates (`x`, `y`)."""
    display_points = axes.transData.transform([(x, y), *positions.values()])
    return list(positions)[int(np.hypot(*(display_points[1:] - display_points[0]).T).argmin())]


def draw_labelled_map(
    figure: Figure,
    positions: Mapping[int, Point],
    groups: Sequence[Sequence[int]],
    labels: Mapping[int, str],
) -> None:
    """Draw the map for print, annotating the samples in `labels` and their groups."""
    figure.set_layout_engine(None)
    axes = figure.add_axes((0, 0, 1, 1))
    plot_similarity_map(axes, positions, groups, (), 0)
    for annotation in list(axes.texts):
        annotation.remove()
    axes.margins(0.17)
    axes.autoscale_view()
    label_specs = [
        (
            f"Group {group_number}",
            np.mean([positions[sample_id] for sample_id in group], axis=0),
            "bold",
        )
        for group_number, group in enumerate(groups[:_MAX_NUMBERED_GROUPS], 1)
        if not labels.keys().isdisjoint(group)
    ]
    if len(labels) <= _MAX_LABELS:
        label_specs[:0] = [
            (labels[sample_id], np.array(positions[sample_id]), "normal")
            for sample_id in labels
            if sample_id in positions
        ]
    points_per_pixel = 72 / figure.dpi
    marker_centres = axes.transData.transform(list(positions.values())) * points_per_pixel
    occupied_boxes = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in marker_centres]
    for line in axes.lines:
        vertices = axes.transData.transform(line.get_xydata()) * points_per_pixel
        line_samples = np.linspace(vertices[:-1], vertices[1:], 12).reshape(-1, 2)
        occupied_boxes += [
            Bbox.from_bounds(x - 1, y - 1, 2, 2) for x, y in line_samples[:_MAX_LINE_OBSTACLES]
        ]
    for text, position, weight in label_specs:
        anchor = axes.transData.transform(position) * points_per_pixel
        size = np.array([_CHARACTER_WIDTH_PT * len(text) + 3, _LINE_HEIGHT_PT])
        offset = _find_label_offset(anchor, size, occupied_boxes, figure.get_size_inches() * 72)
        occupied_boxes.append(Bbox([anchor + offset - size / 2, anchor + offset + size / 2]))
        needs_leader_line = (
            np.abs(offset) - size / 2
        ).max() > _LINE_HEIGHT_PT and weight == "normal"
        axes.annotate(
            text,
            (position[0], position[1]),
            (offset[0], offset[1]),
            textcoords="offset points",
            ha="center",
            va="center",
            weight=weight,
            arrowprops={"arrowstyle": "-", "color": _UNGROUPED_COLOUR, "linewidth": 0.4}
            if needs_leader_line
            else None,
        )


def _find_label_offset(
    anchor: Array, size: Array, occupied_boxes: Sequence[Bbox], figure_size: Array
) -> Array:
    """Return the offset in points from `anchor` to the label centre with the fewest overlaps.

    Ties go to the smallest gap.
    """
    directions = np.exp(2j * np.pi * np.arange(12) / 12)
    offsets = [
        np.array([direction.real, direction.imag]) * (size / 2 + gap)
        for gap in (5, 11, 22, 36)
        for direction in directions
    ]

    def count_overlaps(offset: Array) -> int:
        low, high = anchor + offset - size / 2, anchor + offset + size / 2
        is_outside = (low < 0).any() or (high > figure_size).any()
        return len(occupied_boxes) * bool(is_outside) + Bbox([low, high]).count_overlaps(
            occupied_boxes
        )

    return min(offsets, key=count_overlaps)
