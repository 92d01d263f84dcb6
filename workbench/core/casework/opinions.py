"""The examiner's opinions. This module never reads automated scores."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import ClassVar

import msgspec

from workbench.core.case.records import Record, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.casework import conclusions, questions
from workbench.core.casework.question_kinds import (
    WRITER_QUESTION,
    ComparisonTarget,
    QuestionKind,
    get_question_kind,
)
from workbench.core.casework.questions import Question, format_sample_labels, get_existing_samples
from workbench.core.casework.scales import (
    ALTERED_STEPS,
    NINE_STEP_SCALE,
    RETIRED_SIGNATURE_SCALE,
    ConclusionScale,
    ScaleStep,
    compute_support,
    find_step_index,
)
from workbench.core.utils.text import format_list, natural_sort_key
from workbench.core.vocabulary import Kind

# Steps from "Probable" upwards, which can apply to only one writer per sample.
SINGLE_WRITER_STEPS = NINE_STEP_SCALE[:3]


@dataclass(frozen=True, kw_only=True)
class Opinion(Record):
    """A conclusion on one or more of a question's items, compared with `known`."""

    TYPE = "opinion"
    AUTHOR: ClassVar = "The examiner"
    question: int = 1
    """The question's number."""
    kind: str = WRITER_QUESTION.key
    sample: int
    more_samples: tuple[int, ...] = ()
    known: tuple[int, ...]
    """Ids of the comparison samples; empty if there are none besides the items.

    Writers are referenced through their samples, so renaming one does not affect the opinion.
    """
    writing: str
    """Hash of all compared samples' fingerprints when the opinion was recorded."""
    step: ScaleStep
    """For a free-form question, its name is the examiner's conclusion."""
    basis: str
    explanation: str = ""
    """The examiner's explanation of any inconsistency with the case record."""
    as_of: int = 0
    """Id of the last audit entry that the examiner saw.

    It is 0 in records of release 0.1.0, so use `audit_queries.find_snapshot_entry`.
    """
    time: str = ""
    who: str = ""

    @property
    def item_ids(self) -> tuple[int, ...]:
        return self.sample, *self.more_samples

    @property
    def kind_spec(self) -> QuestionKind:
        return get_question_kind(self.kind)

    @property
    def comparison_target(self) -> ComparisonTarget:
        return self.kind_spec.comparison_target

    @property
    def reference_ids(self) -> tuple[int, ...]:
        """Ids of the comparison samples: `known`, or else `item_ids` if those are compared."""
        return self.known or (() if self.kind_spec.concerns_documents else self.item_ids)

    def covers_pair(self, ids_a: Collection[int], ids_b: Collection[int]) -> bool:
        """Return True if it covers a pair of distinct samples, one from each collection."""
        for first_ids, second_ids in ((ids_a, ids_b), (ids_b, ids_a)):
            matched_items = {sample_id for sample_id in self.item_ids if sample_id in first_ids}
            matched_references = {
                sample_id for sample_id in self.reference_ids if sample_id in second_ids
            }
            if matched_items and matched_references and len(matched_items | matched_references) > 1:
                return True
        return False

    def overlaps(self, other_opinion: Opinion) -> bool:
        """Return True if both opinions answer one question for the same sample pair or document.

        Alterations of different kinds do not overlap.
        """
        if self.question != other_opinion.question:
            return False
        if self.kind_spec.concerns_documents:
            alteration_count = len({self.step, other_opinion.step}.intersection(ALTERED_STEPS))
            return alteration_count < 2 and bool(set(self.item_ids) & set(other_opinion.item_ids))
        return self.covers_pair(set(other_opinion.item_ids), set(other_opinion.reference_ids))


def get_opinion_scale(snapshot: CaseSnapshot, opinion: Opinion) -> ConclusionScale:
    """Return the graded scale that applies to `opinion`; empty if there is none."""
    question = questions.find_question(snapshot, opinion.question)
    scale = questions.get_scale(snapshot, question) if question else ()
    is_retired = opinion.step in RETIRED_SIGNATURE_SCALE and opinion.step not in scale
    return RETIRED_SIGNATURE_SCALE if is_retired else scale


