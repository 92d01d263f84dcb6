"""Page images with the examiner's marks, and enlargements of marked regions in context."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import count, product
from string import ascii_uppercase

from workbench.core.case.cache import page_cache, page_images
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.checks.findings import FindingType
from workbench.core.case.records import Sample
from workbench.core.casework.questions import format_sample_labels
from workbench.core.examination import annotations, crop_images, crops
from workbench.core.examination.annotations import AnnotationShape
from workbench.core.examination.crops import Crop
from workbench.core.examination.orientation import format_rotation
from workbench.core.io.scan import Scan
from workbench.core.plots import marks
from workbench.core.plots.marks import Mark, MarkShape
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import (
    MAX_PICTURE_HEIGHT_MM,
    PICTURE_GAP_MM,
    TEXT_WIDTH_MM,
    Block,
    Heading,
    Picture,
    Text,
    create_picture_rows,
)
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import Box, Polygon
from workbench.core.utils.parallel import threaded_map
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind

# Limit per question: each image is rendered from its original, and more would not be read.
MAX_PAGES = 24
# Above this many questioned (or known) pages, those without a legend are printed two per row.
_MAX_LARGE_PAGES = 2
_LARGE_SIZE_MM = TEXT_WIDTH_MM, 165
FULL_PAGE_SIZE_MM = TEXT_WIDTH_MM, MAX_PICTURE_HEIGHT_MM
_SMALL_SIZE_MM = TEXT_WIDTH_MM / 2 - PICTURE_GAP_MM, 105
_SLIP_SIZE_MM = 110, 55
_AREA_SIZE_MM = TEXT_WIDTH_MM, 75
# Print resolution: 200 dpi, or 300 dpi for a small image or one that is to be read closely.
_PIXELS_PER_MM: dict[tuple[float, float], int] = {
    FULL_PAGE_SIZE_MM: 12,
    _LARGE_SIZE_MM: 8,
    _SMALL_SIZE_MM: 12,
    _AREA_SIZE_MM: 12,
}
# Margin around a page's content, and (x, y) margins around a region: about one line of text.
_MARGIN_MM, _CONTEXT_MM = 5, (8, 13)
_MAX_MAGNIFICATION = 2.5
# A region is printed separately only if that magnifies it by at least this factor.
_MIN_MAGNIFICATION_GAIN = 1.2
_FINDING_LEGENDS = {
    FindingType.COINCIDING_WORDS: "words that the program found to coincide with other writing.",
    FindingType.DUPLICATE: "words that the program also found in a known sample.",
    FindingType.REPEATED_WRITING: "words that the program also found in another image.",
    FindingType.MULTIPLE_WRITERS: "writing that the program took for another hand’s.",
    FindingType.PARTIAL_MATCH: "the only part that the program found similar to the other sample.",
}


@dataclass(eq=False)
class _PageIllustration:
    state: PageState
    is_questioned: bool
    marks: list[Mark] = field(default_factory=list)
    """Marks in pixels of the original."""
    legend: list[str] = field(default_factory=list)
    regions: list[Sample] = field(default_factory=list)
    is_annotated: bool = False
    has_observation: bool = False
    """True if the page is marked with the number of an observation."""
    is_repeated: bool = False
    """True if an earlier question printed the page, so only its regions are printed again."""


def build_page_illustrations(
    context: ReportContext,
    items: Sequence[Sample],
    comparison_samples: Sequence[Sample],
    crops_by_number: Mapping[int, Sequence[Crop]],
) -> Iterator[Block]:
    """Yield the pages of `items`, and the pages of `comparison_samples` that have marks.

    `crops_by_number` maps each observation's number to its crops.
    """
    all_pages = _collect_pages(context, items, comparison_samples, crops_by_number)
    # Above `MAX_PAGES`, pages marked by the examiner take priority.
    prioritized_pages = sorted(
        all_pages, key=lambda page: not (page.marks or page.regions or page.is_annotated)
    )
    selected_pages = [page for page in all_pages if page in prioritized_pages[:MAX_PAGES]]
    if not selected_pages:
        return
    for page in selected_pages:
        _add_marks_and_legend(context, page)
        page.is_repeated = not context.take_unprinted([page.state]) and not page.has_observation
    has_few_questioned = sum(page.is_questioned for page in all_pages) <= _MAX_LARGE_PAGES
    has_few_known = sum(not page.is_questioned for page in all_pages) <= _MAX_LARGE_PAGES
    sized_pages = [
        (page, bool(page.legend) or (has_few_questioned if page.is_questioned else has_few_known))
        for page in selected_pages
    ]
    picture_lists = list(
        threaded_map(partial(_render_page_pictures, context), sized_pages, context.progress)
    )
    yield Heading("The writing")
    notes = context.take_unprinted(
        ["Blank margins are left off. A caption states any rotation from the scan."]
    )
    notes += ["Pages shown under an earlier question are not repeated."] * any(
        page.is_repeated for page in selected_pages
    )
    notes += ["Numbers on a page refer to the observations below."] * any(crops_by_number.values())
    if omitted_count := len(all_pages) - len(selected_pages):
        notes.append(
            f"The case file has {format_count(omitted_count, 'more page')} for this question."
        )
    yield from [Text(" ".join(notes), "quiet", keep=True)] if notes else []
    small_pictures: list[Picture] = []
    for (page, is_large), (picture, *enlargements) in zip(sized_pages, picture_lists, strict=True):
        if not is_large:
            small_pictures += [] if page.is_repeated else [picture]
            continue
        yield from create_picture_rows(small_pictures, _SMALL_SIZE_MM[0])
        small_pictures, picture.keep = [], bool(page.legend)
        if not page.is_repeated:
            yield picture
            yield from [Text("\n".join(page.legend))] if page.legend else []
        yield from enlargements
    yield from create_picture_rows(small_pictures, _SMALL_SIZE_MM[0])


def _collect_pages(
    context: ReportContext,
    items: Sequence[Sample],
    comparison_samples: Sequence[Sample],
    crops_by_number: Mapping[int, Sequence[Crop]],
) -> list[_PageIllustration]:
    """Return the pages to illustrate with their observation marks, questioned pages first."""
    snapshot, item_ids = context.snapshot, {sample.id for sample in items}
    pages_by_key: dict[tuple[str, int], _PageIllustration] = {}
    for sample in (*items, *comparison_samples):
        for extent in snapshot.get_extents(sample):
            state = PageState.from_snapshot(snapshot, sample.document, extent.page_index)
            page = pages_by_key.setdefault(
                (state.document_sha256, state.page_index),
                _PageIllustration(state, sample.id in item_ids),
            )
            page.regions += [sample] if sample.outline and sample.id in item_ids else []
    for number, observation_crops in crops_by_number.items():
        for crop in observation_crops:
            if (crop.document, crop.page) in pages_by_key:
                mark = Mark(crop.outline, MarkShape.OUTLINE, marks.EXAMINER_COLOUR, str(number))
                pages_by_key[crop.document, crop.page].marks.append(mark)
                pages_by_key[crop.document, crop.page].has_observation = True
    for annotation in snapshot.get_records(annotations.Annotation):
        if (annotation.document, annotation.page) in pages_by_key:
            pages_by_key[annotation.document, annotation.page].is_annotated = True
    return [
        page
        for page in pages_by_key.values()
        if page.is_questioned
        or page.marks
        or page.is_annotated
        or _has_coinciding_words(context, page.state)
    ]


def _has_coinciding_words(context: ReportContext, state: PageState) -> bool:
    regions = context.get_flagged_regions(state.document_sha256, state.page_index)
    return any(finding_type == FindingType.COINCIDING_WORDS for _, finding_type in regions)


def _add_marks_and_legend(context: ReportContext, page: _PageIllustration) -> None:
    """Add a mark and a legend line to `page` for each region, finding and annotation."""
    snapshot, state = context.snapshot, page.state
    keys = ("".join(key) for length in count(1) for key in product(ascii_uppercase, repeat=length))

    def add_mark(mark: Mark, legend_text: str) -> None:
        page.marks.append(mark)
        page.legend.append(f"{mark.key}: {legend_text}")

    for sample in snapshot.get_document_samples(state.document_sha256):
        if sample.outline and sample.page == state.page_index:
            region_mark = Mark(sample.outline, MarkShape.OUTLINE, marks.REGION_COLOUR, next(keys))
            add_mark(
                region_mark,
                f"{format_sample_labels(snapshot, [sample])}, "
                f"{context.format_role_assignment(sample)}.",
            )
    key_by_type: dict[FindingType, str] = {}
    for outline, finding_type in context.get_flagged_regions(
        state.document_sha256, state.page_index
    ):
        # The regions of one type share a key and a legend line, as a page may have dozens.
        if key := key_by_type.get(finding_type):
            page.marks.append(Mark(outline, MarkShape.OUTLINE, marks.PROGRAM_COLOUR, key))
            continue
        key = key_by_type[finding_type] = next(keys)
        add_mark(
            Mark(outline, MarkShape.OUTLINE, marks.PROGRAM_COLOUR, key),
            _FINDING_LEGENDS.get(finding_type, "writing that a caution of the program points at."),
        )
    page_layout = crops.load_page_layout(context.case, state)
    for annotation in annotations.list_page_annotations(
        snapshot, state.document_sha256, state.page_index
    ):
        if not (caption := annotation.format_caption(page_layout)):
            page.marks.append(crop_images.convert_to_mark(annotation))
        elif annotation.shape in (AnnotationShape.RULER, AnnotationShape.PROTRACTOR):
            add_mark(
                crop_images.convert_to_mark(annotation, next(keys)),
                f"the examiner measured {caption}.",
            )
        else:
            add_mark(
                crop_images.convert_to_mark(annotation, next(keys)),
                f"the examiner notes: “{caption}”",
            )


def _render_page_pictures(
    context: ReportContext, sized_page: tuple[_PageIllustration, bool]
) -> list[Picture]:
    """Return the picture of a page, followed by the enlargements of its regions."""
    (page, is_large), snapshot = sized_page, context.snapshot
    case, state = context.case, page.state
    page_layout = _load_displayed_layout(context, state)
    name = crops.format_page_label(snapshot, state.document_sha256, state.page_index)
    writers = {
        page_sample.writer for page_sample in snapshot.get_document_samples(state.document_sha256)
    }
    if len(writers) == 1 and (writer := writers.pop()):
        name += f", known writing of {snapshot.get_writer_display_name(writer)}"
    max_size_mm = _LARGE_SIZE_MM if is_large else _SMALL_SIZE_MM
    png, scale, width_mm = _render_region(
        case, state, page_layout, None, tuple(page.marks), max_size_mm
    )
    page_pictures = [_create_captioned_picture(png, width_mm, name, scale, page_layout)]
    for sample in page.regions if is_large else ():
        box = _get_context_box(sample.outline or (), page_layout)
        if box and (
            page.is_repeated
            or _compute_print_scale(box, max_size_mm, _MAX_MAGNIFICATION)
            >= _MIN_MAGNIFICATION_GAIN * scale
        ):
            region_marks = tuple(
                Mark(mark.points, mark.shape, mark.colour)
                for mark in page.marks
                if _is_shown_with_region(mark, sample)
            )
            png, region_scale, width_mm = _render_region(
                case, state, page_layout, box, region_marks, max_size_mm
            )
            caption = (
                f"{format_sample_labels(snapshot, [sample])}, outlined among the writing around it"
            )
            page_pictures.append(
                _create_captioned_picture(png, width_mm, caption, region_scale, page_layout)
            )
    return page_pictures


def render_marked_page(
    context: ReportContext,
    state: PageState,
    page_marks: tuple[Mark, ...],
    caption: str,
    max_size_mm: tuple[float, float] = _LARGE_SIZE_MM,
) -> Picture:
    """Return a page picture with `page_marks` (in original pixels) and its scale in the caption."""
    page_layout = _load_displayed_layout(context, state)
    png, scale, width_mm = _render_region(
        context.case, state, page_layout, None, page_marks, max_size_mm
    )
    return _create_captioned_picture(png, width_mm, caption, scale, page_layout)


def render_enlarged_area(
    context: ReportContext, state: PageState, outline: Polygon, caption: str
) -> Picture:
    """Return a picture of `outline` (in original pixels), outlined among its surroundings."""
    page_layout = _load_displayed_layout(context, state)
    mark = Mark(outline, MarkShape.OUTLINE, marks.EXAMINER_COLOUR)
    box = _get_context_box(outline, page_layout)
    png, scale, width_mm = _render_region(
        context.case, state, page_layout, box, (mark,), _AREA_SIZE_MM
    )
    return _create_captioned_picture(png, width_mm, caption, scale, page_layout)


def _load_displayed_layout(context: ReportContext, state: PageState) -> PageLayout:
    """Return the page's layout, which keeps the sheet's orientation if it has a signature."""
    samples = context.snapshot.get_document_samples(state.document_sha256)
    if any(sample.kind == Kind.SIGNATURE for sample in samples):
        return crops.load_sheet_layout(context.case, state)
    return crops.load_page_layout(context.case, state)


def _is_shown_with_region(mark: Mark, region: Sample) -> bool:
    return mark.points == region.outline or mark.shape == MarkShape.ARROW


def _get_context_box(outline: Polygon, page_layout: PageLayout) -> Box | None:
    transform = page_layout.transform
    box = Box.from_points(transform.to_working(outline))
    margin_x, margin_y = (round(margin_mm * crops.PIXELS_PER_MM) for margin_mm in _CONTEXT_MM)
    expanded_box = Box(
        box.x - margin_x, box.y - margin_y, box.width + 2 * margin_x, box.height + 2 * margin_y
    )
    return expanded_box.intersect(Box(0, 0, transform.width, transform.height))


def _create_captioned_picture(
    png: bytes, width_mm: float, name: str, scale: float, page_layout: PageLayout
) -> Picture:
    scale_text = format_scale(scale if page_layout.resolution.dpi else None)
    parts = name, scale_text, format_rotation(page_layout.transform)
    caption = f"{'; '.join(filter(None, parts))}."
    return Picture.fit_to_size(png, name, width_mm, caption=caption, framed=True)


def format_scale(scale: float | None) -> str:
    """Format `scale`, the ratio of printed to physical size, which is None if unknown."""
    if scale is None:
        return crops.NOT_TO_SCALE_TEXT
    if abs(scale - 1) < 0.005:
        return "life size"
    return f"{scale:.0%} of life size" if scale < 1 else f"enlarged {round(scale, 1):g} times"


def _compute_print_scale(box: Box, max_size_mm: tuple[float, float], max_scale: float) -> float:
    """Return the scale, at most `max_scale`, at which working-image `box` fits `max_size_mm`."""
    fitting_scale = (
        min(max_size_mm[0] / box.width, max_size_mm[1] / box.height) * crops.PIXELS_PER_MM
    )
    # Round a magnification down to one decimal, so that the caption states it exactly.
    return min(max_scale, int(fitting_scale * 10) / 10 if fitting_scale > 1 else fitting_scale)


# Cached so that the live preview does not render the same pages after every edit.
@lru_cache(maxsize=MAX_PAGES)
def _render_region(
    case: Case,
    state: PageState,
    page_layout: PageLayout,
    box: Box | None,
    page_marks: tuple[Mark, ...],
    max_size_mm: tuple[float, float],
) -> tuple[bytes, float, float]:
    """Return (PNG, print scale, width in mm) of `box`, or of the page's content if it is None."""
    scan = page_cache.load_scan(case, state.document_sha256, state.page_index)
    transform = page_layout.transform
    max_scale = _MAX_MAGNIFICATION
    if box is None:
        box = _compute_content_box(scan, page_layout, page_marks)
        # Enlarge a slip or a single signature; without limit if the resolution is unknown.
        max_scale = max(
            1,
            _compute_print_scale(
                box, _SLIP_SIZE_MM, max_scale if page_layout.resolution.dpi else math.inf
            ),
        )
    scale = _compute_print_scale(box, max_size_mm, max_scale)
    zoom = scale * _PIXELS_PER_MM[max_size_mm] / crops.PIXELS_PER_MM
    pixels = page_images.render_region(scan, transform, box, zoom)
    if page_marks:
        pixels = marks.draw_marks(
            pixels,
            [mark.map_to_crop(transform, box, zoom) for mark in page_marks],
            _PIXELS_PER_MM[max_size_mm],
        )
    return page_images.encode_png(pixels), scale, scale * box.width / crops.PIXELS_PER_MM


def _compute_content_box(scan: Scan, page_layout: PageLayout, page_marks: Sequence[Mark]) -> Box:
    """Return the working-image box that contains the page's content and all `page_marks`."""
    transform = page_layout.transform
    page_box = Box(0, 0, transform.width, transform.height)
    thumbnail = page_images.render_page(scan, transform, 500)
    boxes = [Box.from_points(transform.to_working(mark.points)) for mark in page_marks]
    boxes += [page_layout.box] if page_layout.lines else []
    if thumbnail_box := marks.find_content_box(thumbnail):
        boxes.append(
            Box(
                *(
                    round(coordinate * transform.width / thumbnail.shape[1])
                    for coordinate in thumbnail_box
                )
            )
        )
    margin = round(_MARGIN_MM * crops.PIXELS_PER_MM)
    return (Box.union(boxes).expand(margin).intersect(page_box) if boxes else None) or page_box
