"""Access policy for blind work: what a blind examiner or reviewer may see, do and undo.

Every `CaseSnapshot` carries a `Visibility` and omits the records that it hides, so code that reads
a snapshot is safe by default. Other decisions use a `can_*` property or a `require_*` method.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from workbench.core.case import writer_codes
from workbench.core.case.records import (
    REDACTED_MESSAGE,
    BlindModeSetting,
    BlindReview,
    Document,
    Record,
    Sample,
)
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.case.storage.transaction import Transaction
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import casefold_name, natural_sort_key

REDACTED_REVIEW_MESSAGE = "(Hidden until the reviewer has formed their own opinions.)"
REDACTED_FILE_NAME = "(name hidden)"
_RESULT_TYPES = frozenset({"run", "comparison", "grouping", "validation"})
"""Stored record types that hold automated results. They are hidden in all blind work."""
_NEUTRAL_TYPES = frozenset(
    {
        *("document", "sample", "reason", "correction", "adjustment", "purge", "model"),
        *("details", "laboratory", "question", "order of work", "writer code", "blind review"),
        "auxiliary image",
    }
)
"""Stored record types that imply no conclusion. A blind reviewer sees no other earlier record."""


class HiddenError(WorkbenchError):
    """The operation would show data that blind work hides."""


@dataclass(frozen=True)
class Visibility:
    """The restrictions in force on a case. The default has none."""

    is_examiner_blind: bool = False
    review: BlindReview | None = None
    """The blind review in progress, if any."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """Code by writer name. The codes are retained after blind work ends."""
    known_sample_ids: Collection[int] = ()
    """The samples that have ever been known writing. Empty if names are visible."""
    known_documents: Collection[str] = ()
    """SHA-256 of the documents of `known_sample_ids`."""
    hidden_names: Collection[str] = ()
    """Case-folded current and former names of writers, and file names of `known_documents`."""
    blind_mode_id: int = 0
    """Id of the `BlindModeSetting`. Records with a lower id were typed with names visible."""

    @property
    def can_see_names(self) -> bool:
        """Whether writers' names, and the file names that may contain them, are visible."""
        return not (self.is_examiner_blind or self.review)

    @property
    def can_see_results(self) -> bool:
        """Whether automated results may be computed and shown. They are revealed with the names."""
        return self.can_see_names

    @property
    def can_see_opinions(self) -> bool:
        """Whether the examiner's opinions, and the work behind them, are visible."""
        return not self.review

    @property
    def can_reveal(self) -> bool:
        """Whether the examiner's blind mode may be ended now. A reviewer may not end it."""
        return self.is_examiner_blind and not self.review

    @property
    def capabilities(self) -> tuple[bool, ...]:
        """A key for displayed data, which must be discarded when the key changes."""
        return self.can_see_names, self.can_see_results, self.can_see_opinions

    @property
    def notice(self) -> str:
        """Tells the user what is hidden and until when; empty if nothing is."""
        if self.review:
            return (
                f"Names, results and the examiner's opinions are hidden while "
                f"{self.review.reviewer} forms their own. Finish that in the Opinions view."
            )
        return self.is_examiner_blind * (
            "You are examining first, so names and results are hidden until you reveal them."
        )

    def require_names(self, operation: str) -> None:
        """Raise `HiddenError` unless `can_see_names`. `operation` starts the message."""
        self._require(self.can_see_names, operation)

    def require_results(self, operation: str) -> None:
        """Raise `HiddenError` unless `can_see_results`. `operation` starts the message."""
        self._require(self.can_see_results, operation)

    def require_opinions(self, operation: str) -> None:
        """Raise `HiddenError` unless `can_see_opinions`. `operation` starts the message."""
        self._require(self.can_see_opinions, operation)

    def _require(self, is_allowed: bool, operation: str) -> None:
        if not is_allowed:
            raise HiddenError(f"{operation} is unavailable. {self.notice}")

    def can_undo(self, step_id: int) -> bool:
        """Return whether the step may be undone or redone: a reviewer's only if it is their own."""
        return not self.review or step_id > self.review.as_of

    def filter_records[R: Record](self, record_type: type[R], records: list[R]) -> list[R]:
        """Return the visible ones among `records`, all of `record_type`, with texts redacted."""
        if record_type.TYPE in _RESULT_TYPES and not self.can_see_results:
            return []
        if self.review and record_type.TYPE not in _NEUTRAL_TYPES:
            return [record for record in records if record.id > self.review.id]
        return list(map(self.redact_record, records)) if self.is_examiner_blind else records

    def redact_record[R: Record](self, record: R) -> R:
        """Return `record` without the notes that predate blind mode and name a writer."""
        return record.redact_texts(self._redact_text) if self.is_examiner_blind else record

    def _redact_text(self, text: str, record_id: int) -> str:
        is_hidden = record_id < self.blind_mode_id and self._contains_hidden_name(text)
        return REDACTED_MESSAGE if is_hidden else text

    def _contains_hidden_name(self, text: str) -> bool:
        folded_text = casefold_name(text)
        return any(name in folded_text for name in self.hidden_names)

    def get_writer_display_name(self, writer: str | None) -> str:
        """Return the writer's name if it is visible, and otherwise their code."""
        return (
            (writer or "") if self.can_see_names or not writer else self.codes.get(writer, "Writer")
        )

    def index_by_display_name(self, writers: Iterable[str]) -> dict[str, str]:
        """Map display names to writers, sorted by display name so the order leaks nothing."""
        writers_by_display_name = {
            self.get_writer_display_name(writer): writer for writer in writers
        }
        return {
            name: writers_by_display_name[name]
            for name in sorted(writers_by_display_name, key=natural_sort_key)
        }

    def get_file_display_name(self, document: Document, *, is_removed: bool = False) -> str:
        """Return the document's file name, or a placeholder if it could name a writer."""
        is_hidden = document.sha256 in self.known_documents or (
            is_removed and not self.can_see_names
        )
        return REDACTED_FILE_NAME if is_hidden else document.name

    def should_hide_metadata(self, samples: Iterable[Sample]) -> bool:
        """Return whether to hide the file names, provenance and descriptions of `samples`.

        These often name the writer of known writing, and still do after its role has changed.
        """
        return any(
            sample.id in self.known_sample_ids
            or (sample.document in self.known_documents and not sample.outline)
            for sample in samples
        )

    def redact_message(self, message: str, entry_id: int, record_types: Collection[str]) -> str:
        """Return the `message` of the audit entry `entry_id`, or a placeholder if it is hidden.

        `record_types` are the stored types of the records that the entry changed.
        """
        if self.can_see_names:
            return message
        changed_types = {*record_types}
        # A question's entries quote the examiner's method and limitations.
        is_neutral = changed_types and changed_types <= _NEUTRAL_TYPES - {"question"}
        if self.review and entry_id <= self.review.as_of and not is_neutral:
            return REDACTED_REVIEW_MESSAGE
        has_hidden_type = changed_types & {Document.TYPE, Sample.TYPE, *_RESULT_TYPES}
        is_hidden = has_hidden_type or self._contains_hidden_name(message)
        return REDACTED_MESSAGE if is_hidden else message


