"""The types that pair a stable code with its values and its text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import msgspec


@dataclass(frozen=True)
class Message:
    """A code with its values, and the text that they had when created. Stored by field name."""

    code: str
    """Value of a `MessageCode`. A stored message may have a code that this release lacks."""
    text: str
    """The statement, optionally followed by a line break and advice to the examiner."""
    values: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """JSON-encodable arguments of the template."""

    def __str__(self) -> str:
        return self.text


class MessageCode(StrEnum):
    """Base class of the catalogues. Declare a member as `NAME = "stored_code", template`.

    The template is a format string or a function of keyword arguments. It may be reworded, and a
    member may be deleted, because a stored `Message` has its own text. A code is never reused.
    """

    _template: str | Callable[..., str]

    def __new__(cls, code: str, template: str | Callable[..., str]) -> Self:
        member = str.__new__(cls, code)
        member._value_, member._template = code, template
        return member

    def create(self, **values: Any) -> Message:
        """Return a message with this code. NumPy scalars in `values` become Python numbers."""
        values = msgspec.to_builtins(values, enc_hook=lambda scalar: scalar.item())
        render = self._template.format if isinstance(self._template, str) else self._template
        return Message(self.value, render(**values), values)


def get_code(message: Message | None) -> str | None:
    """Return the code of `message`, or None if there is no message."""
    return message.code if message else None
