"""Specimens with known writers, for training and calibrating a model."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.core.errors import WorkbenchError
from workbench.core.io.manifest import ManifestRow
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.vocabulary import Kind


@dataclass(frozen=True, eq=False)
class Specimen:
    """Page layouts of one sample with a known writer."""

    writer: str
    document: str
    """Identifier shared by all specimens from one document."""
    page_layouts: Sequence[PageLayout]
    kind: Kind = Kind.UNSTATED
    prompt: str = ""
    """Identifier of the text that was copied, or empty if it is unknown."""

    @property
    def lines(self) -> list[Line]:
        """The lines of all pages."""
        return [line for page in self.page_layouts for line in page.lines]


def validate_disjoint_writers(
    training_rows: Sequence[ManifestRow], calibration_rows: Sequence[ManifestRow]
) -> None:
    """Raise `WorkbenchError` if a writer or file is in both sets of rows.

    A model's scores for its training writers are not representative of other writers.
    """
    writers, paths = {row.writer for row in training_rows}, {row.path for row in training_rows}
    for row in calibration_rows:
        if row.writer in writers or row.path in paths:
            raise WorkbenchError(
                f"“{row.writer}” ({row.path.name}) is in both manifests. Calibrate on other "
                "writers than the model learns from, or its ratios will be wrong."
            )
