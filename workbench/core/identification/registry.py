"""Registry of identification methods, each imported lazily on first use."""

__lazy_modules__ = [
    "workbench.core.likelihood_ratio.model_file",
    "workbench.core.identification.base",
    "workbench.core.identification.methods.unavailable",
]

from importlib import import_module
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import Method
from workbench.core.identification.methods.unavailable import create_unavailable_class
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.vocabulary import Kind, Role


class MethodEntry(NamedTuple):
    """What the registry knows of a method without importing it."""

    class_path: str
    """Import path of the class, relative to `methods`."""
    default_for: Kind | None = None
    """Kind of writing for which the method replaces the default method."""


DEFAULT_METHOD_NAME = "default"
METHODS = {
    DEFAULT_METHOD_NAME: MethodEntry("vlad.method.DefaultMethod"),
    "word-svm": MethodEntry("baselines.word_svm.WordSvmMethod"),
    "structural": MethodEntry("baselines.structural.StructuralMethod"),
    "signature": MethodEntry("signature.method.SignatureMethod", Kind.SIGNATURE),
    "numerals": MethodEntry("numerals.method.NumeralsMethod", Kind.NUMERALS),
}


def validate_method_name(name: str) -> None:
    """Raise `WorkbenchError` if the user's choice `name` is not a registered method."""
    if name not in METHODS:
        raise WorkbenchError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")


def load_method_class(name: str) -> type[Method]:
    """Import and return the class of method `name`.

    Another release may have stored a result of a method that is not registered here. Such a `name`
    gives an `UnavailableMethod`.
    """
    if name not in METHODS:
        return create_unavailable_class(name)
    module_name, _, class_name = METHODS[name].class_path.rpartition(".")
    return getattr(import_module(f"{__package__}.methods.{module_name}"), class_name)


def create_method(name: str, model: EmbeddingModel | None = None) -> Method:
    """Instantiate method `name`; `model` is the laboratory's custom model, if any."""
    return load_method_class(name).from_model(model)


def create_all_methods(model: EmbeddingModel | None = None) -> list[Method]:
    """Instantiate every registered method, the default first."""
    return [create_method(name, model) for name in METHODS]


def select_method_name(kind: Kind, preferred_name: str = DEFAULT_METHOD_NAME) -> str:
    """Return the default method of `kind`, unless `preferred_name` is another that accepts it."""
    if preferred_name != DEFAULT_METHOD_NAME and kind in load_method_class(preferred_name).kinds:
        return preferred_name
    names = (name for name, entry in METHODS.items() if entry.default_for == kind)
    return next(names, DEFAULT_METHOD_NAME)


def select_pair_method_name(kind_a: Kind, kind_b: Kind) -> str:
    """Return the method that compares two samples: either's own, if it accepts the other."""
    for kind, other_kind in ((kind_a, kind_b), (kind_b, kind_a)):
        name = select_method_name(kind)
        if name != DEFAULT_METHOD_NAME and load_method_class(name).accepts_sample(
            other_kind, Role.KNOWN
        ):
            return name
    return DEFAULT_METHOD_NAME