def compute_opinion_support(snapshot: CaseSnapshot, opinion: Opinion) -> float:
    """Return the support of `opinion`, from 1 (same writer) to -1 (different writers)."""
    return compute_support(get_opinion_scale(snapshot, opinion), opinion.step)


def list_question_opinions(snapshot: CaseSnapshot, question: Question) -> list[Opinion]:
    """Return the opinions on at least one current item of `question`, in item order."""
    item_indices = {
        sample.id: index for index, sample in enumerate(questions.list_items(snapshot, question))
    }
    question_opinions = (
        opinion for opinion in snapshot.get_records(Opinion) if opinion.question == question.number
    )
    active_opinions = (
        opinion
        for opinion in question_opinions
        if not item_indices.keys().isdisjoint(opinion.item_ids)
    )
    return sorted(
        active_opinions,
        key=lambda opinion: min(
            item_indices.get(item_id, len(item_indices)) for item_id in opinion.item_ids
        ),
    )


def list_active_opinions(snapshot: CaseSnapshot) -> list[Opinion]:
    """Return the opinions on the current items of every question, in question order."""
    return [
        opinion
        for question in questions.list_questions(snapshot)
        for opinion in list_question_opinions(snapshot, question)
    ]


def list_opinion_writers(snapshot: CaseSnapshot, opinion: Opinion) -> list[str]:
    """Return the unblinded names of the known writers that `opinion` covers."""
    known_samples = (
        get_existing_samples(snapshot, opinion.known)
        if opinion.comparison_target == ComparisonTarget.WRITERS
        else []
    )
    return sorted(
        {sample.writer for sample in known_samples if sample.writer}, key=natural_sort_key
    )


def select_comparable_samples(
    snapshot: CaseSnapshot, writer: str, samples: Iterable[Sample]
) -> list[Sample]:
    """Return `writer`'s signatures, other writing or both, matching the kinds in `samples`.

    Falls back to all the writer's samples if none match.
    """
    signature_flags, writer_samples = (
        {sample.kind == Kind.SIGNATURE for sample in samples},
        snapshot.writers[writer],
    )
    return [
        sample for sample in writer_samples if (sample.kind == Kind.SIGNATURE) in signature_flags
    ] or writer_samples


def format_writer_with_exhibits(
    snapshot: CaseSnapshot, writer: str, matching_samples: Iterable[Sample] = ()
) -> str:
    """Format a writer with their exhibits, such as "Writer A (exhibits K1 and K2)".

    If `matching_samples` is given, signatures and other writing are each listed only if it contains
    some.
    """

    def get_label(sample: Sample) -> str:
        """Use the exhibit label for signatures, so that a specimen sheet is listed once."""
        is_signature = sample.kind == Kind.SIGNATURE
        return (
            snapshot.documents[sample.document].exhibit
            if is_signature
            else snapshot.get_label(sample)
        )

    labels = list(
        dict.fromkeys(map(get_label, select_comparable_samples(snapshot, writer, matching_samples)))
    )
    return (
        f"{snapshot.get_writer_display_name(writer)} (exhibit{'s' * (len(labels) > 1)} "
        f"{format_list(labels)})"
    )


def format_opinion_items(snapshot: CaseSnapshot, opinion: Opinion) -> str:
    """Return the labels of all items of `opinion`, such as "Q1 and Q2"."""
    items = get_existing_samples(snapshot, opinion.item_ids)
    labels = questions.format_item_labels(snapshot, opinion.kind_spec, items, len(items))
    return labels or "writing that has been removed"


def format_opinion_writers(snapshot: CaseSnapshot, opinion: Opinion) -> str:
    """Describe the writers of `opinion`, by name or by the labels of their samples."""
    if not opinion.known:
        return "one and the same person"
    if opinion.comparison_target != ComparisonTarget.WRITERS:
        reference_samples = get_existing_samples(snapshot, opinion.known)
        labels = format_sample_labels(snapshot, reference_samples, len(reference_samples))
        return f"the writer of {labels or 'removed writing'}"
    writers = list_opinion_writers(snapshot, opinion)
    if len(writers) == 1:
        return format_writer_with_exhibits(
            snapshot, writers[0], get_existing_samples(snapshot, opinion.known)
        )
    # Sort by display name: the order of the real names would reveal the blind codes.
    names = sorted(map(snapshot.get_writer_display_name, writers), key=natural_sort_key)
    return f"each of {format_list(names, len(names))}" if names else "a writer who has been removed"


