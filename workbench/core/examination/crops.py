"""Crops of writing, stored as outlines on an original so that they are always traceable."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from workbench.core.case.cache import page_cache, page_images
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination.orientation import format_rotation, restore_sheet_orientation
from workbench.core.imaging.pixel_classes import WORKING_DPI
from workbench.core.plots.marks import highlight_region
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, PageTransform, Polygon
from workbench.core.utils.text import format_list
from workbench.core.vocabulary import Kind

PIXELS_PER_MM = WORKING_DPI / 25.4
NOT_TO_SCALE_TEXT = "not to scale"
# 1 mm in working pixels, which keeps a word's faint entry and exit strokes.
CROP_MARGIN_PX = 12
# Number of page layouts cached in memory, at about 1 MB each.
PAGE_CACHE_SIZE = 120
# Crops of scans above this resolution are rendered at twice the working resolution.
_HIGH_RESOLUTION_DPI = 450
# 75 mm. Larger crops print below life size, where extra pixels are not visible.
_MAX_ZOOMED_CROP_SIZE_PX = 900


@dataclass(frozen=True)
class Crop:
    """A region of one page of an original document."""

    document: str
    page: int
    outline: Polygon
    """In original pixels."""
    letters: Polygon = ()
    """Outline of the letters to highlight, in original pixels; empty for none."""

    @staticmethod
    def from_box(document: str, page_layout: PageLayout, box: Box) -> Crop:
        """Create a crop from `box`, which is in working pixels."""
        return Crop(
            document,
            page_layout.page_index,
            convert_to_original(page_layout.transform, box.corners),
        )


@dataclass(frozen=True, eq=False)
class ResolvedCrop:
    """A crop resolved against a snapshot: its current sample, page layout and location."""

    crop: Crop
    sample: Sample
    page_layout: PageLayout
    """Layout of the whole page."""
    box: Box
    """In working pixels."""
    caption: str
    """Exhibit and location, such as "K2, line 3, word 5"."""

    @property
    def letter_outline(self) -> Array | None:
        """Outline of the highlighted letters in working pixels relative to `box`, or None."""
        if not self.crop.letters:
            return None
        return self.page_layout.transform.to_working(self.crop.letters) - self.box[:2]

    @property
    def is_to_scale(self) -> bool:
        return self.page_layout.resolution.dpi is not None

    @property
    def full_caption(self) -> str:
        return self.caption if self.is_to_scale else f"{self.caption}, {NOT_TO_SCALE_TEXT}"


def convert_to_original(transform: PageTransform, points: Polygon) -> Polygon:
    """Convert `points` from working to original pixels, rounded to four decimals."""
    return tuple((x, y) for x, y in transform.to_original(points).round(4).tolist())


@lru_cache(maxsize=PAGE_CACHE_SIZE)
def load_page_layout(case: Case, state: PageState) -> PageLayout:
    """Return the layout of the whole page, cached in memory."""
    return page_cache.load_page_layout(case, state)


@lru_cache(maxsize=PAGE_CACHE_SIZE)
def load_sheet_layout(case: Case, state: PageState) -> PageLayout:
    """Return the layout of the whole page in the sheet's own orientation, cached in memory."""
    return restore_sheet_orientation(load_page_layout(case, state), state)


def describe_rotations(snapshot: CaseSnapshot, resolved_crops: Iterable[ResolvedCrop]) -> str:
    """Return a sentence on each rotation with which `resolved_crops` are shown; "" if none."""
    labels_by_rotation: dict[str, dict[str, None]] = {}
    for resolved_crop in resolved_crops:
        if rotation_text := format_rotation(resolved_crop.page_layout.transform):
            crop = resolved_crop.crop
            page_label = format_page_label(snapshot, crop.document, crop.page)
            labels_by_rotation.setdefault(rotation_text, {})[page_label] = None
    return " ".join(
        f"Shown {rotation_text} from the scan: {format_list(labels, len(labels))}."
        for rotation_text, labels in labels_by_rotation.items()
    )


def get_group_label(snapshot: CaseSnapshot, sample: Sample) -> str:
    """Return the display name of `sample`'s writer, or else the sample's label."""
    return snapshot.get_writer_display_name(sample.writer) or snapshot.get_label(sample)


def is_same_group(sample_a: Sample, sample_b: Sample) -> bool:
    """Return True if the samples are identical or have the same known writer."""
    return sample_a.id == sample_b.id or (
        sample_a.writer is not None and sample_a.writer == sample_b.writer
    )


def find_crop_sample(snapshot: CaseSnapshot, crop: Crop) -> Sample | None:
    """Return the sample that contains the centre of `crop`, or None."""
    centre = [
        sum(coordinates) / len(coordinates) for coordinates in zip(*crop.outline, strict=True)
    ]

    def contains_centre(outline: Polygon) -> bool:
        return cv2.pointPolygonTest(np.array(outline, np.float32), centre, False) >= 0

    for sample in snapshot.get_document_samples(crop.document):
        for extent in snapshot.get_extents(sample):
            is_inside = not extent.included_outline or contains_centre(extent.included_outline)
            if (
                extent.page_index == crop.page
                and is_inside
                and not any(map(contains_centre, extent.excluded_outlines))
            ):
                return sample
    return None


