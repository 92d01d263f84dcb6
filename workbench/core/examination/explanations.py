"""Explain a writer's rank through per-word contributions and similar known writing."""

from dataclasses import dataclass

from workbench.core.case.cache import page_cache, page_images
from workbench.core.case.cache.feature_cache import create_default_method, encode_samples
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.identification.base import Method
from workbench.core.identification.methods.vlad.explanation import (
    WordContribution,
    compute_word_contributions,
    find_similar_words,
)
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

# Margin around a matched region, in working pixels.
_MARGIN_PX = 12


@dataclass(frozen=True, eq=False)
class SimilarRegionImage:
    """A region of known writing that resembles a questioned word."""

    sample: Sample
    page: int
    box: Box
    image: Pixels


def compute_candidate_word_contributions(
    case: Case,
    snapshot: CaseSnapshot,
    page_layout: PageLayout,
    writer: str,
    progress: ProgressCallback = ignore_progress,
) -> list[WordContribution]:
    """Return each word's contribution, positive or negative, to the score of `writer`."""
    method = create_default_method(case, snapshot)
    known_samples = encode_samples(
        case, snapshot, _list_ranked_samples(snapshot, writer, method), method, progress
    )
    return (
        compute_word_contributions(method, [page_layout], known_samples, progress)
        if known_samples and page_layout.lines
        else []
    )


def find_similar_known_regions(
    case: Case,
    snapshot: CaseSnapshot,
    word: Word,
    writer: str,
    progress: ProgressCallback = ignore_progress,
) -> list[SimilarRegionImage]:
    """Return the regions of `writer`'s known samples most similar to `word`, best first."""
    method = create_default_method(case, snapshot)
    known_pages = [
        (sample, page_layout)
        for sample in _list_ranked_samples(snapshot, writer, method)
        for page_layout in page_cache.load_sample_layouts(case, snapshot, sample)
    ]
    regions = []
    for region in find_similar_words(
        method, word, [page_layout for _, page_layout in known_pages], progress=progress
    ):
        sample, page_layout = known_pages[region.layout_index]
        scan = page_cache.load_scan(case, sample.document, page_layout.page_index)
        image = page_images.render_region(
            scan, page_layout.transform, region.box.expand(_MARGIN_PX)
        )
        regions.append(SimilarRegionImage(sample, page_layout.page_index, region.box, image))
    return regions


def _list_ranked_samples(snapshot: CaseSnapshot, writer: str, method: Method) -> list[Sample]:
    """Return `writer`'s samples of the kinds that `method` ranks, which excludes signatures."""
    return [sample for sample in snapshot.writers.get(writer, []) if sample.kind in method.kinds]
