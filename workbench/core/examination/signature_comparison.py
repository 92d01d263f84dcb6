"""Compare a questioned signature with one writer's known ones, for the GUI and the report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import cv2
import numpy as np

from workbench.core.case.cache.feature_cache import encode_samples
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.checks.signature_checker import get_signature_samples
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.embedding.samples import EncodedSample
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.examination.orientation import compute_rotation
from workbench.core.identification.methods.signature import eligibility
from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.feature_extraction import decode_shape
from workbench.core.identification.methods.signature.matching import SignatureMatch
from workbench.core.identification.methods.signature.measurement import (
    SignatureMeasurements,
    measure_signature,
)
from workbench.core.identification.methods.signature.method import SignatureMethod
from workbench.core.plots.signatures import SignaturePoint, SignatureVariation, highlight_points
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.dates import parse_earliest_date
from workbench.core.utils.geometry import Box, PageTransform
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import natural_sort_key
from workbench.core.vocabulary import Kind, Role

# 2.5 mm in working pixels.
_MARGIN_PX = 30
# Shape radius of a signature about 70 mm wide, in working pixels.
_TYPICAL_RADIUS_PX = 240
# Gaussian sigma in shape units for averaging probe similarities; single probes are noisy.
_SMOOTHING_SIGMA = 0.15
# A stroke is unexplained if its similarity is below this percentile of the known signatures'.
_UNEXPLAINED_PERCENTILE = 2
UNEXPLAINED_STROKES_MESSAGE = (
    f"The yellow parts match the known signatures worse than {100 - _UNEXPLAINED_PERCENTILE}% of "
    f"the known "
    "signatures’ own parts do. A genuine signature has a few too."
)
ALL_EXPLAINED_MESSAGE = (
    "Every part of it matches the known signatures as well as their own parts do."
)
MEASUREMENTS_MESSAGE = (
    "Of the measurements in the table, only size enters the ratio, and it counts little. Slant is "
    "0° when upright on the baseline, and positive to the right. The baseline’s rise is against "
    "the sheet’s edge. Roughness "
    "is how much the bend of a stroke changes in about a millimetre; a fax or a poor copy adds to "
    "it. With few known signatures, a genuine one often lies outside their range in something."
)


@dataclass(frozen=True, eq=False)
class SignatureSpecimen:
    """One signature of a `SignatureComparison`."""

    resolved_crop: ResolvedCrop
    number: int
    """1-based index among the known signatures; 0 for the questioned one."""
    shape: SignatureShape
    shape_transform: PageTransform
    """From the original to the deskewed image, whose pixels `shape` and `match` use."""
    measurements: SignatureMeasurements | None = None
    match: SignatureMatch | None = None
    """Match against the known signatures, excluding itself; None if it was not matched."""
    remark: str = ""

    @property
    def label(self) -> str:
        """Its number, exhibit, date and remark."""
        name = (
            f"{self.number}. {self.resolved_crop.caption}"
            if self.number
            else self.resolved_crop.caption
        )
        remark = self.remark or ("" if self.number else "questioned")
        return " · ".join(filter(None, (name, self.resolved_crop.sample.written, remark)))


@dataclass(frozen=True, eq=False)
class SignatureComparison:
    """A questioned signature and one writer's known signatures, with their matches."""

    questioned: SignatureSpecimen
    known: Sequence[SignatureSpecimen]
    """Sorted by date, with undated signatures last."""
    unit: float = 1

    @property
    def sorted_specimens(self) -> list[SignatureSpecimen]:
        """All signatures, with the questioned one inserted by date, or else in the middle."""
        questioned_date, dates = (
            _get_written_date(self.questioned.resolved_crop.sample),
            [_get_written_date(specimen.resolved_crop.sample) for specimen in self.known],
        )
        is_dated = questioned_date < date.max and min(dates, default=date.max) < date.max
        index = (
            sum(known_date <= questioned_date for known_date in dates)
            if is_dated
            else len(dates) // 2
        )
        return [*self.known[:index], self.questioned, *self.known[index:]]

    @property
    def is_to_scale(self) -> bool:
        return all(specimen.resolved_crop.is_to_scale for specimen in self.sorted_specimens)

    def get_magnification(self, specimen: SignatureSpecimen) -> float:
        """Return 1 (life size), or a factor that equalizes sizes if any resolution is unknown."""
        return 1 if self.is_to_scale else _TYPICAL_RADIUS_PX / specimen.shape.radius

    @cached_property
    def variation(self) -> SignatureVariation | None:
        """Each signature's dissimilarity and distortion; None if the questioned one is
        unmatched.
        """
        points = [
            SignaturePoint(
                str(specimen.number or ""),
                np.exp(specimen.match.dissimilarity),
                np.exp(specimen.match.log_distortion),
                bool(specimen.remark),
            )
            for specimen in (self.questioned, *self.known)
            if specimen.match
        ]
        return SignatureVariation(points[0], tuple(points[1:])) if self.questioned.match else None

    def find_unexplained_pixels(self) -> Array:
        """Return the poorly matched ink pixels, as complex numbers in working pixels."""
        if not self.questioned.match:
            return np.zeros(0, complex)
        known_similarities = [
            self._smooth_similarity(specimen, specimen.match.probe_points)
            for specimen in self.known
            if specimen.match
        ]
        points = self.questioned.shape.pixel_points
        return points[
            self._smooth_similarity(self.questioned, points)
            < np.percentile(known_similarities, _UNEXPLAINED_PERCENTILE)
        ]

    def _smooth_similarity(self, specimen: SignatureSpecimen, points: Array) -> Array:
        """Return the Gaussian-weighted mean of the probe similarities at each of `points`."""
        assert specimen.match
        sigma = _SMOOTHING_SIGMA * self.unit * specimen.shape.radius
        weights = np.exp(
            -(np.abs(points[:, None] - specimen.match.probe_points) ** 2) / (2 * sigma**2)
        )
        return weights @ specimen.match.best_cosines / (weights.sum(axis=1) + 1e-30)

    def build_measurement_table(self) -> list[tuple[str, ...]]:
        """Tabulate the questioned signature against the known range, with a header row."""
        questioned_values, known_values = (
            self.questioned.measurements,
            [specimen.measurements for specimen in self.known if specimen.measurements],
        )
        rows: list[tuple[str, ...]] = [("Measure", "Questioned", "Known range", "It lies")]
        for name, unit, decimals, get_value in (
            _iter_measures(is_to_scale=self.is_to_scale)
            if questioned_values and known_values
            else ()
        ):
            assert questioned_values
            low, high, questioned_value = (
                round(value, decimals)
                for value in (
                    min(map(get_value, known_values)),
                    max(map(get_value, known_values)),
                    get_value(questioned_values),
                )
            )
            position = (
                "below"
                if questioned_value < low
                else "above"
                if questioned_value > high
                else "within"
            )
            formatted = (f"{value:z.{decimals}f}" for value in (questioned_value, low, high))
            rows.append((name, next(formatted) + unit, " to ".join(formatted) + unit, position))
        return rows