def resolve_crops(case: Case, snapshot: CaseSnapshot, crops: Iterable[Crop]) -> list[ResolvedCrop]:
    """Resolve `crops` against `snapshot`, dropping those outside every sample or page.

    A signature keeps the sheet's orientation; other writing is deskewed.
    """
    resolved_crops = []
    for crop in crops:
        if sample := find_crop_sample(snapshot, crop):
            load_layout = load_sheet_layout if sample.kind == Kind.SIGNATURE else load_page_layout
            page_layout = load_layout(
                case, PageState.from_snapshot(snapshot, crop.document, crop.page)
            )
            if box := _clip_to_page(
                page_layout.transform,
                Box.from_points(page_layout.transform.to_working(crop.outline)),
            ):
                caption = format_location(snapshot, crop.document, page_layout, box)
                resolved_crops.append(ResolvedCrop(crop, sample, page_layout, box, caption))
    return resolved_crops


def _clip_to_page(transform: PageTransform, box: Box) -> Box | None:
    return box.intersect(Box(0, 0, transform.width, transform.height))


def create_crop(snapshot: CaseSnapshot, sample: Sample, page_layout: PageLayout, box: Box) -> Crop:
    """Create a crop from `box`; raise `WorkbenchError` if its centre is outside `sample`."""
    if (clipped_box := _clip_to_page(page_layout.transform, box)) is None:
        raise WorkbenchError("That is off the page. Mark some of the writing.")
    crop = Crop.from_box(sample.document, page_layout, clipped_box)
    if find_crop_sample(snapshot, crop) != sample:
        raise WorkbenchError(
            f"That is outside {snapshot.get_label(sample)}. Mark some of its writing."
        )
    return crop


def format_page_label(snapshot: CaseSnapshot, document: str, page: int) -> str:
    """Return a label such as "Q1, page 2". Charts and overlays may outlive their exhibit."""
    if not (document_record := snapshot.documents.get(document)):
        return "a removed exhibit"
    return document_record.exhibit + (f", page {page + 1}" if document_record.pages > 1 else "")


def format_location(
    snapshot: CaseSnapshot, document: str, page_layout: PageLayout, box: Box
) -> str:
    """Describe `box` by the word with the most ink in it, or else by its pixel coordinates.

    Words are numbered from the left.
    """
    overlaps = [
        (word.count_ink_in(box), line_number, word_number)
        for line_number, line in enumerate(page_layout.lines, 1)
        if line.box.intersect(box)
        for word_number, word in enumerate(line.words, 1)
        if word.box.intersect(box)
    ]
    page_label = format_page_label(snapshot, document, page_layout.page_index)
    if overlaps:
        _, line_number, word_number = max(overlaps)
        return f"{page_label}, line {line_number}, word {word_number}"
    x, y = page_layout.transform.to_original((box.x, box.y))
    return f"{page_label}, at pixel {x:.0f}, {y:.0f}"


def choose_zoom(resolved_crops: Sequence[ResolvedCrop]) -> int:
    """Return the common zoom: 2 for small crops that include a high-resolution scan, else 1."""
    is_high_resolution = any(
        (resolved_crop.page_layout.resolution.dpi or 0) > _HIGH_RESOLUTION_DPI
        for resolved_crop in resolved_crops
    )
    return 1 + (
        is_high_resolution
        and all(
            max(resolved_crop.box[2:]) <= _MAX_ZOOMED_CROP_SIZE_PX
            for resolved_crop in resolved_crops
        )
    )


def read_crop_pixels(case: Case, resolved_crop: ResolvedCrop, zoom: float = 1) -> Pixels:
    """Return the crop, resampled from the original at `zoom` times working scale."""
    scan = page_cache.load_scan(case, resolved_crop.crop.document, resolved_crop.crop.page)
    return page_images.render_region(
        scan, resolved_crop.page_layout.transform, resolved_crop.box, zoom
    )


def sort_by_page(resolved_crops: Iterable[ResolvedCrop]) -> list[ResolvedCrop]:
    """Sort crops so that each original is decoded only once."""
    return sorted(
        resolved_crops,
        key=lambda resolved_crop: (resolved_crop.crop.document, resolved_crop.crop.page),
    )


def render_ink_preview(resolved_crop: ResolvedCrop) -> Pixels:
    """Render the crop's ink mask in grey, as a fast preview that needs no decoding."""
    image = np.full((resolved_crop.box.height, resolved_crop.box.width), 255, np.uint8)
    for word in resolved_crop.page_layout.words:
        if overlap := word.box.intersect(resolved_crop.box):
            ink = word.ink[overlap.relative_to(word.box).slices]
            image[overlap.relative_to(resolved_crop.box).slices][ink] = 130
    return (
        image
        if (letter_outline := resolved_crop.letter_outline) is None
        else highlight_region(image, letter_outline)
    )
