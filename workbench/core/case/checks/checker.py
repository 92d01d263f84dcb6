"""Runs the quality checks on a case's samples before they are compared."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial

from workbench.core.case.cache.check_cache import CheckCache
from workbench.core.case.cache.feature_cache import (
    create_default_method,
    create_layout_loader,
    encode_samples,
    get_pipeline_version,
)
from workbench.core.case.case import Case
from workbench.core.case.checks import messages
from workbench.core.case.checks.copy_checker import CopyChecker
from workbench.core.case.checks.findings import Finding, FindingType, FlaggedRegion
from workbench.core.case.checks.signature_checker import SignatureChecker
from workbench.core.case.checks.similar_writers import find_similar_writers
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.embedding.samples import EncodedSample
from workbench.core.embedding.text_amount import MIN_QUESTIONED_WORD_COUNT, estimate_word_count
from workbench.core.identification.base import Method
from workbench.core.identification.methods.vlad import writer_consistency
from workbench.core.identification.methods.vlad.writer_consistency import WriterConsistency
from workbench.core.likelihood_ratio import eligibility
from workbench.core.messages.base import get_code
from workbench.core.messages.findings import FindingCode
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.quality import assessment, multiple_writers
from workbench.core.quality.multiple_writers import WriterChange
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Kind, Role

# Checking this many samples against each other takes about as long as analysing one page.
_MAX_FULL_CHECK_SAMPLE_COUNT = 300
# In a larger case, only copies that involve a questioned sample are searched for.
_MAX_COPY_QUERY_COUNT = 2000


def check_case(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback = ignore_progress
) -> list[Finding]:
    """Run every check on the whole case, and return the visible findings."""
    findings = SampleChecker(case, snapshot, list(snapshot.samples.values()), progress).run_checks()
    return _filter_visible_findings(snapshot, findings)


def check_added_samples(
    case: Case, added_samples: Sequence[Sample], progress: ProgressCallback = ignore_progress
) -> list[Finding]:
    """Return the findings that involve `added_samples`.

    In a large case they are checked only against each other and their writers' other samples.
    """
    snapshot, added_ids = case.get_snapshot(), {sample.id for sample in added_samples}
    writers = {sample.writer for sample in added_samples if sample.writer}
    is_small_case = len(snapshot.samples) <= _MAX_FULL_CHECK_SAMPLE_COUNT
    relevant_samples = [
        sample
        for sample in snapshot.samples.values()
        if is_small_case or sample.id in added_ids or sample.writer in writers
    ]
    findings = SampleChecker(case, snapshot, relevant_samples, progress).run_checks()
    return [
        finding
        for finding in _filter_visible_findings(snapshot, findings)
        if added_ids.intersection(finding.samples)
    ]


def _filter_visible_findings(snapshot: CaseSnapshot, findings: list[Finding]) -> list[Finding]:
    """Drop coinciding-signature findings in blind mode: they amount to a result."""
    return [
        finding
        for finding in findings
        if snapshot.visibility.can_see_results
        or finding.concern != FindingType.COINCIDING_SIGNATURES
    ]


def describe_writer_agreement(
    case: Case, snapshot: CaseSnapshot, writer: str, progress: ProgressCallback = ignore_progress
) -> str:
    """Return a message on how consistent the samples of `writer` are."""
    checker = SampleChecker(case, snapshot, snapshot.writers[writer], progress)
    agreement = (
        checker.compute_agreement(writer) if checker.samples_by_writer else WriterConsistency()
    )
    checker.cache.flush()
    weakest_label = checker.get_label(agreement.weakest) if agreement.weakest else ""
    signature_count = sum(sample.kind == Kind.SIGNATURE for sample in snapshot.writers[writer])
    text_count = len(snapshot.writers[writer]) - signature_count
    return messages.format_writer_summary(text_count, signature_count, agreement, weakest_label)


class SampleChecker:
    """Checks a subset of a case's samples, which must have all or none of each writer's."""

    def __init__(
        self,
        case: Case,
        snapshot: CaseSnapshot,
        samples: Sequence[Sample] = (),
        progress: ProgressCallback = ignore_progress,
        *,
        bypass_cache: bool = False,
        copy_scope: Collection[int] | None = None,
        parent: SampleChecker | None = None,
    ) -> None:
        self._case, self.snapshot, self._all_samples = case, snapshot, samples
        self._text_samples = [sample for sample in samples if sample.kind != Kind.SIGNATURE]
        self._progress, self._bypass_cache = progress, bypass_cache
        self._is_whole_case = len(samples) == len(snapshot.samples)
        self._method = create_default_method(case, snapshot)
        self._load_layouts = create_layout_loader(case, snapshot, bypass_cache=bypass_cache)
        self.cache: CheckCache = (
            parent.cache
            if parent
            else CheckCache(case, get_pipeline_version(self._method), bypass_cache=bypass_cache)
        )
        self.copy_checker: CopyChecker = (
            parent.copy_checker
            if parent
            else CopyChecker(
                case, snapshot, self.cache, progress, bypass_cache=bypass_cache, scope=copy_scope
            )
        )

    def with_samples(self, samples: Sequence[Sample]) -> SampleChecker:
        """Return a checker for `samples` that shares this checker's cache and copy search."""
        arguments = self._case, self.snapshot, samples, self._progress
        return SampleChecker(*arguments, bypass_cache=self._bypass_cache, parent=self)

    def run_checks(self) -> list[Finding]:
        """Run every check on the checker's samples, and return the findings."""
        snapshot = self.snapshot
        inputs = (
            len(snapshot.writers),
            [
                (
                    self._get_sample_state(sample.id),
                    sample.role,
                    snapshot.get_writer_display_name(sample.writer),
                    snapshot.get_label(sample),
                )
                for sample in self._text_samples
            ],
        )

        def compute() -> list[Finding]:
            return [
                *self.check_eligibility(self._encoded_samples),
                *self._check_writer_consistency(),
                *self._check_similar_writers(),
                *self._check_text_amounts(),
            ]

        try:
            findings = self._check_copies() + self.cache.get_or_compute(
                "all" if self._is_whole_case else "some", inputs, list[Finding], compute
            )
            has_signatures = any(
                sample.kind == Kind.SIGNATURE for sample in snapshot.samples.values()
            )
            return (
                [*self.signature_checker.run_checks(self._all_samples), *findings]
                if has_signatures
                else findings
            )
        finally:
            self.cache.flush()

    @cached_property
    def signature_checker(self) -> SignatureChecker:
        arguments = self._case, self.snapshot, self.cache, self._progress
        return SignatureChecker(*arguments, bypass_cache=self._bypass_cache)

    def convert_samples(
        self, samples: Sequence[EncodedSample], method: Method
    ) -> Sequence[EncodedSample]:
        """Return `samples`, which `method` encoded, with the features that the checks read."""
        if method.name == self._method.name:
            return samples
        records = [self.snapshot.samples[encoded.sample_id] for encoded in samples]
        arguments = self._case, self.snapshot, records, self._method, self._progress
        return encode_samples(*arguments, bypass_cache=self._bypass_cache)

    def get_label(self, sample_id: int) -> str:
        return self.snapshot.get_label(self.snapshot.samples[sample_id])

    def is_duplicate(self, sample_id_a: int, sample_id_b: int) -> bool:
        """Return whether two samples share any ink."""
        return bool(self.copy_checker.find_pair_matches(sample_id_a, sample_id_b))

    def compute_agreement(self, writer: str) -> WriterConsistency:
        """Return the agreement among the samples of `writer`, using the cache."""
        compute = partial(
            writer_consistency.check_writer_consistency,
            self._method,
            self.samples_by_writer[writer],
        )
        return self.cache.get_or_compute(
            f"agreement {writer}", self._writer_cache_keys[writer], WriterConsistency, compute
        )

    @cached_property
    def samples_by_writer(self) -> dict[str, list[EncodedSample]]:
        samples_by_writer = defaultdict(list)
        for sample in self._encoded_samples:
            if sample.writer:
                samples_by_writer[sample.writer].append(sample)
        return dict(samples_by_writer)

    @cached_property
    def _encoded_samples(self) -> list[EncodedSample]:
        arguments = self._case, self.snapshot, self._text_samples, self._method, self._progress
        return encode_samples(*arguments, bypass_cache=self._bypass_cache)

    @cached_property
    def _writer_cache_keys(self) -> dict[str, str]:
        """For each writer, a hash that changes whenever their samples do."""
        return {
            writer: self.cache.compute_key(
                [self._get_sample_state(encoded.sample_id) for encoded in samples]
            )
            for writer, samples in self.samples_by_writer.items()
        }

    def _get_samples_by_role(self, role: Role) -> list[EncodedSample]:
        return [
            encoded
            for encoded in self._encoded_samples
            if self.snapshot.samples[encoded.sample_id].role == role
        ]

    def _get_sample_state(self, sample_id: int) -> tuple[int, str, str, str]:
        sample = self.snapshot.samples[sample_id]
        return sample_id, self.snapshot.compute_fingerprint(sample), sample.kind, sample.one_hand

    def _get_sample_ids(self, *writers: str) -> tuple[int, ...]:
        return tuple(
            sample.sample_id for name in writers for sample in self.samples_by_writer[name]
        )

    def _check_copies(self) -> list[Finding]:
        searches_all = self._is_whole_case and len(self._text_samples) <= _MAX_COPY_QUERY_COUNT
        query_ids = [
            sample.id
            for sample in self._text_samples
            if searches_all or sample.role == Role.QUESTIONED
        ]
        return list(self.copy_checker.run_checks(query_ids))

    def check_eligibility(self, samples: Sequence[EncodedSample]) -> Iterator[Finding]:
        """Yield a finding for each sample that is ineligible for any likelihood ratio."""
        unstated_kind_ids = defaultdict(list)
        for encoded in samples:
            reason, sample_id = get_code(eligibility.get_quality_reason(encoded)), encoded.sample_id
            if reason == WithholdReason.MULTIPLE_WRITERS:
                yield self._create_multiple_writers_finding(encoded)
            elif not reason or self.snapshot.samples[sample_id].role == Role.UNLABELED:
                continue
            elif reason == WithholdReason.DEGRADED:
                yield self._create_finding(
                    FindingType.COARSE_STROKES, FindingCode.DEGRADED, sample_id
                )
            elif reason == WithholdReason.FONT:
                yield self._create_finding(FindingType.TYPESET, FindingCode.FONT, sample_id)
            elif reason == WithholdReason.MIRRORED_WRITING:
                yield self._create_finding(
                    FindingType.MIRRORED_WRITING, FindingCode.MIRRORED_WRITING, sample_id
                )
            elif reason == WithholdReason.LOW_CONFIDENCE:
                yield self._create_low_confidence_finding(sample_id)
            else:
                unstated_kind_ids[encoded.writer or sample_id].append(sample_id)
        for group_ids in unstated_kind_ids.values():
            yield Finding(
                FindingType.KIND_UNSTATED,
                tuple(group_ids),
                FindingCode.UNCERTAIN_KIND.create(labels=list(map(self.get_label, group_ids))),
            )

    def _create_finding(self, concern: FindingType, code: FindingCode, sample_id: int) -> Finding:
        return Finding(concern, (sample_id,), code.create(label=self.get_label(sample_id)))

    def _create_low_confidence_finding(self, sample_id: int) -> Finding:
        def compute() -> tuple[FlaggedRegion, ...]:
            locations = assessment.find_low_confidence_regions(self._load_layouts(sample_id))
            return tuple(FlaggedRegion(sample_id, *location) for location in locations)

        self._progress(0, 0)
        subject, inputs = f"doubtful {sample_id}", self._get_sample_state(sample_id)
        regions = self.cache.get_or_compute(subject, inputs, tuple[FlaggedRegion, ...], compute)
        return Finding(
            FindingType.LOW_CONFIDENCE_INK,
            (sample_id,),
            FindingCode.LOW_CONFIDENCE.create(label=self.get_label(sample_id)),
            regions,
        )

    def _create_multiple_writers_finding(self, encoded: EncodedSample) -> Finding:
        def compute() -> list[WriterChange]:
            page_layouts = self._load_layouts(encoded.sample_id)
            half_embeddings = self._method.compute_half_line_embeddings(page_layouts)
            return multiple_writers.find_writer_changes(
                page_layouts, half_embeddings, estimate_word_count(encoded.features)
            )

        self._progress(0, 0)
        subject, inputs = f"hands {encoded.sample_id}", self._get_sample_state(encoded.sample_id)
        segments = self.cache.get_or_compute(subject, inputs, list[WriterChange], compute)
        page_count = self.snapshot.documents[encoded.document].pages
        regions = tuple(
            FlaggedRegion(encoded.sample_id, segment.page, outline)
            for segment in segments
            for outline in segment.outlines or (None,)
        )
        message = messages.create_multiple_writers_message(
            self.get_label(encoded.sample_id), segments, page_count
        )
        return Finding(FindingType.MULTIPLE_WRITERS, (encoded.sample_id,), message, regions)

    def _check_writer_consistency(self) -> Iterator[Finding]:
        for writer, samples in self.samples_by_writer.items():
            self._progress(0, 0)
            if len(samples) > 1 and (
                outlier_ids := (agreement := self.compute_agreement(writer)).apart
            ):
                message = FindingCode.INCONSISTENT_KNOWN.create(
                    labels=[self.get_label(sample_id) for sample_id in outlier_ids],
                    writer=self.snapshot.get_writer_display_name(writer),
                    all_differ=len(outlier_ids) == len(samples),
                    differs_in_style=agreement.in_style,
                )
                yield Finding(FindingType.INCONSISTENT_KNOWN, outlier_ids, message)

    def _check_similar_writers(self) -> Iterator[Finding]:
        enrolled_count = len(self.snapshot.writers)
        for pair in find_similar_writers(
            self._method,
            self.samples_by_writer,
            enrolled_count,
            self.cache,
            self._writer_cache_keys,
            self._progress,
            is_complete=len(self.samples_by_writer) == enrolled_count or self._is_whole_case,
        ):
            message = FindingCode.SIMILAR_WRITERS.create(
                writers=list(map(self.snapshot.get_writer_display_name, pair))
            )
            yield Finding(FindingType.SIMILAR_WRITERS, self._get_sample_ids(*pair), message)

    def _check_text_amounts(self) -> Iterator[Finding]:
        for encoded in self._get_samples_by_role(Role.QUESTIONED):
            is_short = estimate_word_count(encoded.features) < MIN_QUESTIONED_WORD_COUNT
            if is_short and encoded.kind != Kind.NUMERALS:
                yield self._create_finding(
                    FindingType.INSUFFICIENT_TEXT, FindingCode.LITTLE_QUESTIONED, encoded.sample_id
                )
        for writer, samples in self.samples_by_writer.items():
            if any(encoded.kind != Kind.NUMERALS for encoded in samples) and (
                sum(estimate_word_count(encoded.features) for encoded in samples)
                < writer_consistency.MIN_KNOWN_WORD_COUNT
            ):
                message = FindingCode.LITTLE_KNOWN.create(
                    writer=self.snapshot.get_writer_display_name(writer)
                )
                yield Finding(FindingType.INSUFFICIENT_TEXT, self._get_sample_ids(writer), message)
        nonblank_ids = {encoded.sample_id for encoded in self._encoded_samples}
        for sample in self._text_samples:
            if sample.id not in nonblank_ids:
                yield self._create_finding(FindingType.BLANK, FindingCode.BLANK, sample.id)
