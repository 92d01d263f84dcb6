"""Runs the quality checks on a case's signatures before they are compared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from workbench.core.case.cache.check_cache import CheckCache
from workbench.core.case.cache.feature_cache import create_default_method, encode_samples
from workbench.core.case.case import Case
from workbench.core.case.checks.findings import Finding, FindingType
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.methods.signature import eligibility
from workbench.core.identification.methods.signature.duplicate_index import SignatureIndex
from workbench.core.identification.methods.signature.method import (
    SignatureMethod,
)
from workbench.core.identification.methods.signature.signer_model import MAX_KNOWN_COUNT
from workbench.core.likelihood_ratio.eligibility import is_kind_uncertain
from workbench.core.messages.findings import FindingCode
from workbench.core.messages.withhold_reasons import SignatureReason
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.vocabulary import Kind, Role

_SAMPLE_FINDING_TYPES: dict[str, FindingType] = {
    SignatureReason.MULTIPLE_SIGNATURES: FindingType.MULTIPLE_SIGNATURES,
    SignatureReason.RUNNING_TEXT: FindingType.MULTIPLE_SIGNATURES,
    SignatureReason.DEGRADED: FindingType.COARSE_STROKES,
    SignatureReason.LOW_CONFIDENCE: FindingType.COARSE_STROKES,
}
_SIGNER_FINDING_TYPES: dict[str, FindingType] = {
    SignatureReason.INCONSISTENT_KNOWN: FindingType.INCONSISTENT_KNOWN
}


def get_signature_samples(snapshot: CaseSnapshot) -> list[Sample]:
    """Return the case's signature samples, in an order independent of import order."""
    signatures = (sample for sample in snapshot.samples.values() if sample.kind == Kind.SIGNATURE)
    return sorted(signatures, key=snapshot.compute_fingerprint)


