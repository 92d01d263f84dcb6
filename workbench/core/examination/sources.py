"""A source of writing (one writer or exhibit), and the pages that it occupies."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.features.word_spotting.column_features import (
    ColumnFeatures,
    compute_column_features,
)
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import Box


@dataclass(frozen=True)
class WritingSource:
    """One questioned sample, or all known samples of one writer."""

    name: str
    """Display name; a writer's code in blind mode."""
    samples: tuple[Sample, ...]

    @staticmethod
    def from_sample(snapshot: CaseSnapshot, sample: Sample) -> WritingSource:
        """Return the source that contains `sample`: its writer, or else the sample alone."""
        samples = snapshot.writers[sample.writer] if sample.writer else [sample]
        return WritingSource(crops.get_group_label(snapshot, sample), tuple(samples))

    @property
    def key(self) -> str | int:
        """Identifier that is stable across snapshots."""
        return get_source_key(self.samples[0])

    @property
    def is_writer(self) -> bool:
        return self.samples[0].writer is not None


def get_source_key(sample: Sample) -> str | int:
    """Return the `WritingSource.key` of the source that contains `sample`."""
    return sample.writer or sample.id


# In pages, at about 0.2 MB each.
_COLUMN_FEATURE_CACHE_SIZE = 1000


@dataclass(frozen=True)
class SamplePage:
    """The part of one page that belongs to one sample."""

    case: Case
    state: PageState
    extent: Extent

    @property
    def page_layout(self) -> PageLayout:
        return _load_sample_layout(self)

    @property
    def column_features(self) -> ColumnFeatures | None:
        return load_column_features(self)

    def create_crop(self, box: Box) -> Crop:
        """Return a crop of `box` with the standard margin."""
        page = crops.load_page_layout(self.case, self.state)
        return Crop.from_box(self.state.document_sha256, page, box.expand(crops.CROP_MARGIN_PX))


@lru_cache(maxsize=crops.PAGE_CACHE_SIZE)
def _load_sample_layout(sample_page: SamplePage) -> PageLayout:
    return sample_page.extent.apply(crops.load_page_layout(sample_page.case, sample_page.state))


def load_column_features(sample_page: SamplePage) -> ColumnFeatures | None:
    """Return the page's column features, from a cache that evicts its newest entry.

    Every search scans all pages in order, so LRU eviction would miss on every access.
    """
    cache = _get_column_feature_cache(sample_page.case)
    with suppress(KeyError):
        return cache[sample_page]
    page_layout = sample_page.page_layout
    features = compute_column_features(page_layout) if page_layout.lines else None
    if len(cache) >= _COLUMN_FEATURE_CACHE_SIZE:
        cache.popitem()
    cache[sample_page] = features
    return features


@lru_cache(maxsize=1)
def _get_column_feature_cache(case: Case) -> dict[SamplePage, ColumnFeatures | None]:
    return {}


def list_sample_pages(case: Case, snapshot: CaseSnapshot, sample: Sample) -> list[SamplePage]:
    """Return a `SamplePage` for each page of `sample`."""
    return [
        SamplePage(
            case, PageState.from_snapshot(snapshot, sample.document, extent.page_index), extent
        )
        for extent in snapshot.get_extents(sample)
    ]


def get_crop_sample_page(
    case: Case, snapshot: CaseSnapshot, resolved_crop: ResolvedCrop
) -> SamplePage:
    sample_pages = list_sample_pages(case, snapshot, resolved_crop.sample)
    return next(
        sample_page
        for sample_page in sample_pages
        if sample_page.extent.page_index == resolved_crop.crop.page
    )
