"""Each digit's factor of a likelihood ratio, beside its crops from both samples."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QGridLayout, QScrollArea, QToolButton, QWidget

from workbench.core.examination import contribution_crops
from workbench.core.examination.contribution_crops import OccurrenceImage
from workbench.core.identification.contributions import Contribution, Occurrence
from workbench.gui.canvas.items import wrap_as_qimage
from workbench.gui.widgets.basic import (
    STRETCH,
    create_column,
    create_label,
    create_panel,
    create_row,
    escape_tooltip,
)
from workbench.gui.widgets.prompts import ask_text
from workbench.gui.workspace import Workspace

_CROP_SIZE = QSize(40, 44)
_HINT = "Click a digit to correct its label. A tick marks one that you typed."


class ContributionsPanel(QWidget):
    """A row per digit. It is hidden for a method without contributions."""

    label_corrected = Signal()

    def __init__(self, workspace: Workspace, headings: tuple[str, str]) -> None:
        super().__init__()
        self._workspace, self._headings = workspace, headings
        self._contributions: Sequence[Contribution] = ()
        self._scroll_area = QScrollArea(widgetResizable=True)
        self._scroll_area.setAccessibleName("Digits compared")
        legend = f"{contribution_crops.CONTRIBUTIONS_MESSAGE} {_HINT}"
        self.setLayout(
            create_column((self._scroll_area, 1), create_label(legend, "quiet", wrap=True))
        )
        self.hide()

    def show_contributions(self, contributions: Sequence[Contribution]) -> None:
        """Show `contributions`, which must come from a result that is not stale."""
        self.setVisible(bool(contributions))
        if contributions == self._contributions:
            return
        self._contributions = contributions
        self._scroll_area.setWidget(create_label("Loading the digits…", "quiet"))
        workspace = self._workspace
        occurrences = [item for row in contributions for item in (*row.questioned, *row.known)]
        workspace.jobs.submit_load(
            self,
            partial(
                contribution_crops.render_occurrences,
                workspace.case,
                workspace.snapshot,
                occurrences,
            ),
            self._show_rows,
        )

    def _show_rows(self, images: Mapping[Occurrence, OccurrenceImage]) -> None:
        grid = QGridLayout()
        grid.setHorizontalSpacing(16)
        grid.setVerticalSpacing(2)
        for column, heading in enumerate(("Digit", "Factor", *self._headings)):
            grid.addWidget(create_label(heading, "quiet"), 0, column)
        for row, contribution in enumerate(self._contributions, 1):
            grid.addWidget(create_label(contribution.label, "heading"), row, 0)
            grid.addWidget(create_label(contribution_crops.format_factor(contribution)), row, 1)
            for column, occurrences in enumerate((contribution.questioned, contribution.known), 2):
                buttons = (
                    self._create_button(contribution.label, occurrence, images[occurrence])
                    for occurrence in occurrences
                    if occurrence in images
                )
                layout = create_row(*buttons, STRETCH)
                layout.setSpacing(0)
                grid.addLayout(layout, row, column)
        grid.setColumnStretch(3, 1)
        grid.setRowStretch(grid.rowCount(), 1)
        self._scroll_area.setWidget(create_panel(grid))

    def _create_button(
        self, label: str, occurrence: Occurrence, image: OccurrenceImage
    ) -> QToolButton:
        button = QToolButton()
        button.setAutoRaise(True)
        pixmap = QPixmap.fromImage(wrap_as_qimage(np.ascontiguousarray(image.pixels)))
        button.setIcon(QIcon(pixmap))
        button.setIconSize(_CROP_SIZE)
        if occurrence.is_typed:
            button.setText("✓")
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        source = "typed" if occurrence.is_typed else "recognised"
        button.setAccessibleName(f"{label} in {image.caption}")
        button.setToolTip(escape_tooltip(f"{image.caption}, {source} as “{occurrence.word}”"))
        button.clicked.connect(lambda: self._correct_label(occurrence, image.caption))
        return button

    def _correct_label(self, occurrence: Occurrence, caption: str) -> None:
        workspace, snapshot = self._workspace, self._workspace.snapshot
        text = ask_text(
            self,
            "Correct the digits",
            f"Type the whole word at {caption}. Type ? for a digit that should be left out.",
            "Text",
            occurrence.word,
            "Save",
        )
        if text is not None:
            workspace.submit_task(
                "Correcting the digits",
                lambda _: contribution_crops.set_word_text(
                    workspace.case, snapshot, occurrence, text
                ),
                lambda _: self.label_corrected.emit(),
            )
