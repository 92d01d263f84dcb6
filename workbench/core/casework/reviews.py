"""Technical review by a second examiner. Each step is permanent and logged as the reviewer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from workbench.core.case import writer_codes
from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name
from workbench.core.case.records import BlindReview, Record
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.casework import audit_queries, opinions, questions
from workbench.core.casework.case_details import validate_text
from workbench.core.casework.document_observations import DocumentObservation
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.casework.notes.suitability import SuitabilityAssessment
from workbench.core.casework.opinion_edits import require_no_overlap
from workbench.core.casework.opinions import Opinion
from workbench.core.errors import WorkbenchError
from workbench.core.examination.observations import Observation
from workbench.core.utils.name_matching import is_possible_name_match
from workbench.core.utils.text import casefold_name, format_count, format_list


@dataclass(frozen=True)
class Verdict:
    """A reviewer's agreement or disagreement with the opinion whose id is `opinion`."""

    opinion: int
    agrees: bool
    remark: str = ""


@dataclass(frozen=True, kw_only=True)
class Review(Record):
    TYPE = "review"
    reviewer: str
    namesake: bool = False
    """True if the reviewer confirmed that they are not the examiner with a similar name."""
    agrees: bool
    """True if the reviewer agrees with every opinion."""
    verdicts: tuple[Verdict, ...] = ()
    """Empty in records of release 0.1.0, which had one overall verdict; use `get_verdict`."""
    remarks: str
    blind_review: int = 0
    """Id of the `BlindReview` that this review completes, or 0."""
    as_of: int = 0
    time: str = ""

    @property
    def verdict_text(self) -> str:
        return self.format_verdict(is_past=False)

    def format_verdict(self, *, is_past: bool) -> str:
        """Return the verdict as a verb phrase, such as "agrees with 1 of the 2 opinions"."""
        positive, negative = (
            ("agreed", "did not agree") if is_past else ("agrees", "does not agree")
        )
        agreed_count = sum(verdict.agrees for verdict in self.verdicts)
        if agreed_count and not self.agrees:
            opinion_count = format_count(len(self.verdicts), "opinion")
            return f"{positive} with {agreed_count} of the {opinion_count}"
        return positive if self.agrees else negative


@dataclass(frozen=True, kw_only=True)
class SecondOpinion(Opinion):
    """An opinion that a reviewer recorded before seeing the examiner's."""

    TYPE = "second opinion"
    AUTHOR = "The reviewer"
    blind_review: int = 0


def list_examiners(snapshot: CaseSnapshot) -> list[str]:
    """Return the names of the report's signer and of every author of an opinion."""
    opinion_authors = (opinion.who for opinion in snapshot.get_records(Opinion))
    return [
        name
        for name in dict.fromkeys((get_laboratory(snapshot).examiner, *opinion_authors))
        if name
    ]


def find_matching_examiner(snapshot: CaseSnapshot, reviewer: str) -> str | None:
    """Return the examiner whose name may match `reviewer`, or None."""
    return next(
        (name for name in list_examiners(snapshot) if is_possible_name_match(name, reviewer)), None
    )


def validate_reviewer(snapshot: CaseSnapshot, reviewer: str, *, is_namesake: bool = False) -> str:
    """Return the normalized `reviewer` name, if there is an opinion for them to review.

    A name equal to an examiner's is rejected; a similar one requires `is_namesake`.
    """
    reviewer = validate_name(reviewer, "The reviewer's name")
    if not opinions.list_active_opinions(snapshot):
        raise WorkbenchError("There is no opinion to review yet.")
    if casefold_name(reviewer) in map(casefold_name, list_examiners(snapshot)):
        raise WorkbenchError("The reviewer must be someone other than the examiner.")
    if not is_namesake and (examiner := find_matching_examiner(snapshot, reviewer)):
        raise WorkbenchError(
            f"The reviewer must be someone other than the examiner, and “{reviewer}” may be "
            f"“{examiner}”. If they are two people, say so."
        )
    return reviewer


def begin_blind_review(case: Case, reviewer: str, *, is_namesake: bool = False) -> BlindReview:
    """Hide the opinions, names and results, so that the reviewer can form their own."""
    snapshot = case.get_snapshot()
    snapshot.visibility.require_opinions("Another review")
    reviewer = validate_reviewer(snapshot, reviewer, is_namesake=is_namesake)
    if has_seen_opinions(snapshot, reviewer):
        raise WorkbenchError(f"{reviewer} has already seen the examiner's opinions in this case.")
    message = "Began a review, with the examiner's opinions hidden."
    blind_review = BlindReview(
        reviewer=reviewer,
        namesake=is_namesake,
        as_of=snapshot.entry_id,
        begun=audit_log.get_timestamp(),
    )
    with replace(case, examiner=reviewer).begin_transaction(
        message, AuditEffect.PERMANENT
    ) as transaction:
        stored_review = transaction.add_record(blind_review)
        if not snapshot.visibility.can_see_names:
            writer_codes.store_fallback_codes(transaction)
        writer_codes.assign_missing_codes(transaction)
        return stored_review


