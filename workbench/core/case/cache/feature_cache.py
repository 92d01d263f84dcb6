"""Cache of the `SampleFeatures` that each method extracts from each sample."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import msgspec
import numpy as np

from workbench.core.case.cache import hmac, page_cache
from workbench.core.case.cache.binary_index import store_binary_code
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import CustomModel, Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.case.storage import cache_tables
from workbench.core.case.storage.sqlite_file import Database, compute_sha256
from workbench.core.corrections.pipeline import ANALYSIS_VERSION
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import FeatureExtractor, Method
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.identification.registry import create_method
from workbench.core.likelihood_ratio.model_file import EmbeddingModel, load_bundled_model
from workbench.core.quality import CHECKS_VERSION
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.environment import get_environment
from workbench.core.utils.parallel import ProgressCallback, ignore_progress, parallel_map

# Cached for a sample without handwriting, so that it is not analysed again.
_NO_FEATURES = b""
# Samples per write transaction: small enough that cancelling loses only seconds of work.
_WRITE_BATCH_SIZE = 50
# A known page is compared with several questioned pages, and one page may contain many samples.
_LAYOUT_CACHE_SIZE = 16


def load_case_model(case: Case, snapshot: CaseSnapshot) -> EmbeddingModel:
    """Return the case's custom model if it has one, and otherwise the bundled model."""
    custom_model = snapshot.get_latest_record(CustomModel)
    return load_stored_model(case, custom_model.sha256) if custom_model else load_bundled_model()


@lru_cache(maxsize=2)
def load_stored_model(case: Case, sha256: str) -> EmbeddingModel:
    return EmbeddingModel.from_bytes(case.read_file(sha256))


def create_case_method(case: Case, snapshot: CaseSnapshot, name: str) -> Method:
    """Create the identification method called `name`, with the case's model."""
    return create_method(name, load_case_model(case, snapshot))


def create_default_method(case: Case, snapshot: CaseSnapshot) -> DefaultMethod:
    return DefaultMethod(load_case_model(case, snapshot))


def get_pipeline_version(method: FeatureExtractor) -> str:
    """Return a version string covering the method, page analysis, checks and networks."""
    versions = f"{method.version}, page analysis {ANALYSIS_VERSION}, checks {CHECKS_VERSION}"
    return f"{versions}, networks {_compute_networks_hash()}"


@cache
def _compute_networks_hash() -> str:
    return compute_sha256(" ".join(get_environment().networks.values()).encode())[:12]


