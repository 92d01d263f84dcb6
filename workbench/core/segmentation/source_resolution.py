"""Source resolution of handwriting in images that a PDF displays enlarged."""

from dataclasses import replace

import numpy as np

from workbench.core.imaging.pixel_classes import Resolution, ResolutionSource
from workbench.core.io.scan import Scan
from workbench.core.messages.base import Message
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.segmentation.layout import PageLayout

# Enlargement loses no detail if the image has at least this resolution at the working scale.
_MIN_SOURCE_DPI = 240
# Subsampling of ink pixels when locating the image that a word comes from.
_INK_STRIDE = 7


def attach_enlargements(
    page_layout: PageLayout, scan: Scan, resolution: Resolution
) -> tuple[PageLayout, tuple[Message, ...]]:
    """Return the layout with the enlarged images that contain its ink, and any warnings.

    `resolution` is that of the page. A low-resolution image may have been placed at any size, so
    the resolution of its handwriting is unknown unless the examiner set it.
    """
    if not scan.enlargements:
        return page_layout, ()
    ink_points = np.concatenate(
        [np.empty((0, 2)), *(word.points[::_INK_STRIDE] for word in page_layout.words)]
    )
    enlargements = scan.find_ink_enlargements(page_layout.transform.to_original(ink_points))
    page_layout = replace(page_layout, resolution=resolution, enlargements=enlargements)
    max_factor = max((enlargement.factor for enlargement in enlargements), default=0)
    if not enlargements or page_layout.page_dpi / max_factor >= _MIN_SOURCE_DPI:
        return page_layout, ()
    if resolution.source is ResolutionSource.TAG and page_layout.source_dpi < _MIN_SOURCE_DPI:
        page_layout = replace(page_layout, resolution=Resolution(ResolutionSource.UNKNOWN))
    return page_layout, (PageWarning.ENLARGED_IMAGE.create(dpi=page_layout.page_dpi / max_factor),)