def has_seen_opinions(snapshot: CaseSnapshot, reviewer: str) -> bool:
    """Return True if `reviewer` matches an earlier reviewer, and so cannot review blind."""
    previous_reviewers = [review.reviewer for review in snapshot.get_records(Review)]
    previous_reviewers += [review.reviewer for review in snapshot.get_records(BlindReview)]
    return any(is_possible_name_match(name, reviewer) for name in previous_reviewers)


def can_start_blind_review(case: Case, snapshot: CaseSnapshot) -> bool:
    """Return True if there are unreviewed opinions and the current user is not an examiner."""
    user = case.examiner
    if (
        not snapshot.get_records(Opinion)
        or snapshot.get_records(Review)
        or has_seen_opinions(snapshot, user)
    ):
        return False
    return user not in list_examiners(snapshot) and not find_matching_examiner(snapshot, user)


def get_active_blind_review(snapshot: CaseSnapshot) -> BlindReview | None:
    """Return the blind review in progress at the time of `snapshot`, or None."""
    return next((review for review in snapshot.get_records(BlindReview) if not review.ended), None)


def list_second_opinions(snapshot: CaseSnapshot, blind_review_id: int) -> list[SecondOpinion]:
    return [
        opinion
        for opinion in snapshot.get_records(SecondOpinion)
        if opinion.blind_review == blind_review_id
    ]


def list_reviewer_opinions(snapshot: CaseSnapshot, review: Review) -> list[SecondOpinion]:
    """Return the opinions recorded in the blind phase of `review`."""
    return list_second_opinions(snapshot, review.blind_review)


def record_second_opinion(
    case: Case, snapshot: CaseSnapshot, opinion: Opinion, replaced_opinion: Opinion | None = None
) -> SecondOpinion:
    """Store the reviewer's opinion, which can be replaced only until the blind review ends."""
    if not (review := get_active_blind_review(snapshot)):
        raise create_conflict_error()
    require_no_overlap(
        snapshot, opinion, list_second_opinions(snapshot, review.id), replaced_opinion
    )
    second_opinion = SecondOpinion(**vars(opinion), blind_review=review.id)
    message = (
        f"Recorded, as reviewer, “{opinion.step.name}” on "
        f"{opinions.format_compared_samples(snapshot, opinion)}."
    )
    with replace(case, examiner=review.reviewer).begin_transaction(
        message, AuditEffect.PERMANENT
    ) as transaction:
        if review not in transaction.get_records(BlindReview):
            raise create_conflict_error()
        if replaced_opinion:
            transaction.remove_record(replaced_opinion.id)
        return transaction.add_record(
            replace(second_opinion, time=audit_log.get_timestamp(), who=review.reviewer)
        )


def end_blind_review(case: Case, review: BlindReview) -> None:
    """Reveal the examiner's opinions and make the reviewer's opinions final."""
    message = "Asked, as reviewer, to see the examiner's opinions."
    with replace(case, examiner=review.reviewer).begin_transaction(
        message, AuditEffect.PERMANENT
    ) as transaction:
        writer_codes.store_fallback_codes(transaction)
        observation_ids = tuple(
            observation.id
            for record_type in (Observation, DocumentObservation)
            for observation in transaction.get_records(record_type)
            if observation.id > review.id
        )
        transaction.update_record(
            review, ended=audit_log.get_timestamp(), observations=observation_ids
        )


def exclude_reviewer_observations[R: Record](
    snapshot: CaseSnapshot, observations: Iterable[R]
) -> list[R]:
    """Return `observations` without those recorded during a blind review."""
    reviewer_observation_ids = {
        observation_id
        for review in snapshot.get_records(BlindReview)
        for observation_id in review.observations
    }
    return [
        observation
        for observation in observations
        if observation.id not in reviewer_observation_ids
    ]


def list_unfinished_reviews(snapshot: CaseSnapshot) -> list[BlindReview]:
    """Return the blind reviews that have no verdicts yet."""
    completed_ids = {review.blind_review for review in snapshot.get_records(Review)}
    return [
        review for review in snapshot.get_records(BlindReview) if review.id not in completed_ids
    ]


def find_unfinished_review(snapshot: CaseSnapshot, reviewer: str) -> BlindReview | None:
    """Return `reviewer`'s blind review that has no verdicts yet, or None."""
    matching_reviews = (
        review
        for review in list_unfinished_reviews(snapshot)
        if is_possible_name_match(review.reviewer, reviewer)
    )
    return next(matching_reviews, None)


