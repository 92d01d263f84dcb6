"""Computes ink comparisons and figures from the originals."""

from functools import lru_cache

import cv2
import numpy as np

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.inks.records import INK_METHOD_VERSION, AuxiliaryImage, Figure
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.corrections.pipeline import ANALYSIS_VERSION
from workbench.core.errors import WorkbenchError
from workbench.core.features.ink_colors import InkColorMeter
from workbench.core.io import read_page
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box

INK_COMPARISON_VERSION = f"inks {INK_METHOD_VERSION}, analysis {ANALYSIS_VERSION}"
_GRID_SIZE = (4, 4)


@lru_cache(maxsize=1)
def load_meter(case: Case, state: PageState) -> InkColorMeter:
    return InkColorMeter(
        page_cache.load_scan(case, state.document_sha256, state.page_index),
        page_cache.load_page_layout(case, state),
    )


@lru_cache(maxsize=1)
def load_auxiliary_pixels(case: Case, sha256: str) -> Pixels:
    return read_page(case.open_file(sha256), 0).pixels


def clear_caches() -> None:
    load_meter.cache_clear()
    load_auxiliary_pixels.cache_clear()


def load_source_pixels(
    case: Case, document: str, page: int, image: AuxiliaryImage | None
) -> Pixels:
    """Return the pixels of `image`, or of the page's scan if it is None."""
    if image:
        return load_auxiliary_pixels(case, image.sha256)
    return page_cache.load_scan(case, document, page).pixels


def get_figure_image(snapshot: CaseSnapshot, figure: Figure) -> AuxiliaryImage | None:
    """Return the auxiliary image that `figure` shows, or None if it shows the scan."""
    if figure.image_id is None:
        return None
    for image in snapshot.get_unfiltered_records(AuxiliaryImage):
        if image.id == figure.image_id:
            return image
    raise WorkbenchError(f"The image of {figure.title} is no longer in the case.")


def render_adjusted_pixels(case: Case, snapshot: CaseSnapshot, figure: Figure) -> Pixels:
    """Apply the recipe of `figure` to its region of the original."""
    image = get_figure_image(snapshot, figure)
    pixels = load_source_pixels(case, figure.document, figure.page, image)
    if figure.box.intersect(Box(0, 0, *pixels.shape[1::-1])) != figure.box:
        raise WorkbenchError("The figure’s region is not on the image.")
    if pixels.ndim == 2 and (figure.recipe.separation or figure.recipe.stretch):
        raise WorkbenchError("The figure’s settings need a colour image.")
    return figure.recipe.render_region(pixels, figure.box)


def compute_fingerprint(pixels: Pixels) -> tuple[str, tuple[float, ...]]:
    """Return the `pixel_digest` and `block_means` of a figure's adjusted `pixels`."""
    means = cv2.resize(pixels.astype(np.float32), _GRID_SIZE, interpolation=cv2.INTER_AREA)
    return compute_sha256(pixels.tobytes()), tuple(means.astype(float).round(2).ravel().tolist())
