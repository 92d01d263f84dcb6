"""Signature comparisons with their measurements, and overlay figures."""

__lazy_modules__ = ["workbench.core.plots.figure_factory"]

from collections.abc import Iterator, Sequence
from functools import partial

import cv2

from workbench.core.case.cache.page_images import encode_png
from workbench.core.case.records import Sample
from workbench.core.casework import questions
from workbench.core.casework.questions import Question
from workbench.core.examination import crop_images, crops, overlays, signature_comparison
from workbench.core.examination.overlays import Overlay
from workbench.core.examination.signature_comparison import SignatureComparison, SignatureSpecimen
from workbench.core.plots import signatures as plots
from workbench.core.plots.figure_factory import render_figure
from workbench.core.plots.marks import EXAMINER_COLOUR
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import (
    PICTURE_GAP_MM,
    TEXT_WIDTH_MM,
    Block,
    Heading,
    Picture,
    Text,
    create_picture_rows,
    create_table,
)
from workbench.core.report.sections.illustrations import format_scale
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind

# Limit per question: each comparison takes at least a page.
_MAX_COMPARISONS = 12
_COLUMN_WIDTH_MM = TEXT_WIDTH_MM / 2 - PICTURE_GAP_MM
# A print resolution of 300 dpi.
_PIXELS_PER_MM, _BORDER_WIDTH_PX = 12, 8
_MAX_MAGNIFICATION, _MAX_HEIGHT_MM = 2, 80
_PLOT_SIZE_INCHES, _PLOT_WIDTH_MM = (5.2, 3.1), 120


def build_signature_comparisons(context: ReportContext, question: Question) -> Iterator[Block]:
    """Yield each signature of `question` beside the known signatures of each relevant writer."""
    snapshot = context.snapshot
    all_signers = set(signature_comparison.list_signers(snapshot))
    signers = [
        writer for writer in questions.list_writers(snapshot, question) if writer in all_signers
    ]
    items = [
        sample
        for sample in questions.list_items(snapshot, question)
        if sample.kind == Kind.SIGNATURE
    ]
    pairs = context.take_unprinted(
        (item, writer)
        for item in items
        for writer in signers
        if len(signers) == 1 or writer in context.get_highlighted_writers(item)
    )
    for item, writer in [] if context.options.is_short else pairs[:_MAX_COMPARISONS]:
        comparison = signature_comparison.compare_signatures(
            context.case, snapshot, item, writer, context.progress
        )
        if comparison and (blocks := list(_build_comparison(context, item, writer, comparison))):
            name = snapshot.get_writer_display_name(writer)
            yield Heading(f"{snapshot.get_label(item)} amid the known signatures of {name}")
            yield from blocks
    if not context.options.is_short and (omitted_count := len(pairs[_MAX_COMPARISONS:])):
        yield Text(
            f"The case file has {format_count(omitted_count, 'more such comparison')}.", "quiet"
        )


def _build_comparison(
    context: ReportContext, item: Sample, writer: str, comparison: SignatureComparison
) -> Iterator[Block]:
    if context.includes_section(ReportSection.PICTURES):
        yield from _build_signature_grid(context, comparison)
    has_current_result = any(not result.stale_reason for result in context.get_latest_results(item))
    if (
        context.includes_section(ReportSection.RESULTS)
        and has_current_result
        and comparison.variation
    ):
        yield from _build_variation_figures(context, comparison, comparison.variation)
    headings, *rows = comparison.build_measurement_table()
    if context.includes_section(ReportSection.FEATURES) and rows:
        yield from (
            Text(note, "quiet", keep=True)
            for note in context.take_unprinted([signature_comparison.MEASUREMENTS_MESSAGE])
        )
        yield create_table((1.4, 1, 1.4, 1), headings, rows, keep_together=True)


def _build_signature_grid(
    context: ReportContext, comparison: SignatureComparison
) -> Iterator[Block]:
    specimens = comparison.sorted_specimens
    max_width = max(
        specimen.resolved_crop.box.width * comparison.get_magnification(specimen)
        for specimen in specimens
    )
    scale = min(1, int(100 * _COLUMN_WIDTH_MM * crops.PIXELS_PER_MM / max_width) / 100)
    scale_text = (
        f"at one scale, {format_scale(scale)}" if comparison.is_to_scale else "brought to one size"
    )
    has_dates = any(specimen.resolved_crop.sample.written for specimen in comparison.known)
    rotation_text = crops.describe_rotations(
        context.snapshot, (specimen.resolved_crop for specimen in specimens)
    )
    order_suffix = ", in the order of their dates" * has_dates
    yield Text(
        f"The signatures are {scale_text}{order_suffix}. The questioned one is framed. "
        + (rotation_text or "Each lies as it does on its scan."),
        "quiet",
        keep=True,
    )

    def render_specimen(specimen: SignatureSpecimen) -> Picture:
        context.progress(0, 0)
        mm_per_pixel = scale * comparison.get_magnification(specimen) / crops.PIXELS_PER_MM
        image = crop_images.render_crop(
            context.case, context.snapshot, specimen.resolved_crop, mm_per_pixel * _PIXELS_PER_MM
        )
        width_mm = mm_per_pixel * specimen.resolved_crop.box.width
        if not specimen.number:
            cv2.rectangle(
                image,
                (0, 0),
                (image.shape[1] - 1, len(image) - 1),
                EXAMINER_COLOUR,
                _BORDER_WIDTH_PX,
            )
        return Picture.fit_to_size(
            encode_png(image), specimen.label, width_mm, caption=specimen.label
        )

    yield from create_picture_rows(
        list(map(render_specimen, specimens)),
        _compute_column_width(scale * max_width / crops.PIXELS_PER_MM),
    )