def _iter_measures(
    *, is_to_scale: bool
) -> Iterator[tuple[str, str, int, Callable[[SignatureMeasurements], float]]]:
    """Yield (name, unit, decimal places, getter) for each measure."""
    if is_to_scale:
        yield "Width", " mm", 0, lambda measurements: measurements.width / crops.PIXELS_PER_MM
        yield "Height", " mm", 0, lambda measurements: measurements.height / crops.PIXELS_PER_MM
    yield "Width to height", "", 1, lambda measurements: measurements.aspect_ratio
    yield "Slant", "°", 0, lambda measurements: measurements.slant
    yield "Baseline’s rise", "°", 0, lambda measurements: measurements.baseline_angle
    yield "Roughness", "°", 1, lambda measurements: measurements.roughness


def list_questioned_signatures(snapshot: CaseSnapshot) -> list[Sample]:
    """Return the questioned signature samples in exhibit order."""
    return [
        sample
        for sample in snapshot.get_sorted_samples(Role.QUESTIONED)
        if sample.kind == Kind.SIGNATURE
    ]


def list_signers(snapshot: CaseSnapshot) -> list[str]:
    """Return the writers who have known signatures."""
    writer_items = snapshot.writers.items()
    return [
        name
        for name, samples in writer_items
        if any(sample.kind == Kind.SIGNATURE for sample in samples)
    ]


