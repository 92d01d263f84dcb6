"""Record types of a case. Each is stored as JSON, and every change is audited."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, ClassVar, Self

import msgspec

from workbench.core.errors import WorkbenchError
from workbench.core.utils.geometry import Box, Polygon
from workbench.core.utils.text import casefold_name
from workbench.core.vocabulary import Kind, Role

REDACTED_MESSAGE = "(Hidden until the writers' names are revealed.)"
TextRedactor = Callable[[str, int], str]
"""Maps a text, and the id of the record it was typed in, to itself or `REDACTED_MESSAGE`."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """Base class of stored records. A field added after a release needs a default."""

    TYPE: ClassVar[str]
    """The type name stored in the case file. It must never change."""
    id: int = 0
    """Assigned when the record is first stored, and never reused."""

    def redact_texts(self, redact: TextRedactor) -> Self:
        """Return this record with `redact` applied to each note that may name a writer."""
        return self

    @property
    def owner(self) -> str:
        """SHA-256 of the document that owns this record, or "" if none does."""
        return ""

    @property
    def label(self) -> str:
        """The indexed lookup name, normalised by `casefold_name`."""
        return ""

    def get_validation_error(self, document: Document | None) -> str | None:
        """Return a clause on why the record is invalid, or None if it is valid.

        `document` is the record's owner, if it has one. Field types are already validated.
        """
        page_index = getattr(self, "page", None)
        if document and page_index is not None and not 0 <= page_index < document.pages:
            return f"{document.exhibit} has no page {page_index + 1}"
        return None


def encode_record(record: Record) -> str:
    return msgspec.json.encode(record).decode()


def decode_records[R: Record](record_type: type[R], bodies: Iterable[str]) -> list[R]:
    """Decode JSON `bodies` as `record_type`; raise `WorkbenchError` if one is invalid."""
    try:
        return list(map(_get_decoder(record_type), bodies))  # type: ignore[arg-type]
    except msgspec.DecodeError as error:
        raise WorkbenchError(f"A {record_type.TYPE} in the case is damaged: {error}.") from error


@cache
def _get_decoder(record_type: type[Record]) -> Callable[[str], Any]:
    """Return a memoised decoder, so that snapshots share their unchanged records."""
    return lru_cache(maxsize=2**15)(msgspec.json.Decoder(record_type).decode)


@dataclass(frozen=True, kw_only=True)
class Document(Record):
    """One imported file."""

    TYPE = "document"
    sha256: str
    name: str
    size: int
    pages: int
    added: str
    exhibit: str
    """The exhibit label, such as Q1."""
    description: str = ""
    form: str = ""
    """What was scanned: one of `FORMS`, or "" if not stated."""
    synthetic: bool = False
    received: str = ""
    received_from: str = ""
    returned: str = ""
    returned_to: str = ""
    """End of the chain of custody. `received` and `returned` are ISO 8601 dates."""
    key_sha256: str = ""
    """SHA-256 of the stored decryption key of a password-protected PDF, or ""."""

    REPRODUCTION_FORMS: ClassVar = ("copy", "photograph")
    FORMS: ClassVar = ("original", *REPRODUCTION_FORMS)

    @property
    def owner(self) -> str:
        return self.sha256

    @property
    def label(self) -> str:
        return casefold_name(self.exhibit)

    def get_validation_error(self, document: Document | None) -> str | None:
        if self.form not in ("", *self.FORMS):
            return f"its form must be {' or '.join(self.FORMS)}"
        return None if self.exhibit and self.pages > 0 else "it needs a label and a page"


@dataclass(frozen=True, kw_only=True)
class Sample(Record):
    """The unit of comparison. It excludes any regions or pages marked as separate samples."""

    TYPE = "sample"
    document: str
    role: Role
    writer: str | None = None
    page: int | None = None
    """Zero-based page index; None for the whole document."""
    outline: Polygon | None = None
    """In original pixels; None for the whole page."""
    name: str = ""
    """Name of a region or page, such as "Payee"."""
    kind: Kind = Kind.UNSTATED
    written: str = ""
    """Date of writing, as precisely as it is known."""
    obtained: str = ""
    """For known samples: one of `ACQUISITION_METHODS`, or "" if not stated."""
    provenance: str = ""
    """The examiner's statement of the source of a known sample."""
    series: str = ""
    """Name of the series of questioned samples that this sample belongs to."""
    collection: str = ""
    """File name of the case that this sample was imported from as a lead."""
    found_among: int = 0
    """Number of writers searched in `collection`."""
    one_hand: str = ""
    """The sample's fingerprint when the examiner confirmed that it has a single writer."""

    ACQUISITION_METHODS: ClassVar = ("requested", "collected")

    @property
    def owner(self) -> str:
        return self.document

    @property
    def label(self) -> str:
        return casefold_name(self.writer or "")

    @property
    def box(self) -> Box | None:
        return Box.from_points(self.outline) if self.outline else None

    def get_validation_error(self, document: Document | None) -> str | None:
        if (self.role == Role.KNOWN) != bool(self.writer):
            return "known writing needs a writer, and no other writing may have one"
        if self.outline is not None and (len(self.outline) < 3 or self.page is None):
            return "a region needs a page and at least three corners"
        if self.obtained not in ("", *self.ACQUISITION_METHODS):
            return f"it must have been {' or '.join(self.ACQUISITION_METHODS)}"
        return super().get_validation_error(document)


