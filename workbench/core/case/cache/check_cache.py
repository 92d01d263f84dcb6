"""Persistent cache of check results, so that only changed samples are checked again."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from workbench.core.case.cache.hmac import compute_tag
from workbench.core.case.case import Case
from workbench.core.case.storage import cache_tables
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.errors import WorkbenchError

# Results per write transaction: small enough that cancelling loses only seconds of work.
_WRITE_BATCH_SIZE = 200


class CheckCache:
    """Stores one result per `subject`, valid while its `inputs` are unchanged.

    With `bypass_cache`, the case's cache table is neither read nor written.
    """

    def __init__(self, case: Case, version: str, *, bypass_cache: bool = False) -> None:
        self._case, self._version, self._bypass_cache = case, version, bypass_cache
        self._entries: dict[str, tuple[bytes, bytes]] = {}
        self._pending_rows: list[tuple[str, bytes, bytes]] = []
        if not bypass_cache:
            with suppress(WorkbenchError), case.read_transaction() as database:
                self._entries = cache_tables.read_check_results(database)

    def compute_key(self, inputs: object) -> str:
        """Return the SHA-256 of the cache version and the JSON-encodable `inputs`."""
        return compute_sha256(msgspec.json.encode((self._version, inputs)))

    def get_result[T](self, subject: str, inputs: object, result_type: type[T]) -> T | None:
        """Return the cached result for `subject` and `inputs`, or None on a cache miss."""
        tag, encoded_result = self._entries.get(subject, (b"", b""))
        if tag and tag == compute_tag(self.compute_key((subject, inputs)), encoded_result):
            with suppress(msgspec.DecodeError, TypeError):
                return msgspec.json.decode(encoded_result, type=result_type)
        return None

    def put_result[T](self, subject: str, inputs: object, result: T) -> T:
        """Buffer `result` until the next `flush`, and return it."""
        encoded_result = msgspec.json.encode(result)
        self._entries[subject] = (
            compute_tag(self.compute_key((subject, inputs)), encoded_result),
            encoded_result,
        )
        self._pending_rows.append((subject, *self._entries[subject]))
        if len(self._pending_rows) >= _WRITE_BATCH_SIZE:
            self.flush()
        return result

    def get_or_compute[T](
        self, subject: str, inputs: object, result_type: type[T], compute: Callable[[], T]
    ) -> T:
        """Return the cached result, calling `compute` and caching its value on a miss."""
        cached_result = self.get_result(subject, inputs, result_type)
        return (
            self.put_result(subject, inputs, compute()) if cached_result is None else cached_result
        )

    def flush(self) -> None:
        """Write the buffered results to the case, if it is writable."""
        rows, self._pending_rows = self._pending_rows, []
        if rows and not self._bypass_cache:
            # The cache only affects speed, so a write failure such as a read-only disk is ignored.
            with suppress(WorkbenchError), self._case.write_transaction() as database:
                cache_tables.write_check_results(database, rows)
