"""What a report must disclose: the one list for the Issue dialog and for every report format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from workbench.core.case import runs
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.checks import checker
from workbench.core.case.checks.findings import Finding, FindingType
from workbench.core.case.checks.partial_matches import find_partial_matches
from workbench.core.case.records import Purge, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import disclosure, questions
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.casework.checks.consistency import Remedy, find_inconsistencies
from workbench.core.casework.notes import suitability
from workbench.core.casework.questions import Question
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count, format_list

# Per question. A search of hundreds of writers has many findings on their known writing; the
# report's appendix prints those beyond this count.
_MAX_REFERENCE_FINDING_COUNT = 12
# In a larger search, the report prints page warnings only for the highlighted writers.
MAX_CAUTIONED_WRITER_COUNT = 10
_ALTERATION_FINDING_TYPES = frozenset(
    {
        FindingType.DUPLICATE,
        FindingType.COINCIDING_WORDS,
        FindingType.REPEATED_WRITING,
        FindingType.COINCIDING_SIGNATURES,
        FindingType.MULTIPLE_WRITERS,
    }
)
"""The findings that bear on a document's integrity. The others limit only a likelihood ratio."""


class DisclosureType(Enum):
    FINDING = auto()
    """A quality check's finding on writing that a question compares."""
    PAGE_WARNING = auto()
    """A warning from decoding or analysing a page that a question compares."""
    LIMITATION = auto()
    """A criterion of suitability that the examiner found a compared sample not to meet."""
    OUTSTANDING_ITEM = auto()
    EXPLAINED_INCONSISTENCY = auto()
    REMOVED_FILES = auto()


@dataclass(frozen=True)
class Disclosure:
    type: DisclosureType
    message: str
    """Printed verbatim in the report."""
    question: int | None = None
    """Number of the affected question; None if it affects the whole case."""
    sample_ids: tuple[int, ...] = ()
    """The samples of a finding or page warning."""


def list_disclosures(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback = ignore_progress
) -> list[Disclosure]:
    """Return everything that a report of `snapshot` discloses, with the findings first."""
    return [
        *list_finding_disclosures(case, snapshot, progress),
        *_disclose_limitations(snapshot),
        *dict.fromkeys(_disclose_outstanding_items(case, snapshot)),
        *_disclose_explained_inconsistencies(case, snapshot),
        *_disclose_removed_files(case, snapshot),
    ]


def list_finding_disclosures(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback = ignore_progress
) -> list[Disclosure]:
    """Return each question's findings, then each question's page warnings."""
    findings = list_findings(case, snapshot, progress)
    summaries = page_cache.load_all_summaries(case, snapshot, progress)
    case_questions = questions.list_questions(snapshot)
    return [
        *(
            entry
            for question in case_questions
            for entry in _disclose_findings(snapshot, question, findings)
        ),
        *(
            Disclosure(DisclosureType.PAGE_WARNING, message, question.number, sample_ids)
            for question in case_questions
            for message, sample_ids in group_page_warnings(
                snapshot, summaries, _list_cautioned_samples(snapshot, question)
            ).items()
        ),
    ]


def list_findings(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback = ignore_progress
) -> list[Finding]:
    """Return all findings by severity; [] in blind work, as checks use automated comparisons."""
    if not snapshot.visibility.can_see_results:
        return []
    findings = *checker.check_case(case, snapshot, progress), *_find_partial_matches(case, snapshot)
    severity_order = list(FindingType)
    return sorted(findings, key=lambda finding: severity_order.index(finding.concern))


def group_page_warnings(
    snapshot: CaseSnapshot,
    summaries: Mapping[tuple[str, int], page_cache.PageSummary],
    samples: Sequence[Sample],
) -> dict[str, tuple[int, ...]]:
    """Map one message per distinct warning, naming all its exhibits, to their `samples`' ids."""
    samples_by_warning = defaultdict(list)
    for sample in samples:
        summary = page_cache.summarize_document(summaries, snapshot.documents[sample.document])
        # A document without handwriting is already reported by a check.
        if summary.line_count or not snapshot.visibility.can_see_results:
            for warning in summary.warnings:
                samples_by_warning[strip_advice(warning)].append(sample)
    sample_ids_by_message = {}
    for text, group in samples_by_warning.items():
        exhibits = dict.fromkeys(snapshot.documents[sample.document].exhibit for sample in group)
        message = f"{format_list(exhibits, len(exhibits))}: {text}"
        sample_ids_by_message[message] = tuple(sample.id for sample in group)
    return sample_ids_by_message


def format_disclosures(snapshot: CaseSnapshot, disclosures: Sequence[Disclosure]) -> list[str]:
    """Return each message, prefixed by its question's number if the case has several."""
    has_several_questions = len(questions.list_questions(snapshot)) > 1
    return [
        f"Question {entry.question}: {entry.message}"
        if entry.question and has_several_questions
        else entry.message
        for entry in disclosures
    ]


