"""Replay of the corrections that set a page's orientation and resolution."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from workbench.core.corrections import correction_types
from workbench.core.corrections.correction_types import Correction, StaleCorrection
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.preprocessing import (
    PreprocessedPage,
    PreprocessingSettings,
    compute_pixel_aspect,
    preprocess_page,
)
from workbench.core.io.scan import Scan
from workbench.core.messages.base import Message
from workbench.core.messages.page_warnings import PageWarning

GEOMETRY_CORRECTION_TYPES = (
    correction_types.Rotate,
    correction_types.Straighten,
    correction_types.SetResolution,
    correction_types.MarkLength,
)
# Over a whole page, this rotation displaces a line by less than 1 mm.
_ROTATION_TOLERANCE_DEG = 0.2
_LEGACY_ROTATION_REASON = (
    "it was measured from the way an earlier release had turned the page, and the page is now "
    "plainly upright without it"
)


@dataclass(frozen=True, eq=False)
class PageGeometry:
    """A preprocessed page after its orientation and resolution corrections."""

    preprocessed: PreprocessedPage
    """Cached so that a threshold change does not repeat the preprocessing."""
    settings: PreprocessingSettings
    """The settings that produced `preprocessed`."""
    stale_corrections: tuple[StaleCorrection, ...] = ()
    warnings: tuple[Message, ...] = ()


def replay_geometry(scan: Scan, corrections: Sequence[Correction]) -> PageGeometry:
    """Preprocess `scan` in the examiner's orientation, overriding the automatic one."""
    corrections_by_index = {
        index: correction
        for index, correction in enumerate(corrections)
        if isinstance(correction, GEOMETRY_CORRECTION_TYPES)
    }
    stale_corrections: list[StaleCorrection] = []
    while corrections_by_index:
        with suppress(WorkbenchError):
            geometry = _restore_orientation(scan, corrections_by_index)
            return replace(
                geometry, stale_corrections=(*geometry.stale_corrections, *stale_corrections)
            )
        stale_corrections.insert(
            0,
            StaleCorrection(
                *corrections_by_index.popitem(), "it does not fit the page as it is now read"
            ),
        )
    return PageGeometry(
        preprocess_page(scan, PreprocessingSettings()),
        PreprocessingSettings(),
        tuple(stale_corrections),
    )


def update_geometry(
    scan: Scan,
    previous: PageGeometry,
    earlier_corrections: Sequence[Correction],
    correction: Correction,
) -> tuple[PageGeometry, Correction]:
    """Return the geometry after one more `correction`, and the correction to be stored."""
    settings = _accumulate_settings(scan, [correction], previous.settings)
    if settings == previous.settings:
        raise WorkbenchError("The page is like that already.")
    preprocessed = preprocess_page(scan, settings)
    if isinstance(correction, correction_types.OrientationCorrection):
        correction = replace(correction, turn=round(_compute_rotation_degrees(preprocessed), 3))
    if previous.warnings or settings != _accumulate_settings(
        scan, [*earlier_corrections, correction]
    ):
        # The earlier corrections were not purely additive, so only a full replay matches reopening.
        return replay_geometry(scan, [*earlier_corrections, correction]), correction
    return PageGeometry(preprocessed, settings), correction


def _restore_orientation(
    scan: Scan, corrections_by_index: Mapping[int, Correction]
) -> PageGeometry:
    settings = _accumulate_settings(scan, list(corrections_by_index.values()))
    preprocessed = preprocess_page(scan, settings)
    orientation_corrections = {
        index: correction
        for index, correction in corrections_by_index.items()
        if isinstance(correction, correction_types.OrientationCorrection)
    }
    target_degrees = (
        next(reversed(orientation_corrections.values())).turn if orientation_corrections else None
    )
    if target_degrees is not None:
        residual_degrees = (
            target_degrees - _compute_rotation_degrees(preprocessed) + 180
        ) % 360 - 180
        if abs(residual_degrees) > _ROTATION_TOLERANCE_DEG:
            settings = replace(
                settings, degrees=round(settings.degrees + residual_degrees, 2) % 360
            )
            preprocessed = preprocess_page(scan, settings)
        return PageGeometry(preprocessed, settings)
    # Release 0.1.0 stored only the rotation relative to its automatic orientation. A quarter turn
    # nearly always fixed an orientation error, which a confident detection does not repeat.
    quarter_turns = round(settings.degrees / 90) % 4
    if not quarter_turns:
        return PageGeometry(preprocessed, settings)
    if not preprocessed.is_orientation_confident:
        warning = PageWarning.LEGACY_ROTATION.create()
        return PageGeometry(preprocessed, settings, warnings=(warning,))
    settings = replace(settings, degrees=(settings.degrees - 90 * quarter_turns) % 360)
    rotations = (
        (index, correction)
        for index, correction in orientation_corrections.items()
        if isinstance(correction, correction_types.Rotate)
    )
    stale_corrections = tuple(
        StaleCorrection(index, correction, _LEGACY_ROTATION_REASON)
        for index, correction in rotations
        if abs(correction.degrees) >= 45
    )
    return PageGeometry(preprocess_page(scan, settings), settings, stale_corrections)


def _accumulate_settings(
    scan: Scan, corrections: Sequence[Correction], settings: PreprocessingSettings | None = None
) -> PreprocessingSettings:
    settings = settings or PreprocessingSettings()
    for correction in corrections:
        match correction:
            case correction_types.Rotate(degrees):
                settings = replace(settings, degrees=(settings.degrees + degrees) % 360)
            case correction_types.Straighten(corners):
                # The corners determine the skew, so only quarter turns still apply.
                settings = PreprocessingSettings(
                    corners, round(settings.degrees / 90) % 4 * 90, settings.dpi
                )
            case correction_types.SetResolution(dpi):
                settings = replace(settings, dpi=dpi)
            case correction_types.MarkLength((x, y), (end_x, end_y), millimetres):
                length_px = math.hypot(end_x - x, (end_y - y) * compute_pixel_aspect(scan))
                settings = replace(settings, dpi=25.4 * length_px / max(millimetres, 1e-9))
    return settings


def _compute_rotation_degrees(preprocessed: PreprocessedPage) -> float:
    """Return the clockwise rotation of the original at the centre of the working image."""
    transform = preprocessed.transform
    x, y = transform.width / 2, transform.height / 2
    start, end = transform.to_original([(x, y), (x + 1, y)])
    dx, dy = end - start
    return math.degrees(math.atan2(-dy, dx)) % 360