@dataclass(frozen=True, kw_only=True)
class ChangeReason(Record):
    """The reason for a change of role or writer, added in the same transaction."""

    TYPE = "reason"
    text: str


@dataclass(frozen=True, kw_only=True)
class StoredCorrection(Record):
    """One correction to a page. A page's corrections are replayed in id order."""

    TYPE = "correction"
    document: str
    page: int
    correction: str
    """The correction, serialised as JSON."""

    @property
    def owner(self) -> str:
        return self.document


@dataclass(frozen=True, kw_only=True)
class CustomModel(Record):
    """A laboratory's own model, which replaces the bundled model in this case."""

    TYPE = "model"
    name: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class BlindModeSetting(Record):
    """The examiner's choice, before the first ranking, of whether to examine blind."""

    TYPE = "order of work"
    examine_first: bool
    chosen: str
    revealed: str | None = None
    """Timestamp at which blind mode ended, or None."""


@dataclass(frozen=True, kw_only=True)
class BlindReview(Record):
    """A review phase in which the examiner's opinions are hidden until `ended` is set."""

    TYPE = "blind review"
    reviewer: str
    namesake: bool = False
    as_of: int
    begun: str
    ended: str | None = None
    observations: tuple[int, ...] = ()
    """Ids of the observations that the reviewer recorded before it ended."""


@dataclass(frozen=True, kw_only=True)
class WriterCode(Record):
    """The pseudonym of a writer in blind mode."""

    TYPE = "writer code"
    writer: str
    code: str

    @property
    def label(self) -> str:
        return casefold_name(self.writer)


@dataclass(frozen=True, kw_only=True)
class Purge(Record):
    """Record of a document that was permanently deleted from the case file."""

    TYPE = "purge"
    document: str
    """SHA-256 of the purged document."""
    exhibit: str
    reason: str
    time: str
    as_of: int
    """Id of the last audit entry before the purge."""
    files: tuple[str, ...]
    """SHA-256 of each deleted file: the original, and any report that included it."""

    @property
    def message(self) -> str:
        return f"{self.exhibit} (SHA-256 {self.document}) was purged on {self.time}."


@dataclass(frozen=True, kw_only=True)
class PageRecord(Record):
    """Base class of records attached to one page of a document."""

    document: str
    page: int

    @property
    def owner(self) -> str:
        return self.document


def is_redacted_and_unchanged(stored: object, shown: object, entered: object) -> bool:
    """Return whether `shown` is a redaction of `stored`. Raise `WorkbenchError` if edited."""
    if shown != REDACTED_MESSAGE or shown == stored:
        return False
    if entered != shown:
        raise WorkbenchError(
            "A hidden note cannot be changed until the writers' names are revealed. Leave it as it "
            "is, and write a bench note instead."
        )
    return True