def _compute_column_width(max_width_mm: float) -> float:
    """Return the width in mm of up to three equal columns that each fit `max_width_mm`."""
    column_count = min(3, int(TEXT_WIDTH_MM / (max_width_mm + PICTURE_GAP_MM)))
    return TEXT_WIDTH_MM / max(column_count, 1) - PICTURE_GAP_MM


def _build_variation_figures(
    context: ReportContext, comparison: SignatureComparison, variation: plots.SignatureVariation
) -> Iterator[Block]:
    crop = comparison.questioned.resolved_crop
    scale = _compute_print_scale(
        crop.box.width / crops.PIXELS_PER_MM, crop.box.height / crops.PIXELS_PER_MM
    )
    zoom = scale * _PIXELS_PER_MM / crops.PIXELS_PER_MM
    image = signature_comparison.highlight_unexplained(
        comparison, crops.read_crop_pixels(context.case, crop, zoom), zoom
    )
    highlight_note = (
        signature_comparison.UNEXPLAINED_STROKES_MESSAGE
        if len(comparison.find_unexplained_pixels())
        else signature_comparison.ALL_EXPLAINED_MESSAGE
    )
    caption = (
        f"{crop.caption}; {format_scale(scale if crop.is_to_scale else None)}. {highlight_note}"
    )
    width_mm = scale * crop.box.width / crops.PIXELS_PER_MM
    yield Picture.fit_to_size(
        encode_png(image), crop.caption, width_mm, caption=caption, framed=True
    )
    png = render_figure(partial(plots.draw_variation, variation), _PLOT_SIZE_INCHES, ".png")
    name = f"{crop.caption} among the known signatures’ own variation"
    yield Picture.fit_to_size(
        png, name, _PLOT_WIDTH_MM, caption=f"{name}. {plots.VARIATION_CAPTION}"
    )


def _compute_print_scale(width_mm: float, height_mm: float) -> float:
    """Return the scale at which an image fits the page, floored to one decimal if above 1."""
    fitting_scale = min(_MAX_MAGNIFICATION, TEXT_WIDTH_MM / width_mm, _MAX_HEIGHT_MM / height_mm)
    return int(fitting_scale * 10) / 10 if fitting_scale > 1 else fitting_scale


def build_overlay_figures(
    context: ReportContext, items: Sequence[Sample] | None
) -> Iterator[Block]:
    """Yield the unprinted overlays that involve `items`, or all of them if `items` is None."""
    snapshot = context.snapshot
    item_ids = set(snapshot.samples) if items is None else {sample.id for sample in items}
    matching_overlays = (
        overlay
        for overlay in snapshot.get_records(Overlay)
        if overlays.get_overlay_sample_ids(snapshot, overlay) & item_ids
    )
    new_overlays = (
        context.take_unprinted(matching_overlays)
        if context.includes_section(ReportSection.CHARTS)
        else []
    )
    if new_overlays:
        yield Heading("Overlays" if new_overlays[1:] else "Overlay")
    for overlay in new_overlays:
        context.progress(0, 0)
        overlay_image = overlays.render_overlay(context.case, snapshot, overlay)
        height, width = (
            length / overlay_image.pixels_per_mm for length in overlay_image.pixels.shape[:2]
        )
        scale = _compute_print_scale(width, height)
        caption = (
            f"{overlay_image.caption} Size: "
            f"{format_scale(scale if overlay_image.is_to_scale else None)}."
        )
        caption = f"{caption} {context.format_reviewer_note(overlay)}".strip()
        yield Picture.fit_to_size(
            encode_png(overlay_image.pixels),
            "An overlay",
            scale * width,
            caption=caption,
            framed=True,
        )


def build_omitted_overlay_notes(context: ReportContext) -> Iterator[Block]:
    """Yield a note for each stored overlay of which one sample has been removed."""
    for overlay in (
        context.snapshot.get_records(Overlay)
        if context.includes_section(ReportSection.CHARTS)
        else ()
    ):
        if not overlays.get_overlay_sample_ids(context.snapshot, overlay):
            pair_label = overlays.format_overlay_label(
                context.get_snapshot_at_last_change(overlay), overlay
            )
            yield Text(f"The overlay of {pair_label} is not shown, as one sample has been removed.")
