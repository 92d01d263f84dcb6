"""Searches another case, such as a reference collection, which is opened read-only."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.core.case.cache.binary_index import shortlist_writers
from workbench.core.case.cache.feature_cache import (
    create_default_method,
    encode_samples,
    get_pipeline_version,
)
from workbench.core.case.case import Case
from workbench.core.case.checks.checker import SampleChecker
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Role

MAX_LEAD_COUNT = 20
# Samples loaded per batch, so that memory use is independent of the collection's size.
_BATCH_SIZE = 2000
# Binary codes rank writers only approximately, so this many extra writers are compared in full.
SHORTLIST_MARGIN = 500


@dataclass(frozen=True)
class Lead:
    """A writer of the collection, with their similarity score to the query sample."""

    writer: str
    score: float
    closest_sample: Sample
    """The writer's sample in the collection that is most similar to the query sample."""


@dataclass(frozen=True)
class LeadSearchResult:
    """The top leads. They have no likelihood ratio: the best of many match by chance."""

    collection: Case
    snapshot: CaseSnapshot
    """Snapshot of the collection, restricted to the shortlisted writers."""
    query_label: str
    """Label of the query sample, such as Q1."""
    searched_writer_count: int
    leads: tuple[Lead, ...]
    warnings: tuple[str, ...] = ()
    """Why the query sample is ineligible for a likelihood ratio, which may also bias leads."""


def search_collection(
    case: Case,
    sample: Sample,
    path: Path,
    progress: ProgressCallback = ignore_progress,
    top: int = MAX_LEAD_COUNT,
) -> LeadSearchResult:
    """Return the `top` writers of the case at `path` that are most similar to `sample`.

    The audit log records the search, but not its results.
    """
    case.require_intact()
    snapshot, collection = case.get_snapshot(), Case.open(path, read_only=True)
    if collection.path == case.path:
        raise WorkbenchError("That is this case. Identify ranks its own writers.")
    snapshot.visibility.require_results("A search")
    method = create_default_method(case, snapshot)
    if sample.kind not in method.kinds:
        raise WorkbenchError(
            "A signature shows too little writing to search for its writer. Compare it with "
            "known signatures, under Signatures."
        )
    if not (encoded_query := encode_samples(case, snapshot, [sample], method)):
        raise WorkbenchError(f"No handwriting was found in {snapshot.get_title(sample)}.")
    writer_shortlist = shortlist_writers(
        collection,
        get_pipeline_version(method),
        encoded_query[0].features,
        sample.document,
        top + SHORTLIST_MARGIN,
    )
    collection_snapshot = collection.get_snapshot_for_writers(writer_shortlist.writers)
    if not collection_snapshot.visibility.can_see_names:
        raise WorkbenchError(f"{path.name} is being examined blind, so its names are held back.")
    query_embedding = method.stack_embeddings([encoded_query[0].features])[0]
    known_samples = [
        candidate
        for candidate in collection_snapshot.get_samples_by_role(Role.KNOWN)
        if candidate.document != sample.document
    ]
    known_samples = [candidate for candidate in known_samples if candidate.kind in method.kinds]
    samples, scores = [], []
    batch_starts = range(0, len(known_samples), _BATCH_SIZE)
    for batch_index, start in enumerate(batch_starts):
        batch_progress = create_stage_progress(progress, batch_index, len(batch_starts))
        batch_progress(0, 0)
        batch_samples = known_samples[start : start + _BATCH_SIZE]
        if encoded_batch := encode_samples(
            collection,
            collection_snapshot,
            batch_samples,
            method,
            batch_progress,
            trust_foreign_cache=True,
        ):
            samples += [
                collection_snapshot.samples[candidate.sample_id] for candidate in encoded_batch
            ]
            scores.append(
                method.stack_embeddings([candidate.features for candidate in encoded_batch])
                @ query_embedding
            )
    if not samples:
        raise WorkbenchError(f"{path.name} has no enrolled writers to search.")
    # Foreign cache rows may select the leads, but displayed scores must use features computed by
    # this installation.
    samples = [
        lead.closest_sample for lead in _select_top_leads(samples, np.concatenate(scores), top)
    ]
    verified_samples = encode_samples(collection, collection_snapshot, samples, method, progress)
    if not verified_samples:
        raise WorkbenchError(f"{path.name} has no enrolled writers to search.")
    leads = _select_top_leads(
        [collection_snapshot.samples[candidate.sample_id] for candidate in verified_samples],
        method.stack_embeddings([candidate.features for candidate in verified_samples])
        @ query_embedding,
        top,
    )
    writer_count, label = writer_shortlist.searched_writer_count, snapshot.get_label(sample)
    case.log_event(
        f"Searched {format_count(writer_count, 'writer')} of {path.name} for leads on {label}."
    )
    warnings = tuple(
        finding.sentence
        for finding in SampleChecker(case, snapshot).check_eligibility(encoded_query)
    )
    return LeadSearchResult(collection, collection_snapshot, label, writer_count, leads, warnings)


def _select_top_leads(samples: list[Sample], scores: np.ndarray, top: int) -> tuple[Lead, ...]:
    leads_by_writer: dict[str, Lead] = {}
    for index in np.argsort(-scores, kind="stable"):
        writer = samples[index].writer or ""
        leads_by_writer.setdefault(writer, Lead(writer, float(scores[index]), samples[index]))
        if len(leads_by_writer) == top:
            break
    return tuple(leads_by_writer.values())
