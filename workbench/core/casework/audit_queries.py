"""Queries on the audit log: when records were stored, and role or writer reassignments."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from workbench.core.case.case import Case
from workbench.core.case.records import (
    REDACTED_MESSAGE,
    ChangeReason,
    Document,
    Record,
    Sample,
    decode_records,
)
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect, RecordChange
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import format_list
from workbench.core.vocabulary import Role

NO_REASON_MESSAGE = "No reason was recorded."
_PART_PREFIX, _REST_PREFIX = "a part of ", "the rest of "
_RoleAndWriter = tuple[Role, str | None]


def find_snapshot_entry(case: Case, record: Record) -> int:
    """Return the id of the audit entry whose snapshot `record` was created or last changed in."""
    if as_of := getattr(record, "as_of", 0):
        return as_of
    for entry_id, body in reversed(
        _index_record_versions(case, _read_audit_head(case)).get(record.id, [])
    ):
        (stored,) = decode_records(type(record), [body])
        if record in (stored, stored.redact_texts(lambda *_: REDACTED_MESSAGE)):
            return entry_id
    raise WorkbenchError(f"The audit trail does not hold this {record.TYPE}. Verify the case.")


def find_creation_entry(case: Case, record: Record) -> int:
    """Return the id of the audit entry that added `record`."""
    return _index_record_versions(case, _read_audit_head(case))[record.id][0][0]


def _read_audit_head(case: Case) -> tuple[int, str]:
    with case.read_transaction() as database:
        return audit_log.read_head(database)


@lru_cache(maxsize=1)
def _index_record_versions(case: Case, head: tuple[int, str]) -> dict[int, list[tuple[int, str]]]:
    """Map each record id to its (entry id, JSON body) versions, ignoring undo and redo.

    `head` is only the cache key.
    """
    versions = defaultdict(list)
    for entry in case.read_audit_log():
        if entry.effect in (AuditEffect.DONE, AuditEffect.PERMANENT):
            for change in entry.decode_changes():
                if change.after:
                    versions[change.record].append((entry.id, change.after[-1]))
    return versions


@dataclass(frozen=True)
class Reassignment:
    """A change of the role or writer of some samples in one transaction."""

    entry_id: int
    time: str
    user: str
    sample_ids: tuple[int, ...]
    old_labels: str
    """Sample labels before the change."""
    before: str
    after: str
    """Description of the new assignment, such as "known writing of Anna"."""
    reason: str
    is_undone: bool
    new_labels: str = ""
    """Sample labels after the change; empty if they are unchanged."""

    @property
    def message(self) -> str:
        label = f", labelled {self.new_labels}" if self.new_labels else ""
        reason_text = f"Reason: {self.reason}" if self.reason else NO_REASON_MESSAGE
        has_prefix = self.old_labels.startswith((_PART_PREFIX, _REST_PREFIX))
        labels = self.old_labels[0].upper() + self.old_labels[1:] if has_prefix else self.old_labels
        change_text = f"{labels}, until then {self.before}, became {self.after}{label}."
        return f"{change_text} {'This was undone. ' * self.is_undone}{reason_text}"


def list_reassignments(case: Case, snapshot: CaseSnapshot) -> list[Reassignment]:
    """Return every change of role or writer up to `snapshot`, oldest first.

    This includes renaming or merging a writer, removing a sample and importing it with another
    assignment, marking a part with an assignment other than its parent's, and removing such a part,
    which returns its ink to the parent.
    """
    entries = [entry for entry in case.read_audit_log() if entry.id <= snapshot.entry_id]
    last_effect = {entry.step_id: entry.effect for entry in entries}
    tracker = _AssignmentTracker()
    results = []
    for entry in entries:
        changes = entry.decode_changes()
        changes_by_transition = tracker.apply_changes(changes)
        if entry.effect != AuditEffect.DONE:
            continue
        reason_bodies = [
            change.after[-1]
            for change in changes
            if change.after and change.after[0] == ChangeReason.TYPE
        ]
        for (before, after), sample_changes in changes_by_transition.items():
            old_labels = format_list(
                dict.fromkeys(sample_change.old_label for sample_change in sample_changes),
                len(sample_changes),
            )
            new_labels = format_list(
                dict.fromkeys(sample_change.new_label for sample_change in sample_changes),
                len(sample_changes),
            )
            reason = (
                decode_records(ChangeReason, reason_bodies)[0].text
                if reason_bodies
                else sample_changes[0].provenance
            )
            results.append(
                Reassignment(
                    entry_id=entry.id,
                    time=entry.time,
                    user=entry.user,
                    sample_ids=tuple(sample_change.sample_id for sample_change in sample_changes),
                    old_labels=old_labels,
                    before=_format_assignment(snapshot, before),
                    after=_format_assignment(snapshot, after),
                    reason=reason
                    and snapshot.visibility.redact_message(reason, entry.id, [Sample.TYPE]),
                    is_undone=last_effect[entry.step_id] == AuditEffect.UNDONE,
                    new_labels=new_labels if new_labels != old_labels else "",
                )
            )
    return results


def _format_assignment(snapshot: CaseSnapshot, assignment: _RoleAndWriter) -> str:
    role, writer = assignment
    return (
        f"known writing of {snapshot.get_writer_display_name(writer)}"
        if writer
        else f"{role} writing"
    )


@dataclass(frozen=True)
class _SampleReassignment:
    sample_id: int
    old_label: str
    new_label: str
    provenance: str
    """Provenance set with the change: the only reason that release 0.1.0 recorded."""


class _AssignmentTracker:
    """Tracks the latest role and writer of every region while the audit log is replayed."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}
        self._samples_by_document: dict[str, dict[object, Sample]] = defaultdict(dict)
        """Keyed by document hash, then by (page, outline). Includes removed samples."""
        self._removed_ids: set[int] = set()

    def apply_changes(
        self, changes: list[RecordChange]
    ) -> dict[tuple[_RoleAndWriter, _RoleAndWriter], list[_SampleReassignment]]:
        """Apply one entry's `changes` and return its reassignments, keyed by (before, after)."""
        rows = [change.after for change in changes if change.after]
        documents = decode_records(Document, (row[-1] for row in rows if row[0] == Document.TYPE))
        labels = {document.sha256: document.exhibit for document in documents}
        samples = decode_records(Sample, (row[-1] for row in rows if row[0] == Sample.TYPE))
        for change in changes:
            (self._removed_ids.discard if change.after else self._removed_ids.add)(change.record)
        deleted_rows = (change.before for change in changes if change.before and not change.after)
        removed_parts = decode_records(
            Sample, (row[-1] for row in deleted_rows if row[0] == Sample.TYPE)
        )
        samples += filter(None, map(self._reassign_to_parent, removed_parts))
        changes_by_transition = defaultdict(list)
        for sample in samples:
            previous = self._find_previous_sample(sample)
            if previous and (previous.role, previous.writer) != (sample.role, sample.writer):
                old_label = self._labels[sample.document]
                document_samples = self._samples_by_document[sample.document].values()
                has_marked_parts = any(
                    sibling.page is not None and sibling.id not in self._removed_ids
                    for sibling in document_samples
                )
                prefix = _REST_PREFIX * has_marked_parts if sample.page is None else _PART_PREFIX
                provenance = sample.provenance if sample.provenance != previous.provenance else ""
                new_label = labels.get(sample.document, old_label)
                sample_change = _SampleReassignment(
                    sample.id, prefix + old_label, prefix + new_label, provenance
                )
                changes_by_transition[
                    (previous.role, previous.writer), (sample.role, sample.writer)
                ].append(sample_change)
        for sample in samples:
            self._samples_by_document[sample.document][sample.page, sample.outline] = sample
        self._labels |= labels
        return changes_by_transition

    def _reassign_to_parent(self, part: Sample) -> Sample | None:
        """Return the removed `part` with its parent sample's role and writer; None if no parent."""
        samples_by_region = self._samples_by_document[part.document]
        ancestors = (
            samples_by_region.get(region_key) for region_key in ((part.page, None), (None, None))
        )
        parent = next(
            (
                ancestor
                for ancestor in ancestors
                if ancestor and ancestor.id not in self._removed_ids
            ),
            None,
        )
        return parent and replace(part, role=parent.role, writer=parent.writer)

    def _find_previous_sample(self, sample: Sample) -> Sample | None:
        """Return the last sample with the same region, or else the sample that encloses it."""
        samples_by_region = self._samples_by_document[sample.document]
        region_keys = (sample.page, sample.outline), (sample.page, None), (None, None)
        return next(
            (
                samples_by_region[region_key]
                for region_key in region_keys
                if region_key in samples_by_region
            ),
            None,
        )
