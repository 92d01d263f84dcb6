"""Exceptions that are reported to the examiner."""


class WorkbenchError(Exception):
    """A user-facing error. The message is a full sentence with the cause and the remedy."""


class CancelledError(Exception):
    """The examiner cancelled a job. Work that was already committed is retained."""
