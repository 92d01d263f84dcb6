"""The questions put to the laboratory, which organize opinions, evidence and the report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from weakref import WeakKeyDictionary

from workbench.core.case.records import Record, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework.case_details import get_details
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.casework.question_kinds import (
    WRITER_QUESTION,
    ComparisonTarget,
    QuestionKind,
    get_question_kind,
)
from workbench.core.casework.scales import ConclusionScale
from workbench.core.utils.text import format_list, natural_sort_key
from workbench.core.vocabulary import Kind, Role

TEXT_FIELD_LABELS = {
    "question": "Question asked",
    "first_proposition": "First proposition",
    "second_proposition": "Alternative proposition",
    "method": "How it was examined",
    "remarks": "Suitability and limitations",
}
"""Display label of each free-text field of `Question`."""
# A longer run of consecutive labels is abbreviated to "first to last".
_MAX_LISTED_RUN_LENGTH = 5


@dataclass(frozen=True, kw_only=True)
class Question(Record):
    """A question put to the laboratory.

    A case with no stored question has an implicit one with id 0: who wrote the questioned writing.
    """

    TYPE = "question"
    number: int = 1
    """Display number, unchanged when an earlier question is removed."""
    kind: str = WRITER_QUESTION.key
    picked: tuple[int, ...] | None = None
    """Item ids; None selects all current and future questioned samples that its kind accepts."""
    picked_against: tuple[int, ...] | None = None
    """Comparison sample ids; None selects every writer, or the rest of each item's document."""
    question: str = ""
    first_proposition: str = ""
    second_proposition: str = ""
    method: str = ""
    remarks: str = ""

    @property
    def kind_spec(self) -> QuestionKind:
        return get_question_kind(self.kind)


def _cache_per_snapshot[T](
    function: Callable[[CaseSnapshot, Question], T],
) -> Callable[[CaseSnapshot, Question], T]:
    """Memoize `function` per (snapshot, question), holding each snapshot weakly."""
    caches: WeakKeyDictionary[CaseSnapshot, dict[Question, T]] = WeakKeyDictionary()

    @wraps(function)
    def wrapper(snapshot: CaseSnapshot, question: Question) -> T:
        cache = caches.setdefault(snapshot, {})
        if question not in cache:
            cache[question] = function(snapshot, question)
        return cache[question]

    return wrapper


def list_questions(snapshot: CaseSnapshot) -> list[Question]:
    """Return the questions sorted by number, or the implicit one if none is stored."""
    stored_questions = sorted(snapshot.get_records(Question), key=lambda question: question.number)
    return stored_questions or [
        Question(**{name: getattr(get_details(snapshot), name) for name in TEXT_FIELD_LABELS})
    ]


def find_question(snapshot: CaseSnapshot, number: int) -> Question | None:
    return next(
        (question for question in list_questions(snapshot) if question.number == number), None
    )


def is_explicit(question: Question) -> bool:
    """Return True if `question` is stored or has any text, False for the implicit default."""
    return bool(question.id or any(getattr(question, name) for name in TEXT_FIELD_LABELS))


def sort_samples(snapshot: CaseSnapshot, samples: Iterable[Sample]) -> list[Sample]:
    """Sort samples by exhibit label, then by id."""
    return sorted(
        samples,
        key=lambda sample: (
            natural_sort_key(snapshot.documents[sample.document].exhibit),
            sample.id,
        ),
    )


def format_sample_labels(
    snapshot: CaseSnapshot, samples: Iterable[Sample], max_count: int = 10
) -> str:
    """Format sample labels as a list, such as "Q1 to Q9, Q12 (Payee) and Q12 (the rest)"."""
    names = []
    for sample in samples:
        name = snapshot.documents[sample.document].exhibit
        if sample.page is not None or snapshot.get_document_samples(sample.document)[1:]:
            part = snapshot.get_label(sample).removeprefix(name).removeprefix(", ")
            name += f" ({part})" if part else ""
        names.append(name)
    return _format_labels(names, max_count)


def format_item_labels(
    snapshot: CaseSnapshot, kind_spec: QuestionKind, items: Iterable[Sample], max_count: int = 10
) -> str:
    """Format the labels of `items`, or of their documents if `kind_spec` concerns those."""
    if not kind_spec.concerns_documents:
        return format_sample_labels(snapshot, items, max_count)
    return _format_labels([snapshot.documents[item.document].exhibit for item in items], max_count)


