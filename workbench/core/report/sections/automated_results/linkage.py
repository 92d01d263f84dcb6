"""Report blocks for a grouping run: the groups, a linkage table and a similarity map."""

__lazy_modules__ = ["workbench.core.plots.figure_factory", "workbench.core.plots.similarity_map"]

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations

from workbench.core.case import grouping_runs
from workbench.core.case.grouping_runs import GroupingResult
from workbench.core.case.records import Sample
from workbench.core.casework import questions
from workbench.core.casework.questions import Question
from workbench.core.identification.messages import format_lr_value
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.plots.figure_factory import render_figure
from workbench.core.plots.similarity_map import draw_labelled_map
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import (
    Block,
    CellContent,
    Picture,
    Text,
    create_bullet_list,
    create_table,
)
from workbench.core.utils.geometry import Point
from workbench.core.utils.text import format_list

# A pairwise matrix of more items is wider than the page.
_MAX_MATRIX_ITEMS = 10
_MAP_SIZE_INCHES, _MAP_WIDTH_MM = (5.6, 2.9), 130
# An exhibit label that is longer, or not ASCII, is replaced on the map by a numbered key.
_MAX_LABEL_CHARS = 14

_PairRatios = Mapping[tuple[int, int], Ratio]


def get_item_links(
    context: ReportContext, question: Question, grouping: GroupingResult
) -> _PairRatios:
    """Return the likelihood ratios of `grouping` for pairs of the items of `question`."""
    item_ids = {sample.id for sample in questions.list_items(context.snapshot, question)}
    return {pair: ratio for pair, ratio in grouping.links.items() if item_ids.issuperset(pair)}


def build_grouping_results(
    context: ReportContext, question: Question, grouping: GroupingResult
) -> Iterator[Block]:
    """Yield the results of `grouping` for the items of `question`."""
    if grouping.stale_reason:
        yield Text(f"No current result: the last grouping is out of date. {grouping.stale_reason}")
        return
    snapshot = context.snapshot
    items = questions.list_items(snapshot, question)
    item_ids = {sample.id for sample in items}
    group_numbers = {
        sample_id: group_number
        for group_number, group in enumerate(grouping.groups, 1)
        for sample_id in group.samples
    }
    summaries = []
    for group_number in sorted(
        {group_numbers[sample_id] for sample_id in item_ids if sample_id in group_numbers}
    ):
        members = questions.get_existing_samples(
            snapshot, grouping.groups[group_number - 1].samples
        )
        sample_labels = questions.format_sample_labels(
            snapshot, questions.sort_samples(snapshot, members), 30
        )
        summaries.append(f"Group {group_number}: {sample_labels}.")
    if ungrouped_items := [item for item in items if item.id in grouping.alone]:
        summaries.append(
            f"In no group: {questions.format_sample_labels(snapshot, ungrouped_items, 30)}."
        )
    if blank_items := [item for item in items if item.id not in grouping.places]:
        summaries.append(
            f"No handwriting was found in {questions.format_sample_labels(snapshot, blank_items)}."
        )
    yield Text(
        f"The program sorted {len(grouping.places):,} samples into groups that seem to share a "
        f"writer. {' '.join(context.take_unprinted([grouping_runs.GROUPING_CAVEAT]))}".strip(),
        keep=True,
    )
    yield create_bullet_list(summaries)
    if context.options.is_short:
        return
    mapped_items = [item for item in items if item.id in grouping.places]
    mapped_items.sort(key=lambda item: group_numbers.get(item.id, len(group_numbers)))
    links = get_item_links(context, question, grouping)
    has_all_pairs = all(
        pair in links for pair in combinations(sorted(item.id for item in mapped_items), 2)
    )
    if links and has_all_pairs and len(mapped_items) <= _MAX_MATRIX_ITEMS:
        yield from _build_lr_matrix(context, mapped_items, group_numbers, links)
    elif links:
        yield from _build_strongest_link_table(context, mapped_items, group_numbers, links)
    if len(grouping.places) > 2:
        yield _build_similarity_map(context, grouping, item_ids)


