"""Protocols that split samples into known, questioned and unlabeled sets for each round."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from workbench.core.errors import WorkbenchError
from workbench.core.evaluation.sample_loading import TrialSample
from workbench.core.io.manifest import ManifestRow
from workbench.core.vocabulary import Role

# Porwal et al. split their lines into four folds, one of which is unlabeled.
_PORWAL_FOLD_COUNT = 4
# Each sample is a separate round, so more samples take hours; use folds instead.
_MAX_ALL_PAIRS_SAMPLE_COUNT = 1500
# With ten rounds, 90% of a writer's documents are known in each; more rounds change little.
_MAX_ROUND_COUNT = 10


@dataclass(frozen=True)
class TrialRound:
    """Samples of one identification run within a trial."""

    known: Sequence[TrialSample]
    questioned: Sequence[TrialSample]
    unlabeled: Sequence[TrialSample] = ()


@dataclass(frozen=True)
class TrialProtocol:
    """Rounds of a trial, with a user-facing explanation of how they were constructed."""

    name: str
    explanation: str
    rounds: Sequence[TrialRound]
    is_pairwise: bool = False
    """True if each known sample is a separate candidate, not pooled by writer."""
    is_verification: bool = False
    """True if each questioned sample is compared only with the writer whose it claims to be."""


def validate_rows(rows: Sequence[ManifestRow]) -> None:
    """Raise `WorkbenchError` if `rows` do not define a trial. Reads no files."""
    labeled_rows = [row for row in rows if row.role is not Role.UNLABELED]
    for column in ("writer", "role", "fold", "group"):
        incomplete_rows = [row for row in labeled_rows if getattr(row, column) is None]
        if incomplete_rows and (column == "writer" or len(incomplete_rows) < len(labeled_rows)):
            raise WorkbenchError(
                f"Line {incomplete_rows[0].line_number} of the manifest has no {column}. "
                + ("A trial needs every true writer." if column == "writer" else "Fill it in.")
            )
    roles = {row.role for row in labeled_rows}
    if len({row.writer for row in labeled_rows}) < 2:
        raise WorkbenchError("A trial needs at least two writers.")
    if roles != {None}:
        if len(roles) < 2:
            raise WorkbenchError(
                "A trial with roles needs both known and questioned rows. "
                "Without the “role” column, all pairs are compared."
            )
    elif labeled_rows[0].fold is None and len(labeled_rows) > _MAX_ALL_PAIRS_SAMPLE_COUNT:
        raise WorkbenchError(
            f"All pairs of {len(labeled_rows):,} samples are too many (the limit is "
            f"{_MAX_ALL_PAIRS_SAMPLE_COUNT:,}). Add a “fold” or “role” column."
        )


def create_manifest_protocol(
    samples: Sequence[TrialSample], unlabeled_fold: bool | None = None
) -> TrialProtocol:
    """Select the protocol from the role and fold columns of the manifest.

    The rows of `samples` must have passed `validate_rows`.
    """
    unlabeled_samples = [sample for sample in samples if sample.role is Role.UNLABELED]
    labeled_samples = [sample for sample in samples if sample.role is not Role.UNLABELED]
    if labeled_samples[0].role is not None:
        protocol = _create_role_protocol(labeled_samples)
    elif labeled_samples[0].fold is not None:
        protocol = _create_fold_protocol(labeled_samples, unlabeled_fold)
    else:
        protocol = _create_all_pairs_protocol(labeled_samples)
    return add_unlabeled_samples(protocol, unlabeled_samples)


def add_unlabeled_samples(
    protocol: TrialProtocol, unlabeled_samples: Sequence[TrialSample]
) -> TrialProtocol:
    """Return a copy of `protocol` with `unlabeled_samples` added to every round."""
    rounds = [
        replace(trial_round, unlabeled=[*trial_round.unlabeled, *unlabeled_samples])
        for trial_round in protocol.rounds
    ]
    return replace(protocol, rounds=rounds)


def _create_role_protocol(samples: Sequence[TrialSample]) -> TrialProtocol:
    known = [sample for sample in samples if sample.role is Role.KNOWN]
    questioned = [sample for sample in samples if sample.role is Role.QUESTIONED]
    return TrialProtocol(
        "role",
        "The questioned samples are searched among the known writers.",
        [TrialRound(known, questioned)],
    )


def _create_fold_protocol(
    samples: Sequence[TrialSample], unlabeled_fold: bool | None
) -> TrialProtocol:
    groups: dict[str | None, dict[str, list[TrialSample]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        groups[sample.group][sample.fold or ""].append(sample)
    if unlabeled_fold is None:
        unlabeled_fold = None in groups and len(groups[None]) == _PORWAL_FOLD_COUNT
    held_out_count = 2 if unlabeled_fold else 1
    rounds = []
    for folds in groups.values():
        if len(folds) <= held_out_count:
            raise WorkbenchError(
                f"This trial needs at least {held_out_count + 1} folds in each group."
            )
        ordered_folds = [folds[name] for name in sorted(folds, key=lambda name: (len(name), name))]
        for offset in range(len(ordered_folds)):
            rotated_folds = ordered_folds[offset:] + ordered_folds[:offset]
            known = [sample for fold in rotated_folds[held_out_count:] for sample in fold]
            rounds.append(
                TrialRound(known, rotated_folds[0], rotated_folds[1] if unlabeled_fold else ())
            )
    return TrialProtocol(
        "fold",
        ("Each" if None in groups else "Within each group, each")
        + " fold in turn is questioned"
        + (", the next is unlabeled," if unlabeled_fold else "")
        + " and the others are known.",
        rounds,
    )


def _create_all_pairs_protocol(samples: Sequence[TrialSample]) -> TrialProtocol:
    return TrialProtocol(
        "all pairs",
        "Each sample is compared with every other one.",
        [
            TrialRound([sample for sample in samples if sample is not query], [query])
            for query in samples
        ],
        is_pairwise=True,
    )


def validate_document_counts(
    document_writer_pairs: Iterable[tuple[str, str | None]],
) -> Counter[str | None]:
    """Return the document count per writer, given one (document, writer) pair per sample.

    Raises `WorkbenchError` unless there are two writers, and one of them has two documents.
    """
    document_counts = Counter(writer for _, writer in set(document_writer_pairs))
    if len(document_counts) < 2:
        raise WorkbenchError("Validation needs at least two known writers. Enroll more writers.")
    if max(document_counts.values()) < 2:
        raise WorkbenchError(
            "No writer has two documents, and parts of one document are too alike to test "
            "each other. Enroll a second document for some writers."
        )
    return document_counts


def create_document_protocol(samples: Sequence[TrialSample]) -> TrialProtocol:
    """Cross-validate by document: each is questioned while its writer's others are known."""
    document_counts = validate_document_counts(
        (sample.document, sample.writer) for sample in samples
    )
    writers_by_document: dict[str, set[str | None]] = defaultdict(set)
    for sample in samples:
        writers_by_document[sample.document].add(sample.writer)
    round_by_document: dict[str, int] = {}
    assignment_counts: Counter[tuple[str | None, int]] = Counter()
    for document, writers in writers_by_document.items():
        if any(document_counts[writer] > 1 for writer in writers):
            round_loads = [
                sum(assignment_counts[writer, round_index] for writer in writers)
                for round_index in range(_MAX_ROUND_COUNT)
            ]
            round_by_document[document] = round_loads.index(min(round_loads))
            assignment_counts.update((writer, round_by_document[document]) for writer in writers)
    return TrialProtocol(
        "document",
        "Each document in turn is questioned while its writer's other documents are known.",
        [
            TrialRound(
                [
                    sample
                    for sample in samples
                    if round_by_document.get(sample.document) != round_index
                ],
                [
                    sample
                    for sample in samples
                    if round_by_document.get(sample.document) == round_index
                ],
            )
            for round_index in sorted(set(round_by_document.values()))
        ],
    )


def create_open_set_protocol(protocol: TrialProtocol) -> TrialProtocol:
    """Split each round in two, with a different half of the writers enrolled in each."""
    if protocol.is_pairwise:
        raise WorkbenchError("Leaving writers out needs a trial with roles or folds.")
    rounds = []
    for trial_round in protocol.rounds:
        writers = sorted({sample.writer or "" for sample in trial_round.known})
        for enrolled_writers in (set(writers[::2]), set(writers[1::2])):
            rounds.append(
                replace(
                    trial_round,
                    known=[
                        sample for sample in trial_round.known if sample.writer in enrolled_writers
                    ],
                )
            )
    explanation = f"{protocol.explanation} Each half of the writers is left out in turn."
    return replace(protocol, explanation=explanation, rounds=rounds)
