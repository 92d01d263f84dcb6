"""Detect the signatures on a specimen sheet or form, and make each a separate sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import cv2
import numpy as np

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.feature_cache import encode_samples
from workbench.core.case.case import Case
from workbench.core.case.checks.signature_checker import get_signature_samples
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.identification.methods.signature.centerlines import correlate_rotations
from workbench.core.identification.methods.signature.detection import InkRegion, detect_ink_regions
from workbench.core.identification.methods.signature.feature_extraction import decode_shape
from workbench.core.identification.methods.signature.method import SignatureMethod
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import casefold_name, format_count
from workbench.core.vocabulary import Kind, Role

# More regions indicate a long text, and are too many to review.
_MAX_REGION_COUNT = 200
# 1 mm in working pixels.
_MARGIN_PX = 12
# Maximum number of known signatures that each region is correlated with.
_MAX_REFERENCE_COUNT = 30
# Shape unit of writing whose length is about 16 times its letter height.
_MIN_SHAPE_UNIT = 0.25


@dataclass(frozen=True, eq=False)
class SignatureCandidate:
    """A region of writing that may be a signature."""

    resolved_crop: ResolvedCrop
    """Its outline is the ink's convex hull, which limits overlap with neighbours."""
    is_likely: bool


def find_signature_candidates(
    case: Case, snapshot: CaseSnapshot, sample: Sample, progress: ProgressCallback = ignore_progress
) -> list[SignatureCandidate]:
    """Return each separate region of `sample`'s writing, by page and then by row."""
    regions: list[tuple[PageLayout, InkRegion]] = []
    for page_layout in page_cache.load_sample_layouts(case, snapshot, sample):
        progress(0, 0)
        origin = page_layout.box.x, page_layout.box.y
        regions += [
            (page_layout, InkRegion(region.box.translate(*origin), region.ink))
            for region in detect_ink_regions(page_layout.ink)
        ]
        if len(regions) > _MAX_REGION_COUNT:
            raise WorkbenchError(
                f"{snapshot.get_label(sample)} holds over {_MAX_REGION_COUNT} pieces of writing. "
                f"Draw a "
                "region round the signature, under Segmentation."
            )
    likely_regions = (
        _select_likely_regions(case, snapshot, sample, [region for _, region in regions])
        if regions
        else []
    )
    return [
        SignatureCandidate(
            _resolve_region_crop(snapshot, sample, page_layout, region, number),
            region in likely_regions,
        )
        for number, (page_layout, region) in enumerate(regions, 1)
    ]


def _select_likely_regions(
    case: Case, snapshot: CaseSnapshot, sample: Sample, regions: list[InkRegion]
) -> list[InkRegion]:
    """Return the regions that resemble each other, or else the most signature-like one."""
    # Text lines also resemble each other globally, but are longer than any signature.
    short_regions = [region for region in regions if region.shape.unit > _MIN_SHAPE_UNIT] or regions
    repeated_regions = max(
        (
            [region for region in short_regions if region.is_repetition_of(reference)]
            for reference in short_regions
        ),
        key=len,
    )
    is_sheet = len(repeated_regions) > 2 and sample.role != Role.QUESTIONED
    if is_sheet or len(repeated_regions) == len(regions) > 1:
        median_length = np.median(
            [region.shape.path_length * region.shape.radius for region in repeated_regions]
        )
        similar_sized = (
            region
            for region in regions
            if 0.6 < region.shape.path_length * region.shape.radius / median_length < 1.6
        )
        return [
            region
            for region in similar_sized
            if any(map(region.is_repetition_of, repeated_regions))
        ]
    known_samples = [
        known_sample
        for known_sample in get_signature_samples(snapshot)
        if known_sample.role == Role.KNOWN and known_sample.id != sample.id
    ]
    references = encode_samples(
        case, snapshot, known_samples[:_MAX_REFERENCE_COUNT], SignatureMethod()
    )
    reference_harmonics = [decode_shape(reference.features).harmonics for reference in references]

    def score_region(region: InkRegion) -> float:
        if reference_harmonics:
            return max(
                correlate_rotations(region.shape.harmonics, harmonics).max()
                for harmonics in reference_harmonics
            )
        # Without references use size: signatures are larger than ordinary writing.
        return region.shape.unit * region.shape.radius * region.box.height

    return [max(short_regions, key=score_region)]


def _resolve_region_crop(
    snapshot: CaseSnapshot, sample: Sample, page_layout: PageLayout, region: InkRegion, number: int
) -> ResolvedCrop:
    hull = cv2.convexHull(cv2.findNonZero(np.ascontiguousarray(region.ink).view(np.uint8)))[:, 0]
    padded_points = hull[:, None] + _MARGIN_PX * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    corners = cv2.convexHull(padded_points.reshape(-1, 2).astype(np.int32))[:, 0] + region.box[:2]
    outline = crops.convert_to_original(page_layout.transform, tuple(map(tuple, corners.tolist())))
    page_label = crops.format_page_label(snapshot, sample.document, page_layout.page_index)
    crop = Crop(sample.document, page_layout.page_index, outline)
    return ResolvedCrop(
        crop, sample, page_layout, region.box.expand(_MARGIN_PX), f"{page_label}, piece {number}"
    )


def create_signature_samples(
    case: Case, sample: Sample, selected_crops: Sequence[Crop]
) -> list[Sample]:
    """Make each crop a signature sample with `sample`'s role, writer, date and source.

    In the same transaction, `sample` is removed if it is a region or has no ink left; otherwise it
    loses the kind "signature".
    """
    snapshot = case.get_snapshot()
    remaining_layouts = page_cache.load_sample_layouts(case, snapshot, sample)
    for crop in selected_crops:
        remaining_layouts = [
            layout.exclude_outline(crop.outline) if layout.page_index == crop.page else layout
            for layout in remaining_layouts
        ]
    used_names = {
        casefold_name(sibling.name) for sibling in snapshot.get_document_samples(sample.document)
    }
    names = (
        f"signature {number}" for number in count(1) if f"signature {number}" not in used_names
    )
    result_text = "a sample of its own" if len(selected_crops) == 1 else "samples of their own"
    message = (
        f"Made {format_count(len(selected_crops), 'signature')} of "
        f"{snapshot.get_label(sample)} {result_text}."
    )
    with case.begin_transaction(message) as transaction:
        kind = Kind.UNSTATED if sample.kind == Kind.SIGNATURE else sample.kind
        transaction.update_record(sample, kind=kind)  # Raises if `sample` was changed concurrently.
        template = replace(sample, id=0, kind=Kind.SIGNATURE, one_hand="")
        new_samples = [
            transaction.add_record(
                replace(template, page=crop.page, outline=crop.outline, name=next(names))
            )
            for crop in selected_crops
        ]
        if sample.outline or not any(layout.lines for layout in remaining_layouts):
            transaction.remove_record(sample.id)
    return new_samples