def compare_signatures(
    case: Case,
    snapshot: CaseSnapshot,
    sample: Sample,
    writer: str | None,
    progress: ProgressCallback = ignore_progress,
) -> SignatureComparison | None:
    """Compare `sample` with `writer`'s known signatures; None if it has no handwriting."""
    method = SignatureMethod()
    samples = [
        sample,
        *(
            known_sample
            for known_sample in get_signature_samples(snapshot)
            if writer and known_sample.writer == writer
        ),
    ]
    encoded_samples = encode_samples(case, snapshot, samples, method, progress)
    if not encoded_samples or encoded_samples[0].sample_id != sample.id:
        return None
    questioned, *known = encoded_samples
    signer = method.create_signer_model(known) if known else None
    matches = (
        {
            known_sample: self_comparison.match
            for known_sample, self_comparison in zip(
                signer.samples, signer.leave_one_out_scores, strict=False
            )
        }
        if signer
        else {}
    )
    remarks = {encoded: "not used" for encoded in known if signer and encoded not in signer.samples}
    if signer and signer.has_enough_samples and not eligibility.get_quality_reason(questioned):
        matches[questioned] = signer.score_signature(questioned.features).match
        remarks |= dict.fromkeys(signer.outliers, "unlike the others")

    def build_specimen(encoded: EncodedSample, number: int) -> SignatureSpecimen:
        shape, specimen_sample = decode_shape(encoded.features), snapshot.samples[encoded.sample_id]
        state = PageState.from_snapshot(
            snapshot, specimen_sample.document, int(encoded.features.scalars["page"])
        )
        shape_transform = crops.load_page_layout(case, state).transform
        sheet_layout = crops.load_sheet_layout(case, state)
        measurements = None
        if signer and not eligibility.get_quality_reason(encoded):
            measurements = measure_signature(shape, signer.matcher)
            skew = compute_rotation(shape_transform) - compute_rotation(sheet_layout.transform)
            measurements = replace(
                measurements,
                baseline_angle=measurements.baseline_angle + (skew + 180) % 360 - 180,
            )
        ink_points = _map_points(shape.pixel_points, shape_transform, sheet_layout.transform)
        return SignatureSpecimen(
            _resolve_signature_crop(snapshot, specimen_sample, sheet_layout, ink_points),
            number,
            shape,
            shape_transform,
            measurements,
            matches.get(encoded),
            remarks.get(encoded, ""),
        )

    def get_sort_key(encoded: EncodedSample) -> tuple[date, str]:
        known_sample = snapshot.samples[encoded.sample_id]
        return _get_written_date(known_sample), natural_sort_key(snapshot.get_label(known_sample))

    known_specimens = [
        build_specimen(encoded, number)
        for number, encoded in enumerate(sorted(known, key=get_sort_key), 1)
    ]
    return SignatureComparison(
        build_specimen(questioned, 0), known_specimens, signer.matcher.unit if signer else 1
    )


def _map_points(points: Array, source: PageTransform, target: PageTransform) -> Array:
    """Map complex `points` from the working pixels of `source` to those of `target`."""
    original_points = source.to_original(np.column_stack([points.real, points.imag]))
    return target.to_working(original_points) @ np.array([1, 1j])


def _resolve_signature_crop(
    snapshot: CaseSnapshot, sample: Sample, page_layout: PageLayout, points: Array
) -> ResolvedCrop:
    box = Box.from_points(np.column_stack([points.real, points.imag])).expand(_MARGIN_PX)
    box = box.intersect(Box(0, 0, page_layout.transform.width, page_layout.transform.height)) or box
    return ResolvedCrop(
        Crop.from_box(sample.document, page_layout, box),
        sample,
        page_layout,
        box,
        snapshot.get_label(sample),
    )


def _get_written_date(sample: Sample) -> date:
    """Return the earliest date that `sample.written` can mean, or `date.max` if it has none."""
    return parse_earliest_date(sample.written) or date.max


def highlight_unexplained(comparison: SignatureComparison, pixels: Pixels, zoom: float) -> Pixels:
    """Highlight the unexplained strokes on `pixels`, the questioned crop rendered at `zoom`."""
    specimen = comparison.questioned
    crop, shape = specimen.resolved_crop, specimen.shape
    sheet_points = _map_points(
        comparison.find_unexplained_pixels(), specimen.shape_transform, crop.page_layout.transform
    )
    points = (sheet_points - complex(crop.box.x, crop.box.y)) * zoom
    rgb_pixels = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return highlight_points(rgb_pixels, points, 0.11 * comparison.unit * shape.radius * zoom)
