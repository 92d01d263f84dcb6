"""Finds enrolled writers who may be one person, searching only for new or changed ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from workbench.core.case.cache.check_cache import CheckCache
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.methods.vlad import writer_consistency
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.utils.parallel import ProgressCallback


@dataclass(frozen=True)
class _NearestWriter:
    """A writer's nearest neighbour and its cache key. The field names are stored as JSON."""

    writer: str
    key: str
    alike: bool


def find_similar_writers(
    method: DefaultMethod,
    samples_by_writer: Mapping[str, Sequence[EncodedSample]],
    enrolled_count: int,
    cache: CheckCache,
    cache_keys: Mapping[str, str],
    progress: ProgressCallback,
    *,
    is_complete: bool,
) -> list[tuple[str, ...]]:
    """Return the sorted pairs of names of writers who may be one person.

    `cache_keys` holds a hash of each writer's samples. A cached writer is not searched for again,
    since the later of two similar writers finds the earlier. Results are cached only if
    `is_complete`, which means that `samples_by_writer` omits no writer with handwriting.
    """
    names = list(samples_by_writer)
    if len(names) < 2:
        return []
    nearest_by_writer = {}
    for name in names:
        cached = cache.get_result(f"nearest {name}", cache_keys[name], _NearestWriter)
        if cached and cache_keys.get(cached.writer) == cached.key:
            nearest_by_writer[name] = cached
    uncached_indices = [index for index, name in enumerate(names) if name not in nearest_by_writer]
    nearest_indices = writer_consistency.find_nearest_writers(
        method, list(samples_by_writer.values()), uncached_indices
    )
    for index, nearest_index in zip(uncached_indices, nearest_indices, strict=True):
        progress(0, 0)
        name, nearest_name = names[index], names[nearest_index]
        is_similar = writer_consistency.is_probably_same_writer(
            method, samples_by_writer[name], samples_by_writer[nearest_name], enrolled_count
        )
        nearest_by_writer[name] = _NearestWriter(nearest_name, cache_keys[nearest_name], is_similar)
        if is_complete:
            cache.put_result(f"nearest {name}", cache_keys[name], nearest_by_writer[name])
    return sorted(
        {
            tuple(sorted((writer, nearest.writer)))
            for writer, nearest in nearest_by_writer.items()
            if nearest.alike
        }
    )
