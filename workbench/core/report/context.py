"""The state shared by the sections of one report: a case snapshot and the options."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, lru_cache

from workbench.core.case import runs
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.feature_cache import create_case_method
from workbench.core.case.case import Case
from workbench.core.case.checks.findings import Finding, FindingType
from workbench.core.case.comparisons import Comparison
from workbench.core.case.grouping_runs import GroupingRun
from workbench.core.case.records import Document, Record, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.audit_log import AuditEntry
from workbench.core.casework import audit_queries, opinions, reviews
from workbench.core.casework.checks.disclosures import (
    Disclosure,
    DisclosureType,
    group_page_warnings,
    list_disclosures,
    list_findings,
    strip_advice,
)
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.casework.questions import Question, format_sample_labels, list_questions
from workbench.core.identification.base import Method
from workbench.core.report.document_model import PaperSize
from workbench.core.utils.geometry import Polygon
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Role

# Each historical snapshot is replayed from the audit log and holds all of its records.
_SNAPSHOT_CACHE_SIZE = 16


class ReportSection(StrEnum):
    """The optional sections of a report. All other content is mandatory."""

    PICTURES = "pictures"
    OBSERVATIONS = "observations"
    CHARTS = "charts"
    RESULTS = "results"
    FEATURES = "features"
    CORRECTIONS = "corrections"
    KNOWN_PAGES = "known pages"
    PLOTS = "plots"
    TRAIL = "trail"

    @property
    def heading(self) -> str:
        return {
            "pictures": "Pictures of the exhibits",
            "observations": "Observations",
            "charts": "Comparison charts",
            "results": "The computer comparison",
            "features": "Measurements",
            "corrections": "Work on the images",
            "known pages": "The known pages in full",
            "plots": "Plots of the measurements",
            "trail": "The audit trail in full",
        }[self]


class AppendixTitle(StrEnum):
    """Titles of the appendices that the body refers to. Their letters vary between reports."""

    RESULTS = "The program’s methods and runs"
    HISTORY = "How the opinions came about"
    FILES = "The files"


AnyRun = runs.IdentificationRun | Comparison | GroupingRun
DEFAULT_SECTIONS = frozenset(ReportSection) - {
    ReportSection.KNOWN_PAGES,
    ReportSection.PLOTS,
    ReportSection.TRAIL,
}


@dataclass(frozen=True)
class ReportOptions:
    """The examiner's choice of sections, paper size and version."""

    sections: frozenset[ReportSection] = DEFAULT_SECTIONS
    paper_size: PaperSize = PaperSize.A4
    is_short: bool = False
    """Build the client's version: conclusions and cautions, without reasons or appendices."""
    include_removed_names: bool = True
    """Print the file names of removed documents, beside their labels and hashes."""


