"""Applies the checks to a run: exclusion of copied ink before it, and findings after it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from workbench.core.case.checks.checker import SampleChecker
from workbench.core.case.checks.findings import COPY_FINDING_TYPES, Finding, FindingType
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.base import IdentificationInput, Method, Ranking
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.base import Message
from workbench.core.vocabulary import Kind, Role

# A duplicate enrolment of the top writer ranks no lower than this.
_TOP_WRITER_COUNT = 3
_INCONCLUSIVE_REASONS = {
    FindingType.COINCIDING_SIGNATURES: "this signature coincides with another, as a copy or a "
    "tracing does",
    FindingType.MULTIPLE_SIGNATURES: "this sample holds more than one signature, or other "
    "writing too",
    FindingType.DUPLICATE: "this sample and a known one are copies of the same writing",
    FindingType.COINCIDING_WORDS: "words of this sample coincide with other writing, as pasted "
    "words do",
    FindingType.COARSE_STROKES: "the strokes of this sample are too coarse or broken to give a "
    "ratio",
    FindingType.TYPESET: "this sample repeats its letters exactly, as a font does",
    FindingType.LOW_CONFIDENCE_INK: "much of the ink of this sample may not be handwriting",
    FindingType.MIRRORED_WRITING: "the ink of this sample includes mirrored writing",
    FindingType.MULTIPLE_WRITERS: "this sample seems to hold more than one hand",
    FindingType.KIND_UNSTATED: "this sample is not clearly running writing, and its kind is not "
    "stated",
}


def exclude_copies(
    checker: SampleChecker, method: Method, identification_input: IdentificationInput
) -> IdentificationInput:
    """Return `identification_input` without the copied ink of its questioned samples.

    A sample that is largely copied is marked, so that it gives no ratio for any writer.
    """
    questioned, copies = identification_input.questioned, checker.copy_checker
    if identification_input.known[0].kind == Kind.SIGNATURE:
        find_duplicates = checker.signature_checker.find_duplicates
        marked_samples = [
            replace(sample, duplicate_ids=frozenset(find_duplicates(sample.sample_id)))
            for sample in questioned
        ]
        return replace(identification_input, questioned=marked_samples)
    copies.find_matches([sample.sample_id for sample in questioned])
    known_ids = frozenset(sample.sample_id for sample in identification_input.known)
    marked_samples = []
    for sample in questioned:
        matches = copies.find_invalid_ink(sample.sample_id)
        remainder, is_largely_copied = copies.exclude_copies(sample, method, matches)
        marked_samples.append(
            replace(remainder, duplicate_ids=known_ids) if is_largely_copied else remainder
        )
    return replace(identification_input, questioned=marked_samples)


def list_copy_sources(findings: Iterable[Finding]) -> tuple[int, ...]:
    """Return the ids of the samples that share ink according to `findings`."""
    copy_findings = (finding for finding in findings if finding.concern in COPY_FINDING_TYPES)
    return tuple(sorted({sample_id for finding in copy_findings for sample_id in finding.samples}))


def apply_findings(checker: SampleChecker, rankings: Sequence[Ranking]) -> list[Ranking]:
    """Return `rankings` with the findings on each one's sample and top writer applied."""
    samples = checker.snapshot.samples
    writers = {writer for ranking in rankings for writer in _get_top_writers(ranking)}
    questioned_ids = {ranking.sample for ranking in rankings if ranking.candidates}
    has_signatures = any(samples[sample_id].kind == Kind.SIGNATURE for sample_id in questioned_ids)
    same_kind_samples = (
        sample for sample in samples.values() if (sample.kind == Kind.SIGNATURE) == has_signatures
    )
    relevant_samples = [
        sample
        for sample in same_kind_samples
        if sample.id in questioned_ids or sample.writer in writers
    ]
    findings_by_sample, findings_by_writer = defaultdict(list), defaultdict(list)
    for finding in checker.with_samples(relevant_samples).run_checks():
        for sample_id in finding.samples:
            findings_by_sample[sample_id].append(finding)
            if finding.concern not in (*COPY_FINDING_TYPES, FindingType.COINCIDING_SIGNATURES):
                findings_by_writer[samples[sample_id].writer].append(finding)
    checked_rankings = []
    for ranking in rankings:
        sample_findings = findings_by_sample[ranking.sample]
        findings = [
            *sample_findings,
            *(findings_by_writer[_get_top_writers(ranking)[0]] if ranking.candidates else ()),
        ]
        ranking = _downgrade_outcome(ranking, sample_findings)
        checked_rankings.append(
            replace(
                ranking,
                messages=(*get_unique_messages(findings), *ranking.messages),
                copy_sources=list_copy_sources(sample_findings),
            )
        )
    return checked_rankings


def check_pair(
    checker: SampleChecker, method: Method, sample_a: EncodedSample, sample_b: EncodedSample
) -> tuple[EncodedSample, EncodedSample, list[Finding]]:
    """Return both samples without their copied ink, and the findings on them.

    The first is marked as a duplicate of the second if either is largely copied. As in a run, a
    known sample keeps its ink unless the other is known too.
    """
    if sample_a.kind == sample_b.kind == Kind.SIGNATURE:
        return sample_a, sample_b, []
    pair, copies = [sample_a, sample_b], checker.copy_checker
    findings = list(checker.check_eligibility(checker.convert_samples(pair, method)))
    query_ids = [
        sample.sample_id
        for sample in pair
        if checker.snapshot.samples[sample.sample_id].role != Role.KNOWN
    ]
    findings[:0] = copies.run_checks(query_ids)
    shared_ink = copies.find_pair_matches(sample_a.sample_id, sample_b.sample_id)
    matches_by_id = {
        sample_id: shared_ink + copies.find_invalid_ink(sample_id) for sample_id in query_ids
    } or dict.fromkeys([sample_a.sample_id, sample_b.sample_id], shared_ink)
    (sample_a, is_copy_a), (sample_b, is_copy_b) = (
        copies.exclude_copies(sample, method, matches_by_id.get(sample.sample_id, []))
        for sample in pair
    )
    if is_copy_a or is_copy_b:
        sample_a = replace(sample_a, duplicate_ids=frozenset([sample_b.sample_id]))
    checker.cache.flush()
    return sample_a, sample_b, findings


def _get_top_writers(ranking: Ranking) -> list[str]:
    top_writers = [candidate.writer for candidate in ranking.candidates[:_TOP_WRITER_COUNT]]
    return [ranking.supported, *top_writers] if ranking.supported else top_writers


def _downgrade_outcome(ranking: Ranking, findings: Sequence[Finding]) -> Ranking:
    """Make `ranking` inconclusive if any of `findings` invalidates its sample."""
    reasons = [
        _INCONCLUSIVE_REASONS[finding.concern]
        for finding in findings
        if finding.concern in _INCONCLUSIVE_REASONS
    ]
    if not reasons:
        return ranking
    return replace(ranking, outcome=Outcome.INCONCLUSIVE, supported=None, doubt=reasons[0])


def get_unique_messages(findings: Iterable[Finding]) -> tuple[Message, ...]:
    return tuple(dict.fromkeys(finding.message for finding in findings))