def _format_labels(names: Sequence[str], max_count: int) -> str:
    runs = _group_consecutive_labels(names)
    parts = [
        name
        for run in runs
        for name in ([f"{run[0]} to {run[-1]}"] if run[_MAX_LISTED_RUN_LENGTH:] else run)
    ]
    return format_list(parts, max_count)


def _group_consecutive_labels(labels: Sequence[str]) -> list[list[str]]:
    """Split `labels` into runs with consecutive numeric suffixes, such as Q1, Q2, Q3."""
    runs: list[list[str]] = []
    expected_label = None
    for label in labels:
        if label != expected_label:
            runs.append([])
        runs[-1].append(label)
        stem = label.rstrip("0123456789")
        expected_label = f"{stem}{int(label[len(stem) :]) + 1}" if stem != label else None
    return runs


def list_selectable_items(snapshot: CaseSnapshot, kind_spec: QuestionKind) -> list[Sample]:
    """Return the questioned samples, or each document's oldest if `kind_spec` concerns those."""
    questioned = sort_samples(snapshot, snapshot.get_samples_by_role(Role.QUESTIONED))
    if not kind_spec.concerns_documents:
        return questioned
    oldest_by_document: dict[str, Sample] = {}
    for sample in questioned:
        oldest_by_document.setdefault(sample.document, sample)
    return list(oldest_by_document.values())


@_cache_per_snapshot
def list_items(snapshot: CaseSnapshot, question: Question) -> list[Sample]:
    """Return the questioned samples that `question` is about, sorted by label."""
    if question.kind_spec.concerns_documents:
        documents = {
            sample.document for sample in get_existing_samples(snapshot, question.picked or ())
        }
        return [
            item
            for item in list_selectable_items(snapshot, question.kind_spec)
            if question.picked is None or item.document in documents
        ]
    questioned = snapshot.get_samples_by_role(Role.QUESTIONED)
    if question.picked is None:
        reference_ids = set(question.picked_against or ())
        kinds = _get_default_writing_kinds(snapshot, question)
        accepted_samples = (
            sample
            for sample in questioned
            if question.kind_spec.accepts_sample(snapshot, sample) and sample.kind in kinds
        )
        return sort_samples(
            snapshot, (sample for sample in accepted_samples if sample.id not in reference_ids)
        )
    selected_ids = set(question.picked)
    return sort_samples(snapshot, (sample for sample in questioned if sample.id in selected_ids))


@_cache_per_snapshot
def list_writers(snapshot: CaseSnapshot, question: Question) -> list[str]:
    """Return the writers of `question`, sorted by display name so blind codes stay hidden."""
    if question.kind_spec.comparison_target != ComparisonTarget.WRITERS:
        return []
    selected_ids = None if question.picked_against is None else set(question.picked_against)
    kinds = _get_default_writing_kinds(snapshot, question) | {
        sample.kind for sample in list_items(snapshot, question)
    }
    names = (
        name
        for name, writer_samples in snapshot.writers.items()
        if any(
            sample.kind in kinds if selected_ids is None else sample.id in selected_ids
            for sample in writer_samples
        )
    )
    return sorted(names, key=lambda name: natural_sort_key(snapshot.get_writer_display_name(name)))


def _get_default_writing_kinds(snapshot: CaseSnapshot, question: Question) -> set[Kind]:
    """Return the kinds of writing that `question` accepts when no samples are selected."""
    if question.kind_spec.exclusive_writing_kind:
        return {question.kind_spec.exclusive_writing_kind}
    return set(Kind) - {
        other_question.kind_spec.exclusive_writing_kind
        for other_question in list_questions(snapshot)
    }


def list_examined_samples(snapshot: CaseSnapshot, question: Question) -> list[Sample]:
    """Return the items of `question`, or all samples of their documents if it concerns those."""
    items = list_items(snapshot, question)
    if not question.kind_spec.concerns_documents:
        return items
    return [sample for item in items for sample in snapshot.get_document_samples(item.document)]


