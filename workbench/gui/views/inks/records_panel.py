"""The list of the case's ink comparisons, figures and auxiliary images."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QWidget

from workbench.core.case.case import Case
from workbench.core.case.inks.records import AuxiliaryImage, Figure, InkComparison
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import crops
from workbench.core.examination.inks import auxiliary_images, comparisons, figures
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_column,
    create_row,
)
from workbench.gui.workspace import Workspace

InkRecord = InkComparison | Figure | AuxiliaryImage


class RecordsPanel(QWidget):
    record_clicked = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._records: list[InkRecord] = []
        self._list = QListWidget()
        self._list.setWordWrap(True)
        self._list.setSpacing(2)
        self._list.setAccessibleName("Saved ink work")
        self._list.setProperty("look", "calm")
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._export_action = create_action(self, "Export…", self._export_figure)
        self._caption_action = create_action(self, "Caption…", self._edit_caption)
        self._remove_action = create_action(self, "Remove", self._remove_record)
        self._list.currentRowChanged.connect(self._update_actions)
        for signal in (self._list.clicked, self._list.activated):
            signal.connect(lambda index: self.record_clicked.emit(self._records[index.row()]))
        buttons = map(
            create_button, (self._export_action, self._caption_action, self._remove_action)
        )
        self.setLayout(layout := create_column((self._list, 1), create_row(*buttons, STRETCH)))
        layout.setContentsMargins(6, 6, 6, 6)

    @property
    def current_record(self) -> InkRecord | None:
        return self._records[row] if (row := self._list.currentRow()) >= 0 else None

    def show_records(self, selected: InkRecord | None = None) -> None:
        """List the records, and select `selected` or else the one that was selected."""
        snapshot, selected = self._workspace.snapshot, selected or self.current_record
        self._list.setCurrentRow(-1)
        self._list.clear()
        self._records = [
            *snapshot.get_records(InkComparison),
            *snapshot.get_records(Figure),
            *snapshot.get_records(AuxiliaryImage),
        ]
        self._list.addItems([_format_record(snapshot, record) for record in self._records])
        for row, record in enumerate(self._records):
            if selected and record.id == selected.id:
                self._list.setCurrentRow(row)
        self._update_actions()

    def _update_actions(self) -> None:
        self._remove_action.setEnabled(self.current_record is not None)
        for action in (self._export_action, self._caption_action):
            action.setEnabled(isinstance(self.current_record, Figure))

    def _export_figure(self) -> None:
        figure, case, snapshot = self.current_record, self._workspace.case, self._workspace.snapshot
        if isinstance(figure, Figure) and (
            path := prompts.ask_save_path(
                self, f"Export {figure.title}", f"{figure.title}.png", "PNG image (*.png)"
            )
        ):
            self._workspace.export_file(
                path, figure.title, lambda _: figures.export_figure(case, snapshot, figure)
            )

    def _edit_caption(self) -> None:
        if isinstance(figure := self.current_record, Figure):
            caption = prompts.ask_text(
                self, figure.title, "Say what the figure shows.", "Caption", figure.caption, "Save"
            )
            if caption is not None:
                self._workspace.submit_edit(
                    lambda case: figures.set_figure_caption(case, figure, caption)
                )

    def _remove_record(self) -> None:
        record = self.current_record

        def remove_record(case: Case) -> None:
            match record:
                case InkComparison():
                    comparisons.remove_ink_comparison(case, record)
                case Figure():
                    figures.remove_figure(case, record)
                case AuxiliaryImage():
                    auxiliary_images.remove_image(case, record)

        self._workspace.submit_edit(remove_record)


def _format_record(snapshot: CaseSnapshot, record: InkRecord) -> str:
    text = f"{record.title} · {crops.format_page_label(snapshot, record.document, record.page)}"
    if isinstance(record, InkComparison):
        return f"{text}: {record.outcome_text}"
    return f"{text}: {record.caption}" if isinstance(record, Figure) and record.caption else text
