"""Dialogs that mark, name, move and resize a page's fields, and apply them to other copies."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.records import Sample
from workbench.core.casework.form_fields import detection, storage, transfer
from workbench.core.casework.form_fields.detection import FormField
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, PageTransform
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.utils.text import format_count, format_list
from workbench.core.vocabulary import Kind
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import ImagePyramid, create_image_item
from workbench.gui.canvas.outline_tool import OutlineTool
from workbench.gui.canvas.overlays import create_regions_item
from workbench.gui.dialogs.question import format_document_label
from workbench.gui.widgets.basic import create_combo_box, create_label, create_splitter
from workbench.gui.widgets.checklist import Checklist
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import BannerMessage, Workspace

_PROMPT = (
    "Each ticked field becomes a sample, with the page's role and writer. Drag a box to move it, "
    "its edge to resize it, or elsewhere to add one. Double-click a name to change it."
)
_HIDDEN_NAME = "(name hidden)"


class FieldsDialog(ValidatedDialog):
    """Edits the stored regions of one page, together with the proposed ones."""

    def __init__(self, parent: QWidget, workspace: Workspace, page_key: storage.PageKey) -> None:
        snapshot = workspace.snapshot
        title = f"Fields of {crops.format_page_label(snapshot, *page_key)}"
        super().__init__(parent, title, _PROMPT, "Save")
        self._workspace, self._page_key = workspace, page_key
        self.fields: list[FormField] = []
        self.transform: PageTransform | None = None
        self.canvas = Canvas("The form")
        self._tool = OutlineTool(self.canvas, self._select_row, self._set_outline)
        self.table = QTableWidget(0, 2)
        self.table.setAccessibleName("Fields")
        self.table.setHorizontalHeaderLabels(["Name", "Kind of writing"])
        self.table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.table.setTabKeyNavigation(False)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._status_label = create_label("Looking for entries…", "quiet", wrap=True)
        body = create_splitter("fields", (self.canvas, 800), (self.table, 360))
        self.layout().insertWidget(2, body, 1)  # type: ignore[union-attr]
        self.layout().insertWidget(3, self._status_label)  # type: ignore[union-attr]
        self.resize(parent.window().size() * 0.9)

        self.table.itemChanged.connect(self._read_name_cell)
        self.table.currentCellChanged.connect(self._draw_fields)
        self.finished.connect(lambda: workspace.jobs.cancel_load(self))
        self.canvas.show_message("Loading…")
        self.accept_button.setEnabled(False)
        workspace.jobs.submit_load(self, self._load_page, self._show_page, self.canvas.show_message)

    def read_input(self) -> list[FormField]:
        if not storage.validate_fields(self.fields):
            raise WorkbenchError("Tick a field, or drag a box round an entry.")
        return self.fields

    def _load_page(self, _: ProgressCallback) -> tuple[ImagePyramid, PageTransform]:
        case, state = (
            self._workspace.case,
            PageState.from_snapshot(self._workspace.snapshot, *self._page_key),
        )
        pyramid = ImagePyramid.from_pixels(page_cache.load_scan(case, *self._page_key).pixels)
        return pyramid, page_cache.load_page_layout(case, state).transform

    def _show_page(self, page: tuple[ImagePyramid, PageTransform]) -> None:
        workspace, (pyramid, transform) = self._workspace, page
        self.transform = transform
        self.canvas.set_layer("page", create_image_item(pyramid, transform))
        self.canvas.set_home_box(Box(0, 0, transform.width, transform.height))
        self._add_fields(detection.list_stored_fields(workspace.snapshot, *self._page_key))
        workspace.jobs.submit_load(
            self,
            partial(detection.propose_fields, workspace.case, workspace.snapshot, *self._page_key),
            self._show_proposals,
            self._enable_editing,
        )

    def _show_proposals(self, fields: list[FormField]) -> None:
        self._add_fields(fields)
        self._enable_editing(
            f"{format_count(len(fields), 'new field')} proposed. Check the names and kinds: they "
            "are read by the program."
            if fields
            else "No other handwriting was found."
        )

    def _enable_editing(self, status_message: str) -> None:
        self._status_label.setText(status_message)
        self.canvas.set_tool(self._tool)
        self.accept_button.setEnabled(True)

    def _add_fields(self, fields: list[FormField]) -> None:
        visibility = self._workspace.snapshot.visibility
        for field in fields:
            row_index = len(self.fields)
            self.fields.append(field)
            is_hidden = bool(field.sample and visibility.should_hide_metadata([field.sample]))
            item = QTableWidgetItem(_HIDDEN_NAME if is_hidden else field.name)
            if is_hidden:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            if not field.sample:
                item.setCheckState(
                    Qt.CheckState.Checked if field.is_selected else Qt.CheckState.Unchecked
                )
            kind_combo = create_combo_box(f"Kind of field {row_index + 1}", Kind)
            kind_combo.setCurrentText(field.kind)
            kind_combo.currentTextChanged.connect(partial(self._set_kind, row_index))
            self.table.insertRow(row_index)
            self.table.blockSignals(True)
            self.table.setItem(row_index, 0, item)
            self.table.blockSignals(False)
            self.table.setCellWidget(row_index, 1, kind_combo)
        self._draw_fields()

    def _read_name_cell(self, item: QTableWidgetItem) -> None:
        field = self.fields[item.row()]
        is_selected = field.sample is not None or item.checkState() == Qt.CheckState.Checked
        self.fields[item.row()] = replace(field, name=item.text().strip(), is_selected=is_selected)
        self._draw_fields()

    def _set_kind(self, row_index: int, text: str) -> None:
        self.fields[row_index] = replace(self.fields[row_index], kind=Kind(text))

    def _select_row(self, row_index: int) -> None:
        self.table.setCurrentCell(row_index, 0)

    def _set_outline(self, row_index: int | None, points: Array) -> None:
        """Store `points` (working pixels) in a field, or in a new one if `row_index` is None."""
        assert self.transform, "the tool is enabled only after the page has loaded"
        points = np.clip(points, 0, (self.transform.width, self.transform.height))
        if not np.ptp(points, axis=0).all():
            return
        outline = crops.convert_to_original(self.transform, tuple(map(tuple, points.tolist())))
        if row_index is not None:
            self.fields[row_index] = replace(self.fields[row_index], outline=outline)
            self._draw_fields()
            return
        self._add_fields([FormField(outline, f"Field {len(self.fields) + 1}")])
        self._select_row(len(self.fields) - 1)
        self.table.setFocus()
        self.table.edit(self.table.currentIndex())

    def _draw_fields(self) -> None:
        if not (transform := self.transform):
            return
        self._tool.outlines = [transform.to_working(field.outline) for field in self.fields]
        row_index = self.table.currentRow()
        self._tool.selected_index = row_index if row_index >= 0 else None
        regions = [
            (self._tool.outlines[index], str(index + 1))
            for index, field in enumerate(self.fields)
            if field.is_selected
        ]
        self.canvas.set_layer("fields", create_regions_item(transform, regions), 1)


def ask_fields(parent: QWidget, workspace: Workspace) -> None:
    """Edit the fields of the selected page."""
    if not (sample := workspace.selected_sample):
        return
    page_key = sample.document, workspace.page

    def select_first_field(new_samples: list[Sample]) -> None:
        if new_samples:
            workspace.select_sample(new_samples[0])

    FieldsDialog(parent, workspace, page_key).exec_and_save(
        workspace,
        lambda case, fields: storage.store_fields(case, {page_key: fields}),
        select_first_field,
    )


class _CopiesDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, page_key: storage.PageKey) -> None:
        snapshot = workspace.snapshot
        message = (
            f"The fields of {crops.format_page_label(snapshot, *page_key)} are marked on each page "
            "whose print is the same. Other pages are left as they are."
        )
        super().__init__(parent, "Apply the fields to copies", message, "Apply")
        self.setMinimumWidth(560)
        samples_by_document = {sample.document: sample for sample in workspace.sorted_samples}
        samples = [
            sample
            for document, sample in samples_by_document.items()
            if document != page_key[0] or snapshot.documents[document].pages > 1
        ]
        self._document_list: Checklist[Sample] = Checklist("Copies")
        self._document_list.set_records(samples, partial(format_document_label, snapshot))
        self.form_layout.addRow(
            self._document_list.create_titled_panel("Documents", ("All", samples.copy))
        )

    def read_input(self) -> list[str]:
        if not (samples := self._document_list.checked_records):
            raise WorkbenchError("Tick the other copies of this form.")
        return [sample.document for sample in samples]


def ask_copies(parent: QWidget, workspace: Workspace) -> None:
    """Apply the fields of the selected page to the documents that the examiner selects."""
    if not (sample := workspace.selected_sample):
        return
    page_key = sample.document, workspace.page
    if not detection.list_stored_fields(workspace.snapshot, *page_key):
        workspace.status_message_posted.emit("This page has no fields yet. Mark them first.")
        return

    def show_result(result: transfer.TransferResult) -> None:
        groups = (
            ("Fields marked on", result.marked_pages),
            ("Already marked:", result.unchanged_pages),
            ("Not the same form:", result.unmatched_pages),
        )
        message = " ".join(f"{heading} {format_list(pages)}." for heading, pages in groups if pages)
        workspace.banner_message_posted.emit(
            BannerMessage(message, is_warning=bool(result.unmatched_pages))
        )

    dialog = _CopiesDialog(parent, workspace, page_key)
    if dialog.exec_once():
        task = partial(
            transfer.apply_fields_to_copies, workspace.case, page_key, dialog.read_input()
        )
        workspace.submit_task("Applying the fields", task, show_result)
