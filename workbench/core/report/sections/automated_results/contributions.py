"""A table of each digit's factor of a likelihood ratio, beside its crops from both samples."""

from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np

from workbench.core.case.cache.page_images import encode_png
from workbench.core.examination import contribution_crops
from workbench.core.examination.contribution_crops import OccurrenceImage
from workbench.core.identification.contributions import Contribution, Occurrence
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import Block, Picture, Text, create_table

_MAX_CROPS_PER_CELL = 6
# Each crop is scaled to this height, and followed by this gap.
_CROP_HEIGHT_PX, _GAP_PX = 96, 16
_MAX_STRIP_SIZE_MM = 56, 8


def build_contribution_table(
    context: ReportContext, contributions: Sequence[Contribution], labels: tuple[str, str]
) -> Iterator[Block]:
    """Yield the table for a current result; `labels` name the two sources of digits."""
    if not contributions:
        return
    cells = [(row.questioned, row.known) for row in contributions]
    shown = [item for pair in cells for cell in pair for item in cell[:_MAX_CROPS_PER_CELL]]
    images = contribution_crops.render_occurrences(
        context.case, context.snapshot, shown, context.progress
    )
    rows = (
        (
            Text(row.label, "strong"),
            contribution_crops.format_factor(row),
            _build_cell(row.label, row.questioned, images),
            _build_cell(row.label, row.known, images),
        )
        for row in contributions
    )
    yield Text(f"The digits of {labels[0]} and of {labels[1]}", "strong", keep=True)
    yield create_table((0.6, 1.4, 3, 3), ("Digit", "Factor", *labels), rows, keep_together=True)
    occurrences = [item for pair in cells for cell in pair for item in cell]
    typed_count = sum(item.is_typed for item in occurrences)
    yield Text(
        f"{contribution_crops.CONTRIBUTIONS_MESSAGE} Of the {len(occurrences):,} digits, the "
        f"examiner typed {typed_count:,} and the program recognised "
        f"{len(occurrences) - typed_count:,}. They are shown at one height, not to scale.",
        "quiet",
    )


def _build_cell(
    label: str, occurrences: Sequence[Occurrence], images: Mapping[Occurrence, OccurrenceImage]
) -> list[Picture | Text]:
    shown = [images[item] for item in occurrences[:_MAX_CROPS_PER_CELL] if item in images]
    if not shown:
        return []
    tiles = []
    for image in shown:
        height, width = image.pixels.shape[:2]
        size = max(1, round(width * _CROP_HEIGHT_PX / height)), _CROP_HEIGHT_PX
        tile = cv2.resize(image.pixels, size, interpolation=cv2.INTER_CUBIC)
        tile = cv2.cvtColor(tile, cv2.COLOR_GRAY2RGB) if tile.ndim == 2 else tile
        tiles.append(np.pad(tile, ((0, 0), (0, _GAP_PX), (0, 0)), constant_values=255))
    description = f"The digit {label} at {'; '.join(image.caption for image in shown)}"
    picture = Picture.fit_to_size(encode_png(np.hstack(tiles)), description, *_MAX_STRIP_SIZE_MM)
    omitted_count = len(occurrences) - len(shown)
    return [picture, Text(f"and {omitted_count:,} more", "quiet")] if omitted_count else [picture]