def build_review(
    snapshot: CaseSnapshot,
    reviewer: str,
    verdicts: Sequence[Verdict],
    remarks: str = "",
    *,
    is_namesake: bool = False,
) -> Review:
    """Return a validated, unsaved review of the opinions in `snapshot`."""
    snapshot.visibility.require_opinions("Another review")
    reviewer = validate_reviewer(snapshot, reviewer, is_namesake=is_namesake)
    verdicts_by_opinion = {
        verdict.opinion: replace(verdict, remark=validate_text(verdict.remark))
        for verdict in verdicts
    }
    active_opinions, remarks = opinions.list_active_opinions(snapshot), validate_text(remarks)
    for opinion in active_opinions:
        subject = f"the opinion on {opinions.format_compared_samples(snapshot, opinion)}"
        if opinions.get_opinion_stale_reason(snapshot, opinion):
            raise WorkbenchError(
                f"The examiner must first record {subject} again: it is out of date."
            )
        if opinion.id not in verdicts_by_opinion:
            raise WorkbenchError(f"State whether the reviewer agrees with {subject}.")
        if not (
            verdicts_by_opinion[opinion.id].agrees
            or verdicts_by_opinion[opinion.id].remark
            or remarks
        ):
            raise WorkbenchError(f"State why the reviewer does not agree with {subject}.")
    blind_review = find_unfinished_review(snapshot, reviewer)
    return Review(
        reviewer=reviewer,
        namesake=is_namesake and find_matching_examiner(snapshot, reviewer) is not None,
        agrees=all(verdicts_by_opinion[opinion.id].agrees for opinion in active_opinions),
        verdicts=tuple(verdicts_by_opinion[opinion.id] for opinion in active_opinions),
        remarks=remarks,
        blind_review=blind_review.id if blind_review else 0,
        as_of=snapshot.entry_id,
    )


def record_review(case: Case, review: Review) -> Review:
    """Store `review` permanently. It can be superseded by a later one, but not undone."""
    message = f"Reviewed the opinions. {review.reviewer} {review.verdict_text}."
    with replace(case, examiner=review.reviewer).begin_transaction(
        message, AuditEffect.PERMANENT
    ) as transaction:
        return transaction.add_record(replace(review, time=audit_log.get_timestamp()))


def get_verdict(review: Review, opinion: Opinion) -> Verdict | None:
    """Return the verdict on `opinion`, or None if `review` did not cover it."""
    if not review.verdicts:
        return Verdict(opinion.id, review.agrees) if opinion.id < review.id else None
    return next((verdict for verdict in review.verdicts if verdict.opinion == opinion.id), None)


def get_lapse_reason(case: Case, snapshot: CaseSnapshot, review: Review) -> str | None:
    """Return why `review` no longer covers the case, or None if it still does."""
    reviewed_state, current_state = (
        _load_reviewed_state(case, review),
        _extract_reviewed_state(snapshot),
    )
    changed_parts = [part for part in current_state if current_state[part] != reviewed_state[part]]
    return f"The {format_list(changed_parts)} have changed since." if changed_parts else None


@lru_cache(maxsize=8)
def _load_reviewed_state(case: Case, review: Review) -> dict[str, object]:
    return _extract_reviewed_state(
        case.get_snapshot(audit_queries.find_snapshot_entry(case, review))
    )


@lru_cache(maxsize=1)
def _extract_reviewed_state(snapshot: CaseSnapshot) -> dict[str, object]:
    """Return the state that a review depends on, excluding custody data and descriptions."""
    samples = snapshot.samples.values()
    return {
        "exhibits": (
            {
                document.sha256: (document.exhibit, document.form)
                for document in snapshot.documents.values()
            },
            {
                sample.id: (
                    sample.role,
                    sample.kind,
                    sample.obtained,
                    snapshot.compute_fingerprint(sample),
                )
                for sample in samples
            },
        ),
        "writers": {sample.id: sample.writer for sample in samples if sample.writer},
        "questions": [
            (*vars(replace(question, id=0)).values(),)
            for question in questions.list_questions(snapshot)
        ],
        # Unfiltered, because the cached state outlives blind mode and its redactions.
        "suitability assessments": {
            assessment.sample: assessment.suitability
            for assessment in snapshot.get_unfiltered_records(SuitabilityAssessment)
            if assessment.sample in snapshot.samples and not assessment.blind_review
        },
        "opinions": (snapshot.get_records(Opinion), get_laboratory(snapshot).scale),
    }


def list_current_reviews(case: Case, snapshot: CaseSnapshot) -> list[Review]:
    """Return each reviewer's latest review, unless it has lapsed."""
    latest_by_reviewer = {
        casefold_name(review.reviewer): review for review in snapshot.get_records(Review)
    }
    return [
        review
        for review in latest_by_reviewer.values()
        if not get_lapse_reason(case, snapshot, review)
    ]


def format_review(case: Case, snapshot: CaseSnapshot, review: Review) -> str:
    """Describe the reviewer, time and verdict of `review`, and whether it is still current."""
    blind_clause = ", having first formed their own," * bool(
        list_reviewer_opinions(snapshot, review)
    )
    message = (
        f"{review.reviewer} reviewed the opinions on {review.time}{blind_clause} and "
        f"{review.verdict_text}."
    )
    if reason := get_lapse_reason(case, snapshot, review):
        return f"{message} This review has lapsed. {reason}"
    return (
        message
        if review in list_current_reviews(case, snapshot)
        else f"{message} They reviewed again later."
    )