def read_restrictions(database: Database) -> Visibility:
    """Return a `Visibility` with only its capabilities, which is fast in a case of any size."""
    transaction = Transaction(database, "")
    return Visibility(
        any(
            setting.examine_first and not setting.revealed
            for setting in transaction.get_records(BlindModeSetting)
        ),
        next((review for review in transaction.get_records(BlindReview) if not review.ended), None),
    )


def read_visibility(database: Database) -> Visibility:
    """Return the current restrictions, with the data needed to redact names."""
    restrictions, transaction = read_restrictions(database), Transaction(database, "")
    codes = writer_codes.read_stored_codes(transaction)
    if restrictions.can_see_names:
        return Visibility(codes=codes)
    sample_rows = audit_log.read_known_samples(database)
    known_documents = {sha256 for _, sha256, _ in sample_rows}
    file_names = (
        name for sha256, name in audit_log.read_file_names(database) if sha256 in known_documents
    )
    return Visibility(
        restrictions.is_examiner_blind,
        restrictions.review,
        codes | writer_codes.compute_fallback_codes(transaction),
        {sample_id for sample_id, _, _ in sample_rows},
        known_documents,
        set(map(casefold_name, (*file_names, *(writer for _, _, writer in sample_rows)))),
        max((setting.id for setting in transaction.get_records(BlindModeSetting)), default=0),
    )


def persist_fallback_codes(transaction: Transaction) -> None:
    """In blind work, store the codes that are only computed. Call this before writers change."""
    if not read_restrictions(transaction.database).can_see_names:
        writer_codes.store_fallback_codes(transaction)


def resolve_new_writer(transaction: Transaction, name: str) -> str:
    """Resolve `name`, which no enrolled writer has, to the writer with that code or to itself.

    In blind work a new writer is assigned a code, and an unassigned code is rejected.
    """
    is_code = writer_codes.is_random_code(name)
    if read_restrictions(transaction.database).can_see_names:
        # A plain number such as "Writer 1" is more likely a new name than a fallback code.
        return (is_code and writer_codes.find_writer(transaction, name)) or name
    writer_codes.store_fallback_codes(transaction)
    if writer := writer_codes.find_writer(transaction, name):
        return writer
    if is_code:
        raise WorkbenchError(f"No writer has the code {name}. Choose one, or type a new name.")
    writer_codes.assign_codes(transaction, [name])
    return name
