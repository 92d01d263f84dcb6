"""Pseudonyms that replace the writers' names in blind work."""

import re
import secrets
from collections.abc import Sequence
from itertools import count

from workbench.core.case.records import Sample, WriterCode
from workbench.core.case.storage.transaction import Transaction
from workbench.core.utils.text import casefold_name

# Consonants cannot spell a word, and these ones do not resemble digits.
_CODE_LETTERS = "CDFHJKMNPRTVWX"
_CODE_PATTERN = re.compile(rf"writer [2-9][{_CODE_LETTERS}]{{2,}}", re.IGNORECASE)


def is_random_code(text: str) -> bool:
    """Return whether `text` has the form of a code from `assign_codes`."""
    return _CODE_PATTERN.fullmatch(text) is not None


def read_stored_codes(transaction: Transaction) -> dict[str, str]:
    """Return the stored codes by writer name."""
    return {record.writer: record.code for record in transaction.get_records(WriterCode)}


def find_writer(transaction: Transaction, code: str) -> str | None:
    """Return the writer whose stored code is `code`, or None."""
    for writer, stored_code in read_stored_codes(transaction).items():
        if casefold_name(stored_code) == casefold_name(code):
            return writer
    return None


def assign_missing_codes(transaction: Transaction) -> None:
    """Assign a random code to every enrolled writer without one."""
    assign_codes(
        transaction,
        sorted({sample.writer for sample in transaction.get_records(Sample) if sample.writer}),
    )


def assign_codes(transaction: Transaction, writers: Sequence[str]) -> None:
    """Assign a random code to each writer without one, so that codes reveal no ordering.

    An existing code is retained, and its record takes the spelling in `writers`.
    """
    used_codes = {code_record.code for code_record in transaction.get_records(WriterCode)}
    for writer in writers:
        if existing_record := transaction.find_record_by_label(WriterCode, writer):
            transaction.update_record(existing_record, writer=writer)
            continue
        length = 2
        while (code := _generate_random_code(length)) in used_codes:
            length += 1
        used_codes.add(transaction.add_record(WriterCode(writer=writer, code=code)).code)


def transfer_code(transaction: Transaction, writer: str, new_name: str) -> None:
    """Move the code of `writer` to `new_name`. In a merge, the target's code is retained."""
    source_code = transaction.find_record_by_label(WriterCode, writer)
    target_code = transaction.find_record_by_label(WriterCode, new_name)
    if source_code and target_code and target_code != source_code:
        is_merge = transaction.find_record_by_label(Sample, new_name) is not None
        transaction.remove_record(source_code.id if is_merge else target_code.id)
        if is_merge:
            return
    if source_code:
        transaction.update_record(source_code, writer=new_name)


def _generate_random_code(letter_count: int) -> str:
    letters = "".join(secrets.choice(_CODE_LETTERS) for _ in range(letter_count))
    return f"Writer {secrets.choice('23456789')}{letters}"


def compute_fallback_codes(transaction: Transaction) -> dict[str, str]:
    """Number the writers without a stored code, in order of their first file's SHA-256.

    These are writers in a case saved by an earlier release, and writers restored by undo.
    """
    if transaction.get_labels(Sample) <= transaction.get_labels(WriterCode):
        return {}
    stored_codes, samples = read_stored_codes(transaction), transaction.get_records(Sample)
    first_sha256_by_writer: dict[str, str] = {}
    for sample in samples:
        if sample.writer and sample.writer not in stored_codes:
            first_sha256_by_writer.setdefault(sample.writer, sample.document)
    used_codes = set(stored_codes.values())
    unused_codes = (code for number in count(1) if (code := f"Writer {number}") not in used_codes)
    return dict(
        zip(
            sorted(first_sha256_by_writer, key=first_sha256_by_writer.__getitem__),
            unused_codes,
            strict=False,
        )
    )


def store_fallback_codes(transaction: Transaction) -> None:
    """Store the result of `compute_fallback_codes`, so that later edits do not renumber it."""
    for writer, code in compute_fallback_codes(transaction).items():
        transaction.add_record(WriterCode(writer=writer, code=code))
