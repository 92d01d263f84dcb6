"""The correction that keeps one of two inks, by colour deconvolution."""

import cv2
import numpy as np

from workbench.core.corrections.correction_types import NoOpCorrectionError, SeparateInks
from workbench.core.corrections.ink_editing import InkEditor, MaskedRegion
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.color.deconvolution import Separation
from workbench.core.imaging.color.paper import PaperMap, dilate_mask
from workbench.core.imaging.color.registration import compute_index_homography, compute_scale
from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.ink_color import vote_by_component
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.io.scan import Scan
from workbench.core.messages.inks import InkRefusal
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, PageTransform

# An ink is present at a pixel with this fraction of its picked stroke's density.
_MIN_AMOUNT = 0.4
# Excluded marks within this distance of the dropped ink are searched for the kept one, in working
# pixels.
_OVERLAP_RADIUS_PX = 12


def separate_inks(editor: InkEditor, scan: Scan, correction: SeparateInks) -> None:
    """Exclude the dropped ink, and include the kept ink that was excluded together with it."""
    if scan.pixels.ndim == 2:
        raise WorkbenchError(InkRefusal.NO_COLOR.create().text)
    region = editor.rasterize_outline(correction.outline)
    paper = PaperMap.from_pixels(scan.pixels, compute_scale(editor.ink.transform))
    separation = Separation.from_points(scan.pixels, paper, (correction.keep, correction.drop))
    kept, dropped, residual = cv2.split(
        _unmix_region(scan, paper, separation, editor.ink.transform, region.box)
    )
    has_kept_ink = (kept > _MIN_AMOUNT) | ((kept >= dropped) & (kept > residual))
    pixel_classes = editor.ink.pixel_classes[region.box.slices]
    is_near_dropped_ink = dilate_mask(dropped > _MIN_AMOUNT, _OVERLAP_RADIUS_PX)
    ink_mask = region.mask & (pixel_classes == PixelClass.INK)
    excluded_mask = ink_mask & ~has_kept_ink & (dropped > residual)
    if separation.has_similar_inks and excluded_mask.any():
        components = ConnectedComponents.from_mask(ink_mask)
        is_dropped = components.sample_image(excluded_mask)
        excluded_mask = vote_by_component(components, is_dropped, ink_mask.shape)
    restored_mask = (
        region.mask
        & np.isin(pixel_classes, (PixelClass.MARK, PixelClass.LOW_CONFIDENCE))
        & (kept > np.maximum(_MIN_AMOUNT, residual))
        & is_near_dropped_ink
    )
    if not excluded_mask.any() and not restored_mask.any():
        raise NoOpCorrectionError("None of the handwriting in view is in the other ink.")
    if excluded_mask.any():
        editor.exclude_region(MaskedRegion(region.box, excluded_mask))
    if restored_mask.any():
        editor.restore_region(MaskedRegion(region.box, restored_mask))


def _unmix_region(
    scan: Scan, paper: PaperMap, separation: Separation, transform: PageTransform, box: Box
) -> Array:
    """Return the result of `Separation.unmix`, resampled to `box` of the working image."""
    source_box = transform.to_original_box(box).intersect(Box(0, 0, *scan.pixels.shape[1::-1]))
    if source_box is None:
        raise WorkbenchError("That is off the page.")
    # A stride bounds the memory for a scan of high resolution.
    step = max(1, int(paper.scale))
    amounts = separation.unmix(scan.pixels[source_box.slices][::step, ::step], source_box, paper)
    matrix = compute_index_homography(transform.matrix, source_box, box) @ np.diag([step, step, 1])
    return cv2.warpPerspective(amounts, matrix, (box.width, box.height))
