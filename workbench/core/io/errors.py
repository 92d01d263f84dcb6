"""Errors for files that cannot be decoded."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.core.errors import WorkbenchError
from workbench.core.messages.base import Message
from workbench.core.messages.files import FileWarning


class DamagedFileError(WorkbenchError):
    """The file's data is truncated or corrupt. `cause` is the decoder's diagnosis."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = " ".join(cause.split()).rstrip(".")

    def __str__(self) -> str:
        return f"The file is damaged or incomplete: {self.cause}. Copy or scan it again."


class UnsupportedFormatError(WorkbenchError):
    """The file is in a format, or a variant of one, that is not decoded."""


class PasswordRequiredError(WorkbenchError):
    """The file is an encrypted PDF, and no valid password or key was given."""

    def __str__(self) -> str:
        return (
            "The PDF is locked with a password. Add it again and enter the password when asked; "
            "a script passes it in WORKBENCH_PDF_PASSWORD."
        )


class LimitExceededError(WorkbenchError):
    """The file exceeds a documented limit on page size or page count."""


class OutOfMemoryError(WorkbenchError):
    """Decoding needs more memory than is free. The file itself may be intact."""

    def __str__(self) -> str:
        return "There is not enough free memory to read it. Close other programs and try again."


class DamageLog:
    """Raises the damage that an integrity check finds, or with `tolerate_damage` records it.

    A case may hold a damaged original that an earlier release accepted, and must still open.
    """

    def __init__(self, tolerate_damage: bool) -> None:
        self._tolerate_damage = tolerate_damage
        self.warnings: tuple[Message, ...] = ()

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except DamagedFileError as error:
            if not self._tolerate_damage:
                raise
            self.warnings = (FileWarning.DAMAGED_ORIGINAL.create(cause=error.cause),)


@contextmanager
def report_as_damage(*error_types: type[Exception]) -> Iterator[None]:
    """Re-raise `error_types` as `DamagedFileError`.

    Wrap only calls into a decoding library, so that this program's own bugs propagate. Memory and
    disk errors are never reported as damage.
    """
    try:
        yield
    except WorkbenchError, MemoryError:
        raise
    except error_types as error:
        # A system call's failure is about the disk, unless it was given a corrupt offset.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise DamagedFileError(str(error) or type(error).__name__) from error
