"""Verifies a case's integrity, and optionally that its results are reproducible."""

from contextlib import suppress
from dataclasses import dataclass

from workbench.core.case.case import Case
from workbench.core.case.records import Purge
from workbench.core.case.storage import audit_log, file_store, integrity, purge_cleanup
from workbench.core.case.storage.sqlite_file import CorruptCaseError
from workbench.core.case.verification.ink_reproducibility import rerun_ink_records
from workbench.core.case.verification.reproducibility import RerunResult, RerunVerdict, rerun_all
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count, format_list

VERIFICATION_STATEMENT = (
    "Anyone given the case file can check it with the command “workbench verify --rerun”. That "
    "repeats each run, ink comparison and figure from the originals, and says whether it agrees, "
    "gives the same outcome with "
    "slightly other figures (as another processor or library can), or disagrees. A run can be "
    "repeated only by the release of the program that made it, which the command names, and only "
    "while none of its documents has been purged."
)
"""The report's description of verification."""

UNFINISHED_PURGE_MESSAGE = (
    "A purge is unfinished, so remnants of the purged file may be left on the drive. To finish it, "
    "open the case for writing, with twice its size in free space."
)


@dataclass(frozen=True)
class VerificationResult:
    """The outcome of `verify_case`. The field names are printed as JSON."""

    files: int
    entries: int
    last_hash: str
    faults: tuple[str, ...]
    repeats: tuple[RerunResult, ...] = ()
    purges: tuple[str, ...] = ()
    """One message per purged document."""

    @property
    def verdict(self) -> RerunVerdict | None:
        """The most severe verdict among `repeats`, or None if there are none."""
        return min(
            (rerun.verdict for rerun in self.repeats), key=list(RerunVerdict).index, default=None
        )

    @property
    def has_passed(self) -> bool:
        """Whether no error was found. Some results may not have been recomputable."""
        return not self.faults and self.verdict != RerunVerdict.DISAGREES

    @property
    def is_complete(self) -> bool:
        """Whether every result in `repeats` could be recomputed."""
        return all(rerun.agrees is not None for rerun in self.repeats)

    @property
    def headline(self) -> str:
        if self.faults:
            return integrity.INTEGRITY_ERROR_MESSAGE
        intact_message = f"Intact: {format_count(self.files, 'stored file')}, and the audit trail."
        worst_reruns = [rerun for rerun in self.repeats if rerun.verdict == self.verdict]
        count_text = f"{len(worst_reruns):,} of {format_count(len(self.repeats), 'result')}"
        match self.verdict:
            case RerunVerdict.DISAGREES:
                return (
                    f"Repeating DOES NOT AGREE for {count_text}. The originals and trail are "
                    f"intact."
                )
            case RerunVerdict.NEEDS_RELEASE:
                releases = format_list(dict.fromkeys(rerun.release for rerun in worst_reruns))
                return f"{intact_message} Repeating {count_text} needs release {releases}."
            case RerunVerdict.PURGED:
                return (
                    f"{intact_message} {count_text} cannot be repeated, as a document was purged."
                )
            case RerunVerdict.DRIFTS:
                return (
                    f"{intact_message} Every result has the same outcome, {count_text} with a "
                    f"small drift."
                )
            case RerunVerdict.AGREES:
                return f"{intact_message} Every result was repeated, and agrees."
        return intact_message

    @property
    def details(self) -> list[str]:
        head_message = f"The last audit entry is number {self.entries}, with hash {self.last_hash}"
        return [*self.faults, *map(str, self.repeats), *self.purges, head_message]


def verify_case(
    case: Case, progress: ProgressCallback = ignore_progress, *, rerun: bool = False
) -> VerificationResult:
    """Verify the audit log, the records and every stored file.

    With `rerun`, an intact case's results are also recomputed, bypassing every cache.
    """
    with case.read_transaction() as database:
        last_entry_id, last_hash = audit_log.read_head(database)
        inspection = integrity.inspect_database(database)
    errors = list(inspection.errors)
    for file_index, (sha256, name) in enumerate(inspection.expected_files.items()):
        progress(file_index, len(inspection.expected_files))
        if not _is_file_intact(case, sha256):
            errors.append(integrity.format_file_error(sha256, name))
    if errors:
        return VerificationResult(
            len(inspection.expected_files), last_entry_id, last_hash, tuple(errors)
        )
    rerun_results = rerun_all(case, progress) + rerun_ink_records(case, progress) if rerun else []
    purge_messages = tuple(purge.message for purge in case.get_snapshot().get_records(Purge))
    if purge_cleanup.has_unfinished_purge(case.path):
        purge_messages += (UNFINISHED_PURGE_MESSAGE,)
    return VerificationResult(
        len(inspection.expected_files),
        last_entry_id,
        last_hash,
        (),
        tuple(rerun_results),
        purge_messages,
    )


def _is_file_intact(case: Case, sha256: str) -> bool:
    """Return whether the file matches `sha256`, or another process has purged it meanwhile."""
    with suppress(CorruptCaseError), case.read_transaction() as database:
        return file_store.is_intact(database, sha256) or file_store.is_purged(database, sha256)
    return False