class SignatureChecker:
    """Checks signatures, and searches all in the case for copies of each questioned one.

    Samples of unstated kind that could be signatures are also checked for duplicates.
    """

    def __init__(
        self,
        case: Case,
        snapshot: CaseSnapshot,
        cache: CheckCache,
        progress: ProgressCallback,
        *,
        bypass_cache: bool,
    ) -> None:
        self._snapshot, self._cache, self._progress = snapshot, cache, progress
        self._method = SignatureMethod()
        self._signatures = encode_samples(
            case,
            snapshot,
            get_signature_samples(snapshot),
            self._method,
            progress,
            bypass_cache=bypass_cache,
        )
        unstated_samples = [
            sample for sample in snapshot.samples.values() if sample.kind == Kind.UNSTATED
        ]
        encoded_as_text = encode_samples(
            case,
            snapshot,
            unstated_samples,
            create_default_method(case, snapshot),
            progress,
            bypass_cache=bypass_cache,
        )
        ambiguous_samples = [
            snapshot.samples[encoded.sample_id]
            for encoded in encoded_as_text
            if is_kind_uncertain(encoded)
        ]
        self._possible_signatures = [
            encoded
            for encoded in encode_samples(
                case, snapshot, ambiguous_samples, self._method, progress, bypass_cache=bypass_cache
            )
            if not eligibility.get_quality_reason(encoded)
        ]
        all_signatures = self._signatures + self._possible_signatures
        self._signatures_by_id = {encoded.sample_id: encoded for encoded in all_signatures}
        self._full_index = SignatureIndex(all_signatures)
        self._stated_index = SignatureIndex(self._signatures)
        self._index_key = cache.compute_key(
            (len(self._signatures), self._get_cache_inputs(all_signatures))
        )

    def find_duplicates(self, sample_id: int) -> list[int]:
        """Return the ids of the signatures that coincide with the questioned `sample_id`."""
        self._progress(0, 0)
        if not (target := self._signatures_by_id.get(sample_id)):
            return []
        # Two words by one writer may coincide, so at least one of a pair must be a stated
        # signature.
        index = self._full_index if target.kind == Kind.SIGNATURE else self._stated_index
        return self._cache.get_or_compute(
            f"coinciding {sample_id}",
            self._index_key,
            list[int],
            lambda: sorted(index.find_duplicate_ids(target)),
        )

    def run_checks(self, samples: Sequence[Sample]) -> Iterator[Finding]:
        """Yield the findings on the signatures among `samples`."""
        requested_ids = {sample.id for sample in samples}
        samples = [sample for sample in samples if sample.kind == Kind.SIGNATURE]
        signatures_by_id = {encoded.sample_id: encoded for encoded in self._signatures}
        pairs: dict[frozenset[int], tuple[int, int]] = {}
        for sample in samples:
            if sample.id not in signatures_by_id:
                yield Finding(
                    FindingType.BLANK,
                    (sample.id,),
                    FindingCode.BLANK.create(label=self._get_label(sample.id)),
                )
            elif sample.role != Role.UNLABELED and (
                withhold_reason := eligibility.get_quality_reason(signatures_by_id[sample.id])
            ):
                yield Finding(
                    _SAMPLE_FINDING_TYPES[withhold_reason.code],
                    (sample.id,),
                    FindingCode.INELIGIBLE_SAMPLE.create(
                        label=self._get_label(sample.id), reason=withhold_reason
                    ),
                )
        for encoded in self._signatures + self._possible_signatures:
            if (
                encoded.sample_id in requested_ids
                and self._snapshot.samples[encoded.sample_id].role == Role.QUESTIONED
            ):
                for duplicate_id in self.find_duplicates(encoded.sample_id):
                    pairs.setdefault(
                        frozenset((encoded.sample_id, duplicate_id)),
                        (encoded.sample_id, duplicate_id),
                    )
        for pair in pairs.values():
            yield Finding(
                FindingType.COINCIDING_SIGNATURES,
                pair,
                FindingCode.COINCIDING_SIGNATURES.create(
                    label=self._get_label(pair[0]), other_label=self._get_label(pair[1])
                ),
            )
        signatures_by_writer = defaultdict(list)
        for encoded in self._signatures:
            signatures_by_writer[encoded.writer].append(encoded)
        for writer in dict.fromkeys(
            sample.writer
            for sample in samples
            if sample.writer and signatures_by_writer[sample.writer]
        ):
            self._progress(0, 0)
            inputs = (
                self._get_cache_inputs(signatures_by_writer[writer]),
                self._snapshot.get_writer_display_name(writer),
            )
            compute = partial(self._check_known_signatures, signatures_by_writer[writer])
            yield from self._cache.get_or_compute(
                f"signatures {writer}", inputs, list[Finding], compute
            )

    def _check_known_signatures(self, known: Sequence[EncodedSample]) -> list[Finding]:
        signer, display_name = (
            self._method.create_signer_model(known),
            self._snapshot.get_writer_display_name(known[0].writer),
        )
        sample_ids = tuple(encoded.sample_id for encoded in known)
        findings = [
            Finding(
                FindingType.INCONSISTENT_KNOWN,
                (duplicate.sample_id,),
                FindingCode.REPEATED_SIGNATURE.create(
                    label=self._get_label(duplicate.sample_id),
                    other_label=self._get_label(original.sample_id),
                ),
            )
            for duplicate, original in signer.duplicate_pairs
        ]
        if reason := eligibility.get_signer_reason(signer):
            finding_type = _SIGNER_FINDING_TYPES.get(reason.code, FindingType.INSUFFICIENT_TEXT)
            findings.append(
                Finding(
                    finding_type,
                    sample_ids,
                    FindingCode.INELIGIBLE_SIGNER.create(writer=display_name, reason=reason),
                )
            )
        elif outlier_ids := tuple(encoded.sample_id for encoded in signer.outliers):
            message = FindingCode.OUTLIER_SIGNATURES.create(
                labels=list(map(self._get_label, outlier_ids)), writer=display_name
            )
            findings.append(Finding(FindingType.INCONSISTENT_KNOWN, outlier_ids, message))
        if len(known) > MAX_KNOWN_COUNT:
            message = FindingCode.TOO_MANY_SIGNATURES.create(
                writer=display_name, known_count=len(known), max_count=MAX_KNOWN_COUNT
            )
            findings.append(Finding(FindingType.INSUFFICIENT_TEXT, sample_ids, message))
        return findings

    def _get_label(self, sample_id: int) -> str:
        return self._snapshot.get_label(self._snapshot.samples[sample_id])

    def _get_cache_inputs(self, signatures: Sequence[EncodedSample]) -> object:
        snapshot = self._snapshot
        samples = (snapshot.samples[encoded.sample_id] for encoded in signatures)
        states = [
            (
                sample.id,
                snapshot.compute_fingerprint(sample),
                sample.writer,
                snapshot.get_label(sample),
            )
            for sample in samples
        ]
        return self._method.version, states
