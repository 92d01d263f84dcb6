"""Decide whether the reference ranges, from Latin-script running text, apply to a sample."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.likelihood_ratio import eligibility
from workbench.core.segmentation.layout import PageLayout
from workbench.core.vocabulary import Kind

_SUPPORTED_KINDS = Kind.UNSTATED, Kind.RUNNING, Kind.CURSIVE, Kind.PRINT
# Enough lines to classify script and kind; later pages are skipped.
_SUFFICIENT_LINE_COUNT = 8
# A range is the central 90% of the lines, so a smaller fraction barely changes it.
_MAX_INAPPLICABLE_FRACTION = 0.1
_INAPPLICABLE_MESSAGE_PREFIX = (
    "No reference population is shown, as it is of running writing in the Latin script, and"
)


@dataclass(frozen=True)
class ReferenceApplicability:
    """Whether the reference population applies to one sample."""

    line_count: int
    rejection_reason: str | None
    """Why it does not apply, as a sentence predicate; None if it applies."""

    @staticmethod
    def from_page_layouts(
        page_layouts: Sequence[PageLayout],
        kind: Kind,
        cached_features: SampleFeatures | None = None,
    ) -> ReferenceApplicability:
        """Assess a whole sample, because a single word is too short to classify its script.

        `cached_features` are the features of all pages from `get_reference_method()`, if already
        computed.
        """
        assessed_layouts: list[PageLayout] = []
        for page in page_layouts:
            if (
                page.lines
                and sum(len(layout.lines) for layout in assessed_layouts) < _SUFFICIENT_LINE_COUNT
            ):
                assessed_layouts.append(page)
        line_count = sum(len(page.lines) for page in page_layouts)
        cached_features = (
            cached_features
            if len(assessed_layouts) == sum(bool(page.lines) for page in page_layouts)
            else None
        )
        return ReferenceApplicability(
            line_count,
            _get_rejection_reason(assessed_layouts, kind, cached_features)
            if assessed_layouts
            else None,
        )


def get_reference_method() -> DefaultMethod:
    """Return the default method with the bundled model; a custom one may cover another script."""
    return DefaultMethod.from_model(None)


def get_inapplicable_reason(
    sample_results: Iterable[ReferenceApplicability],
    writer_results: Iterable[ReferenceApplicability] = (),
) -> str | None:
    """Return why the reference population does not apply to the samples, or None if it does."""
    for results, name in (sample_results, "the sample"), (writer_results, "known writing here"):
        line_counts: Counter[str | None] = Counter()
        for result in results:
            line_counts[result.rejection_reason] += result.line_count
        total_line_count = line_counts.total()
        if (
            total_line_count - line_counts.pop(None, 0)
            > _MAX_INAPPLICABLE_FRACTION * total_line_count
        ):
            return f"{_INAPPLICABLE_MESSAGE_PREFIX} {name} {line_counts.most_common(1)[0][0]}"
    return None


def _get_rejection_reason(
    page_layouts: Sequence[PageLayout], kind: Kind, cached_features: SampleFeatures | None
) -> str | None:
    if kind not in _SUPPORTED_KINDS:
        return f"is of the kind “{kind}”."
    # Check typed text first, because the model can misclassify a similar script as Latin.
    letters = [
        character
        for page in page_layouts
        for word in page.words
        for character in word.text
        if character.isalpha()
    ]
    if 2 * sum("LATIN" in unicodedata.name(letter, "") for letter in letters) < len(letters):
        return "has typed text in another script."
    method = get_reference_method()
    sample = EncodedSample(
        0,
        "",
        cached_features or method.extract_features(page_layouts),
        kind=kind,
        is_single_writer=True,
    )
    calibration, statistics = (
        method.model.calibration,
        SampleStatistics.from_features([sample.features])[0],
    )
    if not calibration or calibration.is_out_of_domain(statistics):
        return "may be in another script, in capitals or not upright."
    if eligibility.is_kind_uncertain(sample):
        return "is not clearly running writing. State its kind."
    if eligibility.get_quality_reason(sample):
        return "has coarse strokes or doubtful ink, which would be measured with it."
    return None