def format_compared_samples(snapshot: CaseSnapshot, opinion: Opinion) -> str:
    """Describe the comparison by exhibit labels only, such as "Q1 against K1 and K2"."""
    item_labels, reference_labels = (
        questions.format_item_labels(
            snapshot, opinion.kind_spec, get_existing_samples(snapshot, sample_ids)
        )
        for sample_ids in (opinion.item_ids, opinion.known)
    )
    return f"{item_labels} against {reference_labels}" if reference_labels else item_labels


def format_conclusion(snapshot: CaseSnapshot, opinion: Opinion) -> str:
    """Format `opinion` as one sentence, such as "Anna (exhibit K1) probably wrote Q1." """
    step, item_text = opinion.step, format_opinion_items(snapshot, opinion)
    meaning = step.meaning.replace(Opinion.AUTHOR, opinion.AUTHOR)
    if opinion.kind_spec.concerns_documents:
        return f"{item_text}: {step.name}" + (f". {meaning}" if meaning else "")
    if conclusions.is_complete_template(meaning):
        return conclusions.fill_template(meaning, _build_conclusion_terms(snapshot, opinion))
    reference_text = format_opinion_writers(snapshot, opinion) if opinion.known else "each other"
    return f"{item_text}, compared with {reference_text}: {step.name}. {meaning}".strip()


def _build_conclusion_terms(
    snapshot: CaseSnapshot, opinion: Opinion
) -> conclusions.ConclusionTerms:
    writer_text, item_text = (
        format_opinion_writers(snapshot, opinion),
        format_opinion_items(snapshot, opinion),
    )
    names = sorted(
        map(snapshot.get_writer_display_name, list_opinion_writers(snapshot, opinion)),
        key=natural_sort_key,
    )
    denial = f"{writer_text} did not write"
    if len(names) == 2:
        denial = "neither {} nor {} wrote".format(*names)
    elif len(names) > 2:
        denial = f"none of {format_list(names, len(names))} wrote"
    # "Did not write Q1 and Q2" is ambiguous: the writer could have written one of them.
    any_item, items = item_text, get_existing_samples(snapshot, opinion.item_ids)
    if opinion.known and opinion.more_samples:
        labels = (format_sample_labels(snapshot, [item]) for item in items)
        any_item = " or ".join(labels) if len(items) == 2 else f"any of {item_text}"
    return conclusions.ConclusionTerms(
        writer=writer_text,
        denial=denial,
        other_writer="someone else" if opinion.known else "different people",
        items=item_text,
        any_item=any_item,
        item_pronoun="them" if opinion.more_samples else "it",
        starts_with_name=len(names) == 1,
    )


def get_opinion_stale_reason(snapshot: CaseSnapshot, opinion: Opinion) -> str | None:
    """Return why `opinion` must be recorded again, or None if it is still valid."""
    question = questions.find_question(snapshot, opinion.question)
    if question is None or question.kind != opinion.kind:
        return "The question has changed since this opinion was recorded."
    items = get_existing_samples(snapshot, opinion.item_ids)
    if opinion.writing != hash_examined_writing(snapshot, opinion):
        return "The questioned or known writing has changed since this opinion was recorded."
    current_item_ids = {sample.id for sample in questions.list_items(snapshot, question)}
    reference_samples = questions.list_reference_samples(snapshot, question, items)
    if opinion.comparison_target == ComparisonTarget.THE_REST:
        is_reference_valid = set(opinion.known) == {sample.id for sample in reference_samples}
    else:
        is_reference_valid = set(opinion.known) <= (
            {sample.id for sample in reference_samples} or current_item_ids
        )
    if not is_reference_valid or not current_item_ids.issuperset(opinion.item_ids):
        return "The question's items have changed since this opinion was recorded."
    is_graded = not (
        opinion.kind_spec.is_free_form or opinion.step in opinion.kind_spec.conclusions
    )
    if is_graded and find_step_index(get_opinion_scale(snapshot, opinion), opinion.step) is None:
        return "The laboratory's scale has changed since this opinion was recorded."
    return None