def _build_lr_matrix(
    context: ReportContext,
    items: Sequence[Sample],
    group_numbers: Mapping[int, int],
    links: _PairRatios,
) -> Iterator[Block]:
    def build_cell(sample_a: Sample, sample_b: Sample) -> Text:
        if sample_a == sample_b:
            return Text("–", "quiet")
        is_same_group = group_numbers.get(sample_a.id, 0) == group_numbers.get(sample_b.id)
        ratio = links[min(sample_a.id, sample_b.id), max(sample_a.id, sample_b.id)]
        return Text(format_lr_value(ratio), "strong" if is_same_group else "plain")

    labels = [context.snapshot.get_label(item) for item in items]
    yield Text(
        "Linkage table: the likelihood ratio of each pair. Above 2 it supports one writer, and "
        "below 1/2 different writers. Pairs within a group are in bold.",
        keep=True,
    )
    rows = (
        [Text(label, "strong"), *(build_cell(row_item, column_item) for column_item in items)]
        for label, row_item in zip(labels, items, strict=True)
    )
    yield create_table((0.7, *[1] * len(items)), ("", *labels), rows, keep_together=True)


def _build_strongest_link_table(
    context: ReportContext,
    items: Sequence[Sample],
    group_numbers: Mapping[int, int],
    links: _PairRatios,
) -> Iterator[Block]:
    snapshot = context.snapshot

    def format_strongest_link(item: Sample, *, in_same_group: bool) -> str:
        ratios_by_id = {
            sum(pair) - item.id: ratio for pair, ratio in links.items() if item.id in pair
        }
        candidate_ids = [
            sample_id
            for sample_id in ratios_by_id
            if (group_numbers.get(sample_id, 0) == group_numbers.get(item.id)) == in_same_group
        ]
        if not candidate_ids:
            return "–"
        best_id = max(
            candidate_ids,
            key=lambda sample_id: (
                ratios_by_id[sample_id].log10 is not None,
                ratios_by_id[sample_id].log10 or 0,
            ),
        )
        return (
            f"{snapshot.get_label(snapshot.samples[best_id])}: "
            f"{format_lr_value(ratios_by_id[best_id])}"
        )

    yield Text(
        "Linkage table: for each item, the likelihood ratio with the item most like it. Above 2 "
        "it supports one writer, and below 1/2 different writers.",
        keep=True,
    )
    rows: Iterator[list[CellContent]] = (
        [
            Text(snapshot.get_label(item), "strong"),
            str(group_numbers.get(item.id, "none")),
            format_strongest_link(item, in_same_group=True),
            format_strongest_link(item, in_same_group=False),
        ]
        for item in items
    )
    yield create_table((1.3, 0.7, 2, 2), ("Item", "Group", "Within its group", "Outside it"), rows)


def _build_similarity_map(
    context: ReportContext, grouping: GroupingResult, item_ids: set[int]
) -> Picture:
    snapshot = context.snapshot
    labels: dict[int, str] = {}
    legend_entries: list[str] = []
    for sample in questions.sort_samples(
        snapshot, questions.get_existing_samples(snapshot, item_ids)
    ):
        labels[sample.id] = label = snapshot.get_label(sample)
        if len(label) > _MAX_LABEL_CHARS or not label.isascii():
            labels[sample.id] = f"({len(legend_entries) + 1})"
            legend_entries.append(f"{labels[sample.id]} is {label}")
    points = tuple(
        (sample_id, point, labels.get(sample_id, ""))
        for sample_id, point in grouping.places.items()
    )
    caption = (
        "Map of the grouping. Like writing lies close together, and lines join each group. The "
        "distances are rough, and are no weight of evidence."
    )
    caption += " Points without a label are not in question here." * (len(points) > len(item_ids))
    caption += f" {format_list(legend_entries, 30)}." if legend_entries else ""
    png = _render_map(points, tuple(group.samples for group in grouping.groups))
    return Picture.fit_to_size(
        png, "A map of the samples", _MAP_WIDTH_MM, caption=caption, framed=True
    )


@lru_cache(maxsize=2)
def _render_map(
    points: tuple[tuple[int, Point, str], ...], group_members: tuple[tuple[int, ...], ...]
) -> bytes:
    # Deferred import: loading matplotlib takes longer than typesetting a report without plots.
    positions = {sample_id: point for sample_id, point, _ in points}
    labels = {sample_id: label for sample_id, _, label in points if label}
    return render_figure(
        lambda figure: draw_labelled_map(figure, positions, group_members, labels),
        _MAP_SIZE_INCHES,
        ".png",
    )