@dataclass(frozen=True, eq=False)
class ReportContext:
    """Case data for building one report.

    It tracks what has been printed, so it cannot be reused for another report.
    """

    case: Case
    snapshot: CaseSnapshot
    options: ReportOptions
    issued_report: IssuedReport | None = None
    """None for a draft."""
    progress: ProgressCallback = ignore_progress
    _printed: set[Hashable] = field(default_factory=set, init=False)
    _cautioned_documents: set[str] = field(default_factory=set, init=False)

    def includes_section(self, section: ReportSection) -> bool:
        """Return True if `section` is printed. The short version allows only `RESULTS`."""
        is_allowed = not self.options.is_short or section == ReportSection.RESULTS
        return is_allowed and section in self.options.sections

    def format_appendix_reference(self, title: AppendixTitle) -> str:
        """Return where to find the appendix `title`, which the short version lacks."""
        return "the full report" if self.options.is_short else f"the appendix “{title}”"

    def take_unprinted[Item: Hashable](self, items: Iterable[Item]) -> list[Item]:
        """Return the non-empty `items` that have not been printed, and mark them as printed."""
        new_items = [item for item in dict.fromkeys(items) if item and item not in self._printed]
        self._printed.update(new_items)
        return new_items

    def take_unprinted_cautions(self, cautions: Iterable[str]) -> list[str]:
        """Return the unprinted `cautions`, with region labels as in the conclusions."""
        return list(map(self.bracket_region_labels, self.take_unprinted(cautions)))

    def bracket_region_labels(self, text: str) -> str:
        """Rewrite region labels in `text` as in the conclusions: "Q1, Payee" as "Q1 (Payee)"."""
        replacements = self._bracketed_labels
        if present_labels := sorted(
            (label for label in replacements if label in text), key=len, reverse=True
        ):
            pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, present_labels))})(?!\w)"
            return re.sub(pattern, lambda match: replacements[match[0]], text)
        return text

    def is_printed(self, caution: str) -> bool:
        """Return True if `caution` is empty or has already been printed."""
        return not caution or caution in self._printed

    @cached_property
    def questions(self) -> list[Question]:
        return list_questions(self.snapshot)

    @cached_property
    def questioned_samples(self) -> list[Sample]:
        return self.snapshot.get_sorted_samples(Role.QUESTIONED)

    @cached_property
    def audit_entries(self) -> list[AuditEntry]:
        """The audit log up to and including the entry of `snapshot`."""
        return [entry for entry in self.case.read_audit_log() if entry.id <= self.snapshot.entry_id]

    @cached_property
    def reassignments(self) -> list[audit_queries.Reassignment]:
        return audit_queries.list_reassignments(self.case, self.snapshot)

    @cached_property
    def disclosures(self) -> list[Disclosure]:
        return list_disclosures(self.case, self.snapshot, self.progress)

    def format_disclosures(self, question_number: int | None, *types: DisclosureType) -> list[str]:
        """Return the messages of `types` for one question, or for the whole case if it is None."""
        return [
            entry.message
            for entry in self.disclosures
            if entry.question == question_number and entry.type in types
        ]

    @cached_property
    def current_reviews(self) -> list[reviews.Review]:
        return reviews.list_current_reviews(self.case, self.snapshot)

    @cached_property
    def load_snapshot_at(self) -> Callable[[int], CaseSnapshot]:
        """A cached function from an audit entry number to the snapshot after that entry."""
        return lru_cache(_SNAPSHOT_CACHE_SIZE)(
            self.case.create_snapshot_loader(self.case.get_last_entry_id())
        )

    def get_snapshot_at_last_change(self, record: Record) -> CaseSnapshot:
        """Return the snapshot from when `record` was created or last modified."""
        return self.load_snapshot_at(audit_queries.find_snapshot_entry(self.case, record))

    def format_reviewer_note(self, record: Record) -> str:
        """Return a sentence naming the reviewer if `record` was made in a blind review, else ""."""
        if not self.snapshot.get_records(reviews.BlindReview):
            return ""
        review = reviews.get_active_blind_review(self.get_snapshot_at_creation(record))
        return f"This was recorded by the reviewer, {review.reviewer}." if review else ""

    def get_snapshot_at_creation(self, record: Record) -> CaseSnapshot:
        """Return the snapshot from when `record` was first stored."""
        return self.load_snapshot_at(audit_queries.find_creation_entry(self.case, record))

    def get_method(self, name: str) -> Method:
        return create_case_method(self.case, self.snapshot, name)

    def format_role_assignment(self, sample: Sample) -> str:
        """Return the role and writer of `sample`, such as "known writing of Anna"."""
        writer_suffix = (
            f" of {self.snapshot.get_writer_display_name(sample.writer)}" if sample.writer else ""
        )
        return f"{sample.role} writing{writer_suffix}"

    def get_latest_results(self, sample: Sample) -> list[runs.IdentificationResult]:
        """Return each method's latest result for `sample`, even if stale; [] in blind mode."""
        return self._results_by_sample.get(sample.id, [])

    def get_highlighted_writers(self, sample: Sample) -> list[str]:
        """Return the writers highlighted for `sample` by a printed result or a one-writer
        opinion.
        """
        results = (
            self.get_latest_results(sample) if self.includes_section(ReportSection.RESULTS) else []
        )
        writers = [result.ranking.supported for result in results if not result.stale_reason]
        return [
            writer
            for writer in dict.fromkeys(
                (*writers, *self._opinion_writers_by_item.get(sample.id, ()))
            )
            if writer
        ]

    def collect_sample_cautions(self, samples: Sequence[Sample]) -> list[str]:
        """Return the findings and page warnings for `samples` that are not among `disclosures`."""
        messages = [
            finding.sentence
            for sample in samples
            for finding in self._findings_by_sample.get(sample.id, ())
        ]
        messages += [
            f"The examiner has told the program to take {self.snapshot.get_label(sample)} as one "
            f"hand."
            for sample in samples
            if self.snapshot.is_single_writer_confirmed(sample)
        ]
        cautions = map(strip_advice, (*messages, *self._collect_page_warnings(samples)))
        disclosed_messages = {entry.message for entry in self.disclosures}
        return [caution for caution in dict.fromkeys(cautions) if caution not in disclosed_messages]

    def _collect_page_warnings(self, samples: Sequence[Sample]) -> Iterable[str]:
        """Return the page warnings of `samples` whose documents no earlier message covers."""
        disclosed_documents = {
            self.snapshot.samples[sample_id].document
            for entry in self.disclosures
            if entry.type == DisclosureType.PAGE_WARNING
            for sample_id in entry.sample_ids
        }
        covered_documents = disclosed_documents | self._cautioned_documents
        new_samples = [sample for sample in samples if sample.document not in covered_documents]
        self._cautioned_documents.update(sample.document for sample in new_samples)
        return group_page_warnings(self.snapshot, self.page_summaries, new_samples)

    def get_flagged_regions(self, document: str, page: int) -> list[tuple[Polygon, FindingType]]:
        """Return the outline (in original pixels) and finding type of each flagged region of
        `page`.
        """
        regions = (
            (region.outline, finding.concern)
            for sample in self.snapshot.get_document_samples(document)
            for finding in self._findings_by_sample.get(sample.id, ())
            for region in finding.parts
            if (region.sample, region.page) == (sample.id, page) and region.outline
        )
        return list(dict.fromkeys(regions))

    def get_document_summary(self, document: Document) -> page_cache.DocumentSummary:
        return page_cache.summarize_document(self.page_summaries, document)

    @cached_property
    def _bracketed_labels(self) -> dict[str, str]:
        snapshot = self.snapshot
        labels = {
            snapshot.get_label(sample): format_sample_labels(snapshot, [sample])
            for sample in snapshot.samples.values()
        }
        return {
            plain_label: bracketed_label
            for plain_label, bracketed_label in labels.items()
            if plain_label != bracketed_label
        }

    @cached_property
    def _opinion_writers_by_item(self) -> dict[int, list[str]]:
        writers_by_item: dict[int, list[str]] = defaultdict(list)
        for opinion in opinions.list_active_opinions(self.snapshot):
            if len(writers := opinions.list_opinion_writers(self.snapshot, opinion)) == 1:
                for item_id in opinion.item_ids:
                    writers_by_item[item_id] += writers
        return writers_by_item

    @cached_property
    def _results_by_sample(self) -> dict[int, list[runs.IdentificationResult]]:
        results = defaultdict(list)
        for result in runs.get_latest_results(self.case, self.snapshot):
            results[result.ranking.sample].append(result)
        return results

    @cached_property
    def _findings_by_sample(self) -> dict[int, list[Finding]]:
        """Check findings by sample id; empty in blind mode, as they use automated comparisons."""
        findings_by_sample = defaultdict(list)
        for finding in list_findings(self.case, self.snapshot, self.progress):
            for sample_id in finding.samples:
                findings_by_sample[sample_id].append(finding)
        return findings_by_sample

    @cached_property
    def page_summaries(self) -> dict[tuple[str, int], page_cache.PageSummary]:
        return page_cache.load_all_summaries(self.case, self.snapshot, self.progress)


def get_all_runs(snapshot: CaseSnapshot) -> list[AnyRun]:
    """Return all identification, comparison and grouping runs, oldest first."""
    all_runs: list[AnyRun] = [
        *snapshot.get_records(runs.IdentificationRun),
        *snapshot.get_records(Comparison),
        *snapshot.get_records(GroupingRun),
    ]
    return sorted(all_runs, key=lambda run: run.id)