def _group_reference_samples(snapshot: CaseSnapshot, opinion: Opinion) -> list[list[Sample]]:
    """Return the current comparison samples of `opinion`, one list per writer."""
    known_samples = get_existing_samples(snapshot, opinion.known)
    if opinion.comparison_target != ComparisonTarget.WRITERS:
        return [known_samples]
    return [
        select_comparable_samples(
            snapshot, writer, (sample for sample in known_samples if sample.writer == writer)
        )
        for writer in list_opinion_writers(snapshot, opinion)
    ]


def hash_examined_writing(snapshot: CaseSnapshot, opinion: Opinion) -> str:
    """Hash the compared samples' fingerprints, or the originals if `opinion` concerns those."""
    items = get_existing_samples(snapshot, opinion.item_ids)
    if opinion.kind_spec.concerns_documents:
        return compute_sha256(msgspec.json.encode(sorted(item.document for item in items)))
    fingerprints = sorted(
        [(sample.id, snapshot.compute_fingerprint(sample)) for sample in group]
        for group in (items, *_group_reference_samples(snapshot, opinion))
    )
    return compute_sha256(msgspec.json.encode(fingerprints))


def describe_missing_opinions(snapshot: CaseSnapshot, question: Question) -> list[str]:
    """Return a message for each item, item pair or writer of `question` with no opinion."""
    question_opinions = list_question_opinions(snapshot, question)
    opinion_indices_by_sample: dict[int, list[int]] = defaultdict(list)
    for index, opinion in enumerate(question_opinions):
        for sample_id in (*opinion.item_ids, *opinion.known):
            opinion_indices_by_sample[sample_id].append(index)
    items_by_opinion_indices: dict[tuple[int, ...], list[Sample]] = defaultdict(list)
    for item in questions.list_items(snapshot, question):
        items_by_opinion_indices[tuple(opinion_indices_by_sample[item.id])].append(item)
    uncovered_items = items_by_opinion_indices.pop((), [])
    uncovered_labels = questions.format_item_labels(snapshot, question.kind_spec, uncovered_items)
    messages = [f"There is no opinion on {uncovered_labels}."] if uncovered_items else []
    if question.kind_spec.comparison_target == ComparisonTarget.EACH_OTHER:
        linked_sets = merge_overlapping_sets(
            [(*opinion.item_ids, *opinion.known) for opinion in question_opinions]
        )
        set_labels = [
            format_sample_labels(snapshot, get_existing_samples(snapshot, sorted(sample_ids)), 3)
            for sample_ids in linked_sets
        ]
        return messages + [
            f"There is no opinion on whether the writer of {set_labels[0]} also wrote {label}."
            for label in set_labels[1:]
        ]
    writer_sets = [set(list_opinion_writers(snapshot, opinion)) for opinion in question_opinions]
    for opinion_indices, items in items_by_opinion_indices.items():
        covered_writers = set().union(*(writer_sets[index] for index in opinion_indices))
        if uncovered_writers := [
            name
            for name in questions.list_writers(snapshot, question)
            if name not in covered_writers
        ]:
            names = format_list(map(snapshot.get_writer_display_name, uncovered_writers))
            messages.append(
                f"There is no opinion on {format_sample_labels(snapshot, items)} for {names}."
            )
    return messages


def merge_overlapping_sets(links: Iterable[Iterable[int]]) -> list[set[int]]:
    """Return the connected components formed by merging the `links` that share a member."""
    components: list[set[int]] = []
    for link in map(set, links):
        overlapping = [component for component in components if not component.isdisjoint(link)]
        components = [component for component in components if component.isdisjoint(link)] + [
            link.union(*overlapping)
        ]
    return sorted(components, key=min)
