"""Signature features: the shape, and the measurements that determine LR eligibility."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from workbench.core.embedding.samples import SampleFeatures
from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.detection import (
    MIN_REPEAT_SIMILARITY,
    MIN_STRICT_REPEAT_SIMILARITY,
    InkRegion,
    detect_ink_regions,
)
from workbench.core.imaging.pixel_classes import WORKING_DPI
from workbench.core.segmentation.layout import PageLayout

# A region below this fraction of the largest region's ink area is ignored.
_MIN_REGION_AREA_FRACTION = 0.3
# Two names, an initial and a flourish are rarely all separate, so this many regions indicate
# several signatures.
_MULTIPLE_SIGNATURE_REGION_COUNT = 4


def extract_signature_features(page_layouts: Sequence[PageLayout]) -> SampleFeatures:
    """Extract features from the page with the most ink; each row is (x, y, contour index)."""
    page = max(page_layouts, key=lambda page_layout: sum(word.area for word in page_layout.words))
    ink = page.ink
    shape = SignatureShape.from_ink(ink, complex(page.box.x, page.box.y))
    unit_px = shape.unit * shape.radius
    regions, areas = detect_ink_regions(ink), [word.area for word in page.words]
    scalars = {
        "x": shape.centre.real,
        "y": shape.centre.imag,
        "radius": shape.radius,
        "to_scale": page.resolution.dpi is not None,
        "page": page.page_index,
        "detail": unit_px * min(1, page.source_dpi / WORKING_DPI),
        "pen": np.count_nonzero(ink) / (shape.path_length * shape.radius) / unit_px,
        "confidence": np.average([word.confidence for word in page.words], weights=areas),
        "clutter": np.average([word.clutter for word in page.words], weights=areas),
        "several": len(page_layouts) > 1 or _has_multiple_signatures(regions),
    }
    rows = np.column_stack([shape.points.real, shape.points.imag, shape.contour_indices])
    return SampleFeatures(
        rows.astype(np.float32), scalars={name: float(value) for name, value in scalars.items()}
    )


def decode_shape(features: SampleFeatures) -> SignatureShape:
    """Reconstruct the shape stored in `features`, with coordinates in working pixels."""
    scalars = features.scalars
    return _decode_shape_cached(
        features.vectors.tobytes(), complex(scalars["x"], scalars["y"]), scalars["radius"]
    )


# Equal features return the same object, so its cached properties persist between runs.
@lru_cache(maxsize=256)
def _decode_shape_cached(data: bytes, centre: complex, radius: float) -> SignatureShape:
    rows = np.frombuffer(data, np.float32).reshape(-1, 3)
    return SignatureShape(
        rows[:, :2].copy().view(np.complex64).ravel(), rows[:, 2].astype(int), centre, radius
    )


def _has_multiple_signatures(regions: Sequence[InkRegion]) -> bool:
    """Return True if there are too many `regions` for one signature, or two that match."""
    max_area = max(np.count_nonzero(region.ink) for region in regions)
    large_regions = [
        region
        for region in regions
        if np.count_nonzero(region.ink) >= _MIN_REGION_AREA_FRACTION * max_area
    ]
    if len(large_regions) >= _MULTIPLE_SIGNATURE_REGION_COUNT or len(large_regions) < 2:
        return len(large_regions) > 1
    min_similarity = MIN_REPEAT_SIMILARITY if large_regions[2:] else MIN_STRICT_REPEAT_SIMILARITY
    return any(
        region_a.compute_similarity(region_b) > min_similarity
        for region_a, region_b in combinations(large_regions, 2)
    )