class _SerializedFeatures(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    data: memoryview
    texts: tuple[str, ...]
    facts: dict[str, float]
    parts_shape: tuple[int, int]
    parts: memoryview


_Buffer = bytes | memoryview
_DECODER = msgspec.msgpack.Decoder(_SerializedFeatures)


def extract_serialized_features(
    method: FeatureExtractor, page_layouts: Iterable[PageLayout]
) -> bytes:
    """Extract and serialise features; return empty bytes if there is no handwriting."""
    nonempty_layouts = [layout for layout in page_layouts if layout.lines]
    return (
        serialize_features(method.extract_features(nonempty_layouts))
        if nonempty_layouts
        else _NO_FEATURES
    )


def serialize_features(features: SampleFeatures) -> bytes:
    """Encode `features` as MessagePack for the cache."""
    vectors = features.vectors
    statistics = {name: float(value) for name, value in features.scalars.items()}
    data = memoryview(vectors.tobytes())
    parts = features.part_signs.shape, memoryview(features.part_signs.tobytes())
    return msgspec.msgpack.encode(
        _SerializedFeatures(
            vectors.dtype.str, vectors.shape, data, features.texts, statistics, *parts
        )
    )


def _deserialize_features(data: _Buffer) -> SampleFeatures:
    serialized = _DECODER.decode(data)
    vectors = np.ndarray(serialized.shape, _parse_numeric_dtype(serialized.dtype), serialized.data)
    parts = np.ndarray(serialized.parts_shape, np.uint8, serialized.parts)
    return SampleFeatures(vectors, serialized.texts, serialized.facts, parts)


@lru_cache
def _parse_numeric_dtype(name: str) -> np.dtype:
    if np.dtype(name).kind not in "biuf":
        raise WorkbenchError("A cached description in the case is damaged.")
    return np.dtype(name)


def _get_key_prefix(method: FeatureExtractor) -> str:
    """Return the cache key's prefix. The sample's fingerprint completes the key."""
    return f"{method.name}|{get_pipeline_version(method)}|"


def store_features(
    database: Database,
    method: FeatureExtractor,
    sample_id: int,
    fingerprint: str,
    serialized: bytes,
) -> None:
    """Cache a sample's serialised features with their authentication tag."""
    tag = hmac.compute_tag(_get_key_prefix(method) + fingerprint, serialized)
    cache_tables.write_features(database, method.name, sample_id, tag, serialized)
    if method.supports_lead_search:
        store_binary_code(
            database,
            sample_id,
            get_pipeline_version(method),
            _deserialize_features(serialized) if serialized else None,
        )


def encode_samples(
    case: Case,
    snapshot: CaseSnapshot,
    samples: Sequence[Sample],
    method: FeatureExtractor,
    progress: ProgressCallback = ignore_progress,
    *,
    bypass_cache: bool = False,
    trust_foreign_cache: bool = False,
) -> list[EncodedSample]:
    """Return an `EncodedSample` for each of `samples` that has handwriting, in order.

    With `bypass_cache`, features are extracted from the originals, and the cache is neither read
    nor written. With `trust_foreign_cache`, rows cached by another installation are accepted; use
    that only to shortlist leads.
    """
    fingerprints = {
        sample.id: snapshot.compute_fingerprint(sample, with_text=method.uses_text)
        for sample in samples
    }
    serialized_by_id: dict[int, _Buffer] = (
        {} if bypass_cache else _read_cached_rows(case, fingerprints, method, trust_foreign_cache)
    )
    uncached_samples = [sample for sample in samples if sample.id not in serialized_by_id]
    regions = (_get_page_regions(snapshot, sample) for sample in uncached_samples)
    task = partial(_extract_from_regions, case, method, bypass_cache)
    pending_by_id: dict[int, bytes] = {}
    for sample, data in zip(
        uncached_samples, parallel_map(task, regions, len(uncached_samples), progress), strict=True
    ):
        serialized_by_id[sample.id] = pending_by_id[sample.id] = data
        if not bypass_cache and (
            len(pending_by_id) == _WRITE_BATCH_SIZE or sample is uncached_samples[-1]
        ):
            with suppress(WorkbenchError), case.write_transaction() as database:
                for sample_id, pending_data in pending_by_id.items():
                    store_features(
                        database, method, sample_id, fingerprints[sample_id], pending_data
                    )
            pending_by_id.clear()
    return [
        EncodedSample(
            sample.id,
            sample.document,
            _deserialize_features(serialized_by_id[sample.id]),
            sample.writer,
            sample.kind,
            snapshot.is_single_writer_confirmed(sample),
        )
        for sample in samples
        if serialized_by_id[sample.id] != _NO_FEATURES
    ]


def get_cached_features(
    case: Case, method: FeatureExtractor, sample_id: int, fingerprint: str
) -> SampleFeatures | None:
    """Return a sample's cached features, or None. Never extracts features."""
    data = _read_cached_rows(case, {sample_id: fingerprint}, method, trust_foreign_cache=False).get(
        sample_id
    )
    return _deserialize_features(data) if data else None


def _read_cached_rows(
    case: Case, fingerprints: Mapping[int, str], method: FeatureExtractor, trust_foreign_cache: bool
) -> dict[int, _Buffer]:
    """Return serialised features by sample id, as views of one contiguous buffer.

    The allocator returns one large buffer to the system when it is freed. Thousands of small ones
    stay with the thread that read them, so each GUI thread would retain a whole case's features.
    """
    prefix, buffer, slices_by_id = _get_key_prefix(method), bytearray(), {}
    with suppress(WorkbenchError), case.read_transaction() as database:
        for sample_id, tag, data in cache_tables.read_features(database, method.name, fingerprints):
            key = prefix + fingerprints[sample_id]
            if (
                hmac.has_valid_checksum(tag, key, data)
                if trust_foreign_cache
                else tag == hmac.compute_tag(key, data)
            ):
                slices_by_id[sample_id] = slice(len(buffer), len(buffer) + len(data))
                buffer += data
    buffer_view = memoryview(buffer).toreadonly()
    return {sample_id: buffer_view[byte_range] for sample_id, byte_range in slices_by_id.items()}


@dataclass(frozen=True)
class _PageRegion:
    state: PageState
    extent: Extent


def _get_page_regions(snapshot: CaseSnapshot, sample: Sample) -> list[_PageRegion]:
    return [
        _PageRegion(PageState.from_snapshot(snapshot, sample.document, extent.page_index), extent)
        for extent in snapshot.get_extents(sample)
    ]


def _extract_from_regions(
    case: Case, method: FeatureExtractor, bypass_cache: bool, regions: Sequence[_PageRegion]
) -> bytes:
    page_layouts = (
        region.extent.apply(_load_page_layout(case, bypass_cache, region.state))
        for region in regions
    )
    return extract_serialized_features(method, page_layouts)


def load_feature_input(
    case: Case, snapshot: CaseSnapshot, sample: Sample, *, bypass_cache: bool
) -> list[PageLayout]:
    """Return the page layouts from which the features of `sample` are extracted."""
    return create_layout_loader(case, snapshot, bypass_cache=bypass_cache)(sample.id)


def create_layout_loader(
    case: Case, snapshot: CaseSnapshot, *, bypass_cache: bool
) -> Callable[[int], list[PageLayout]]:
    """Return a function from sample id to page layouts, with LRU caches of both."""
    load_page_layout = lru_cache(_LAYOUT_CACHE_SIZE)(partial(_load_page_layout, case, bypass_cache))

    @lru_cache(_LAYOUT_CACHE_SIZE)
    def load_layouts(sample_id: int) -> list[PageLayout]:
        regions = _get_page_regions(snapshot, snapshot.samples[sample_id])
        return [
            layout
            for region in regions
            if (layout := region.extent.apply(load_page_layout(region.state))).lines
        ]

    return load_layouts


def _load_page_layout(case: Case, bypass_cache: bool, state: PageState) -> PageLayout:
    return (
        page_cache.analyse_from_original(case, state).page_layout
        if bypass_cache
        else page_cache.load_page_layout(case, state)
    )