def list_reference_samples(
    snapshot: CaseSnapshot, question: Question, selected_items: Sequence[Sample] | None = None
) -> list[Sample]:
    """Return the samples that the items, or `selected_items`, are compared with.

    The result is empty for a series question, and for one that concerns documents.
    """
    if question.kind_spec.comparison_target != ComparisonTarget.THE_REST:
        return [
            sample for name in list_writers(snapshot, question) for sample in snapshot.writers[name]
        ]
    all_items = list_items(snapshot, question)
    if question.picked_against is None:
        reference_samples = [
            sample
            for item in (all_items if selected_items is None else selected_items)
            for sample in _find_enclosing_samples(snapshot, item)
        ]
    else:
        reference_samples = get_existing_samples(snapshot, question.picked_against)
    item_ids = {sample.id for sample in all_items}
    return sort_samples(
        snapshot, {sample for sample in reference_samples if sample.id not in item_ids}
    )


def _find_enclosing_samples(snapshot: CaseSnapshot, item: Sample) -> list[Sample]:
    """Return the sample that encloses `item`, or all its siblings if there is none.

    Other marked parts are otherwise excluded, because they may have other writers.
    """
    siblings = [sample for sample in snapshot.get_document_samples(item.document) if sample != item]
    for page in (item.page, None):
        if enclosing_samples := [
            sample for sample in siblings if sample.page == page and not sample.outline
        ]:
            return enclosing_samples
    return siblings


def is_ready(snapshot: CaseSnapshot, question: Question) -> bool:
    """Return True if `question` has enough items and comparison samples to be examined."""
    kind_spec = question.kind_spec
    return len(list_items(snapshot, question)) >= kind_spec.min_item_count and (
        kind_spec.comparison_target in (ComparisonTarget.EACH_OTHER, ComparisonTarget.NONE)
        or bool(list_reference_samples(snapshot, question))
    )


def get_existing_samples(snapshot: CaseSnapshot, sample_ids: Iterable[int]) -> list[Sample]:
    """Return the samples for `sample_ids`, skipping ids that are no longer in the case."""
    return [
        snapshot.samples[sample_id] for sample_id in sample_ids if sample_id in snapshot.samples
    ]


def list_unassigned_samples(snapshot: CaseSnapshot) -> list[Sample]:
    """Return the questioned samples that no question uses as an item or for comparison."""
    covered_ids = {
        sample.id
        for question in list_questions(snapshot)
        for sample in (
            *list_examined_samples(snapshot, question),
            *list_reference_samples(snapshot, question),
        )
    }
    return sort_samples(
        snapshot,
        (
            sample
            for sample in snapshot.get_samples_by_role(Role.QUESTIONED)
            if sample.id not in covered_ids
        ),
    )


def format_question(snapshot: CaseSnapshot, question: Question) -> str:
    """Return the question's own text, or else its kind's template filled with item labels."""
    if question.question:
        return question.question
    kind_spec, item_samples = question.kind_spec, list_items(snapshot, question)
    if len(item_samples) < kind_spec.min_item_count:
        return kind_spec.title
    plural_template = kind_spec.plural_question_template if item_samples[1:] else ""
    return (plural_template or kind_spec.question_template).format(
        items=format_item_labels(snapshot, kind_spec, item_samples)
    )


def format_propositions(snapshot: CaseSnapshot, question: Question) -> tuple[str, str]:
    """Return the examiner's two propositions, defaulting to those of the question's kind."""
    kind_spec, item_samples = question.kind_spec, list_items(snapshot, question)
    item_text = format_item_labels(snapshot, kind_spec, item_samples) or "the questioned writing"
    # Take items one at a time: for several jointly, two propositions are not exhaustive.
    item_text = f"the item (each of {item_text} in turn)" if item_samples[1:] else item_text
    return (
        question.first_proposition or kind_spec.first_proposition.format(items=item_text),
        question.second_proposition or kind_spec.second_proposition.format(items=item_text),
    )


def get_scale(snapshot: CaseSnapshot, question: Question) -> ConclusionScale:
    """Return the graded scale of `question`; empty if it compares no writing."""
    kind_spec = question.kind_spec
    return (
        ()
        if kind_spec.concerns_documents
        else kind_spec.adapt_scale(get_laboratory(snapshot).scale)
    )


def list_conclusions(snapshot: CaseSnapshot, question: Question) -> ConclusionScale:
    """Return the conclusions offered for `question`; empty for a free-form question."""
    return *get_scale(snapshot, question), *question.kind_spec.conclusions
