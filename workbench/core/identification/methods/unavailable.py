"""Placeholder for the method of a stored result, where this release lacks that method."""

from collections.abc import Sequence
from typing import Never

from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import IdentificationInput, Method, MethodSettings
from workbench.core.identification.method_statement import MethodStatement
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Kind


class UnavailableMethod(Method):
    """Describes itself like any method, so that stored results can be listed; it cannot run."""

    summary = "This release lacks the method, so it can show its results but not repeat them."
    kinds = frozenset(Kind)
    supports_likelihood_ratios = False
    version = "unavailable"
    statement = MethodStatement(cautions=(summary,))

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> Never:
        raise self._create_error()

    def rank_writers(
        self,
        identification_input: IdentificationInput,
        settings: MethodSettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> Never:
        raise self._create_error()

    def _create_error(self) -> WorkbenchError:
        return WorkbenchError(f"This release has no method “{self.name}”.")


def create_unavailable_class(name: str) -> type[Method]:
    """Return a subclass of `UnavailableMethod` with `name` as its name and title."""
    return type("UnavailableMethod", (UnavailableMethod,), {"name": name, "title": name})
