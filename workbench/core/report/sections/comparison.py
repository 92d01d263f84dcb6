"""The examiner's comparison: observations with enlarged crops, and charts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from workbench.core.case.cache.page_images import encode_png
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import evidence, reviews
from workbench.core.casework.questions import Question
from workbench.core.examination import crop_images, crops, observations
from workbench.core.examination.charts import Chart, build_chart_layout
from workbench.core.examination.charts.composition import ChartComposer, find_cited_observations
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.examination.orientation import format_rotation
from workbench.core.plots.chart_packing import SHEET_WIDTH_MM
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import (
    PICTURE_GAP_MM,
    TEXT_WIDTH_MM,
    Block,
    Heading,
    Picture,
    Text,
    create_picture_rows,
)
from workbench.core.report.observation_numbers import format_numbered_title, number_observations
from workbench.core.report.sections.illustrations import format_scale
from workbench.core.report.sections.signatures import (
    build_omitted_overlay_notes,
    build_overlay_figures,
)
from workbench.core.utils.text import format_list
from workbench.core.vocabulary import Role

# Leaves space for a crop's caption.
_MIN_CROP_WIDTH_MM = 38
# An observation's crops use the first magnification at which two of them fit side by side.
_MAGNIFICATIONS, _MAX_ENLARGED_HEIGHT_MM = (3, 2.5, 2, 1.5), 42
_MAX_CROP_HEIGHT_MM = 100
_NO_SCORE_NOTE = "Habits differ in weight, so such counts are not a score."


def take_unprinted_evidence(
    context: ReportContext, question: Question | None
) -> tuple[dict[int, Observation], list[Chart]]:
    """Return the unprinted observations (by number) and charts, and mark them as printed.

    They are those of `question`, or all remaining ones if `question` is None.
    """
    snapshot = context.snapshot
    new_observations = (
        context.take_unprinted(_get_observations(snapshot, question))
        if context.includes_section(ReportSection.OBSERVATIONS)
        else []
    )
    numbers = number_observations(snapshot)
    new_charts = (
        evidence.list_charts(snapshot, question) if question else snapshot.get_records(Chart)
    )
    return (
        {numbers[observation]: observation for observation in new_observations},
        context.take_unprinted(new_charts)
        if context.includes_section(ReportSection.CHARTS)
        else [],
    )


def _get_observations(snapshot: CaseSnapshot, question: Question | None) -> list[Observation]:
    if question is None:
        return observations.list_sorted_observations(snapshot)
    return evidence.list_observations(snapshot, question)


def build_evidence_blocks(
    context: ReportContext,
    question: Question | None,
    observations_by_number: Mapping[int, Observation],
    new_charts: Sequence[Chart],
) -> Iterator[Block]:
    """Yield blocks for the result of `take_unprinted_evidence`, with the exhibits as recorded."""
    record_states = {
        number: _resolve_record_state(
            context, observation, (observation.first, observation.second), observation.crops
        )
        for number, observation in observations_by_number.items()
    }
    number_groups = groupby(
        observations_by_number,
        lambda number: observations.format_observation_pair(
            record_states[number][0], observations_by_number[number]
        ),
    )
    chart_titles = _index_chart_titles(context)
    for pair_label, group in number_groups:
        numbers = list(group)
        examiner_observations = reviews.exclude_reviewer_observations(
            context.snapshot, (observations_by_number[number] for number in numbers)
        )
        counts = Counter(observation.finding for observation in examiner_observations)
        yield Heading(f"Observations on {context.bracket_region_labels(pair_label)}")
        if examiner_observations[1:]:
            tally = format_list(
                f"{counts[finding]} {finding}"
                for finding in Assessment
                if counts[finding] or finding in (Assessment.SIMILAR, Assessment.DIFFERENT)
            )
            author_suffix = " by the examiner" * (len(examiner_observations) < len(numbers))
            sentences = [
                f"Of the habits recorded{author_suffix}: {tally}.",
                *context.take_unprinted([_NO_SCORE_NOTE]),
            ]
            yield Text(" ".join(sentences), "quiet", keep=True)
        for number in numbers:
            context.progress(0, 0)
            yield from _build_observation(
                context,
                number,
                observations_by_number[number],
                *record_states[number],
                chart_titles[observations_by_number[number].id],
            )
    for chart in new_charts:
        context.progress(0, 0)
        yield from _build_chart(context, chart)
    if question and (
        len(_get_observations(context.snapshot, question))
        * context.includes_section(ReportSection.OBSERVATIONS)
        + len(evidence.list_charts(context.snapshot, question))
        * context.includes_section(ReportSection.CHARTS)
        > len(observations_by_number) + len(new_charts)
    ):
        yield Text("Observations or charts under an earlier question bear on this one too.")


def build_other_evidence_section(context: ReportContext) -> Iterator[Block]:
    """Yield the observations, charts and overlays not printed under any question."""
    blocks = [
        *build_evidence_blocks(context, None, *take_unprinted_evidence(context, None)),
        *build_overlay_figures(context, None),
    ]
    if blocks := blocks + list(build_omitted_overlay_notes(context)):
        yield Heading("Other observations and charts", 1)
        yield Text("These do not compare the samples of any one question.", keep=True)
        yield from blocks


def _resolve_record_state(
    context: ReportContext,
    record: Observation | Chart,
    sample_ids: Iterable[int],
    record_crops: Iterable[Crop],
) -> tuple[CaseSnapshot, str]:
    """Return the snapshot with which to print `record`, and a note on changes and authorship.

    The current snapshot is used if every sample still has the same role and writer, ignoring
    renames. Otherwise the snapshot from when `record` was made is used.
    """
    new_snapshot, old_snapshot = context.snapshot, context.get_snapshot_at_last_change(record)
    old_samples = [
        *map(old_snapshot.samples.get, sample_ids),
        *(crops.find_crop_sample(old_snapshot, crop) for crop in record_crops),
    ]
    changes = []
    for old_sample in dict.fromkeys(filter(None, old_samples)):
        new_sample = new_snapshot.samples.get(old_sample.id)
        if new_sample is None:
            changes.append(
                f"{old_snapshot.get_label(old_sample)} has been removed, and is not shown"
            )
        elif new_sample.role != old_sample.role or not _is_same_writer(
            old_snapshot, new_snapshot, old_sample.writer, new_sample.writer
        ):
            changes.append(
                f"{old_snapshot.get_label(old_sample)} has become "
                f"{context.format_role_assignment(new_sample)}"
            )
    reviewer_note = context.format_reviewer_note(record)
    if not changes:
        return new_snapshot, reviewer_note
    record_date = context.audit_entries[old_snapshot.entry_id - 1].time[:10]
    return old_snapshot, context.bracket_region_labels(
        f"Shown as it stood on {record_date}. Since then {format_list(changes)}. "
        f"{reviewer_note}".strip()
    )


def _filter_existing_crops(
    context: ReportContext, record_crops: Iterable[Crop]
) -> tuple[Crop, ...]:
    """Drop crops of removed documents, which may belong to another case and must not be printed."""
    return tuple(crop for crop in record_crops if crop.document in context.snapshot.documents)


def _is_same_writer(
    old_snapshot: CaseSnapshot,
    new_snapshot: CaseSnapshot,
    old_name: str | None,
    new_name: str | None,
) -> bool:
    return old_name == new_name or (
        old_name not in new_snapshot.writers and new_name not in old_snapshot.writers
    )


def _build_observation(
    context: ReportContext,
    number: int,
    observation: Observation,
    snapshot: CaseSnapshot,
    change_note: str,
    chart_titles: Sequence[str],
) -> Iterator[Block]:
    located_crops = crops.resolve_crops(
        context.case, snapshot, _filter_existing_crops(context, observation.crops)
    )
    located_crops.sort(key=lambda crop: crop.sample.role != Role.QUESTIONED)
    lines = [Text(format_numbered_title(observation, number), "strong")]
    lines += [Text(observation.note)] if observation.note else []
    lines += [Text(f"See mark {number} in the chart “{title}”.") for title in chart_titles]
    lines += [Text(change_note, "caution")] if change_note else []
    for line in lines:
        line.keep = bool(located_crops) or line is not lines[-1]
    yield from lines
    if located_crops:
        yield from _build_crop_rows(context, snapshot, located_crops)


def _build_crop_rows(
    context: ReportContext, snapshot: CaseSnapshot, located_crops: Sequence[ResolvedCrop]
) -> Sequence[Block]:
    """Return rows of crop pictures at a common scale."""
    max_width_mm = (
        max(located_crop.box.width for located_crop in located_crops) / crops.PIXELS_PER_MM
    )
    max_height_mm = (
        max(located_crop.box.height for located_crop in located_crops) / crops.PIXELS_PER_MM
    )
    available_width_mm = TEXT_WIDTH_MM / min(len(located_crops), 2) - PICTURE_GAP_MM
    fitting_scales = (
        magnification
        for magnification in _MAGNIFICATIONS
        if magnification * max_width_mm <= available_width_mm
        and magnification * max_height_mm <= _MAX_ENLARGED_HEIGHT_MM
    )
    fallback_scale = min(
        1, (TEXT_WIDTH_MM - PICTURE_GAP_MM) / max_width_mm, _MAX_CROP_HEIGHT_MM / max_height_mm
    )
    scale = next(fitting_scales, fallback_scale)
    images = crop_images.render_crops(context.case, snapshot, located_crops)
    pictures = []
    for located_crop in located_crops:
        writer_name = snapshot.get_writer_display_name(located_crop.sample.writer)
        scale_text = format_scale(scale if located_crop.is_to_scale else None)
        if rotation_text := format_rotation(located_crop.page_layout.transform):
            scale_text += f"; {rotation_text}"
        caption = (
            f"{located_crop.caption}\n{writer_name}; {scale_text}"
            if writer_name
            else f"{located_crop.caption}\n{scale_text}"
        )
        width_mm = scale * located_crop.box.width / crops.PIXELS_PER_MM
        png = encode_png(images[located_crop.crop])
        pictures.append(
            Picture.fit_to_size(png, located_crop.caption, width_mm, caption=caption, framed=True)
        )
    return create_picture_rows(pictures, _MIN_CROP_WIDTH_MM)


def _resolve_chart(context: ReportContext, chart: Chart) -> tuple[Chart, CaseSnapshot, str]:
    """Return `chart` without the crops of removed documents, and its `_resolve_record_state`."""
    snapshot, change_note = _resolve_record_state(
        context, chart, (), (crop for row in chart.rows for crop in row.crops)
    )
    rows = tuple(
        replace(row, crops=_filter_existing_crops(context, row.crops)) for row in chart.rows
    )
    return replace(chart, rows=rows), snapshot, change_note


def _index_chart_titles(context: ReportContext) -> defaultdict[int, list[str]]:
    """Map an observation's id to the titles of the printed charts that show its number."""
    titles = defaultdict(list)
    is_printed = context.includes_section(ReportSection.CHARTS)
    for stored_chart in context.snapshot.get_records(Chart) if is_printed else ():
        if any(edits.marks for row in stored_chart.rows for edits in row.edits):
            chart, snapshot, _ = _resolve_chart(context, stored_chart)
            layout = build_chart_layout(context.case, snapshot, chart.rows)
            for observation_id in find_cited_observations(layout):
                titles[observation_id].append(chart.title)
    return titles


def _build_chart(context: ReportContext, stored_chart: Chart) -> Iterator[Block]:
    chart, snapshot, change_note = _resolve_chart(context, stored_chart)
    numbers = number_observations(context.snapshot)
    composer = ChartComposer(print_scale=1)
    if not (figure := composer.compose(context.case, snapshot, chart, numbers)):
        return
    yield Heading(chart.title)
    yield from [Text(change_note, "caution", keep=True)] if change_note else []
    titles = {
        number: format_numbered_title(observation, number)
        for observation, number in numbers.items()
    }
    for index, sheet in enumerate(figure.sheets):
        png = encode_png(figure.render_sheet(sheet))
        picture = Picture(png, SHEET_WIDTH_MM, sheet.height, chart.title, keep=True)
        sheet_label = f"Sheet {index + 1} of {len(figure.sheets)}. " * (len(figure.sheets) > 1)
        caption = sheet_label + figure.format_caption() * (index == 0)
        yield from (picture, Text(caption.strip(), "quiet"))
        if key := "\n".join(titles[number] for number in figure.list_numbers(sheet)):
            yield Text(key)