def strip_advice(text: str) -> str:
    """Return the first line of the warning `text`; later lines are advice to the examiner."""
    return text.partition("\n")[0]


def _find_partial_matches(case: Case, snapshot: CaseSnapshot) -> Iterator[Finding]:
    """Locate the matching region for each top candidate withheld for a partial match."""
    for result in runs.get_latest_results(case, snapshot):
        for top_candidate in () if result.stale_reason else result.ranking.candidates[:1]:
            if top_candidate.ratio.reason_code == WithholdReason.LOCAL_SIMILARITY:
                questioned = snapshot.samples[result.ranking.sample]
                known_samples = snapshot.writers[top_candidate.writer]
                yield from find_partial_matches(case, snapshot, questioned, known_samples)


def _list_references(snapshot: CaseSnapshot, question: Question) -> list[Sample]:
    """Return the reference samples of the kind that `question` compares; [] if it has no item."""
    if not questions.list_examined_samples(snapshot, question):
        return []
    required_kind = question.kind_spec.exclusive_writing_kind
    references = questions.list_reference_samples(snapshot, question)
    return [sample for sample in references if required_kind in (None, sample.kind)]


def _list_cautioned_samples(snapshot: CaseSnapshot, question: Question) -> list[Sample]:
    """Return the items of `question`, and its references unless they have too many writers."""
    references = _list_references(snapshot, question)
    if len({sample.writer for sample in references}) > MAX_CAUTIONED_WRITER_COUNT:
        references = []
    return [*questions.list_examined_samples(snapshot, question), *references]


def _disclose_findings(
    snapshot: CaseSnapshot, question: Question, findings: Sequence[Finding]
) -> Iterator[Disclosure]:
    """Yield the `findings` on the items of `question`, then those on its reference samples."""
    if question.kind_spec.concerns_documents:
        findings = [finding for finding in findings if finding.concern in _ALTERATION_FINDING_TYPES]
    item_ids = {sample.id for sample in questions.list_examined_samples(snapshot, question)}
    reference_ids = {sample.id for sample in _list_references(snapshot, question)}
    item_findings = [finding for finding in findings if item_ids.intersection(finding.samples)]
    reference_findings = [
        finding
        for finding in findings
        if item_ids.isdisjoint(finding.samples) and reference_ids.intersection(finding.samples)
    ]
    for finding in (*item_findings, *reference_findings[:_MAX_REFERENCE_FINDING_COUNT]):
        message = strip_advice(finding.sentence)
        yield Disclosure(DisclosureType.FINDING, message, question.number, finding.samples)
    if omitted_count := len(reference_findings[_MAX_REFERENCE_FINDING_COUNT:]):
        message = (
            f"The full report lists {format_count(omitted_count, 'more finding')} on the writing "
            "that was compared."
        )
        yield Disclosure(DisclosureType.FINDING, message, question.number)


def _disclose_limitations(snapshot: CaseSnapshot) -> Iterator[Disclosure]:
    for question in questions.list_questions(snapshot):
        samples = suitability.list_compared_samples(snapshot, question)
        for message in suitability.list_limitations(snapshot, samples):
            yield Disclosure(DisclosureType.LIMITATION, message, question.number)


def _disclose_outstanding_items(case: Case, snapshot: CaseSnapshot) -> Iterator[Disclosure]:
    outstanding = find_outstanding_items(case, snapshot)
    for number, items in (*outstanding.question_items.items(), (None, outstanding.case_items)):
        for item in items:
            if not item.is_blocking:
                # One review covers all questions.
                question_number = None if item.remedy == Remedy.REVIEW else number
                yield Disclosure(DisclosureType.OUTSTANDING_ITEM, item.message, question_number)


def _disclose_explained_inconsistencies(case: Case, snapshot: CaseSnapshot) -> Iterator[Disclosure]:
    for inconsistency in find_inconsistencies(case, snapshot):
        if inconsistency.explanation:
            message = f"{inconsistency.message} Explanation: {inconsistency.explanation}"
            yield Disclosure(
                DisclosureType.EXPLAINED_INCONSISTENCY, message, inconsistency.question
            )


def _disclose_removed_files(case: Case, snapshot: CaseSnapshot) -> Iterator[Disclosure]:
    """Yield the counts of removed and of purged files, without their names."""
    for file_count, outcome in (
        (len(disclosure.list_removed_documents(case, snapshot)), "removed"),
        (len(snapshot.get_records(Purge)), "purged from the case file"),
    ):
        if file_count:
            yield Disclosure(
                DisclosureType.REMOVED_FILES,
                f"{format_count(file_count, 'other file')} had been added, and then {outcome}.",
            )
