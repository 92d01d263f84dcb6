"""Locates the matching region when a likelihood ratio is withheld for a partial match."""

from collections.abc import Sequence

from workbench.core.case.cache.feature_cache import (
    create_default_method,
    encode_samples,
    load_feature_input,
)
from workbench.core.case.case import Case
from workbench.core.case.checks.findings import Finding, FindingType, FlaggedRegion
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.likelihood_ratio import eligibility
from workbench.core.messages.findings import FindingCode
from workbench.core.quality import local_similarity
from workbench.core.utils.parallel import ProgressCallback, ignore_progress


def find_partial_matches(
    case: Case,
    snapshot: CaseSnapshot,
    questioned: Sample,
    known: Sequence[Sample],
    progress: ProgressCallback = ignore_progress,
) -> list[Finding]:
    """Return a finding for each sample of which only a part is similar to the other.

    The two samples are `questioned` and the most similar usable sample in `known`.
    """
    method = create_default_method(case, snapshot)
    encoded_questioned, *encoded_known = encode_samples(
        case, snapshot, [questioned, *known], method, progress
    )
    usable_known = [
        candidate
        for candidate in encoded_known
        if eligibility.get_unusable_reason(encoded_questioned.kind, candidate) is None
    ]
    if not usable_known:
        return []
    closest_known = eligibility.find_most_similar_sample(encoded_questioned, usable_known)
    pair = snapshot.samples[encoded_questioned.sample_id], snapshot.samples[closest_known.sample_id]
    findings = []
    match_masks = eligibility.find_local_similarity(encoded_questioned, closest_known)
    for sample, counterpart, match_mask in zip(pair, pair[::-1], match_masks, strict=True):
        if match_mask.any():
            page_layouts = load_feature_input(case, snapshot, sample, bypass_cache=False)
            regions = tuple(
                FlaggedRegion(sample.id, *location)
                for location in local_similarity.compute_part_outlines(page_layouts, match_mask)
            )
            message = FindingCode.PARTIAL_MATCH.create(
                label=snapshot.get_label(sample), other_label=snapshot.get_label(counterpart)
            )
            findings.append(Finding(FindingType.PARTIAL_MATCH, (sample.id,), message, regions))
    return findings
