"""A whole document with its located observations, for questions that compare no writing."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from workbench.core.case.inks.records import Figure, InkComparison
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.casework import document_observations, questions
from workbench.core.casework.document_observations import (
    ALTERATION_FEATURES,
    DocumentObservation,
    Indication,
)
from workbench.core.casework.questions import Question
from workbench.core.utils.geometry import Box, Polygon
from workbench.gui.canvas.overlays import create_regions_item
from workbench.gui.canvas.tools import RectangleTool
from workbench.gui.dialogs.question import format_document_label
from workbench.gui.widgets.basic import (
    ElidedLabel,
    create_action,
    create_button,
    create_column,
    create_combo_box,
    create_row,
)
from workbench.gui.widgets.checklist import Checklist
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.text_table import TextTable
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

_HEADINGS = ("No.", "Location", "Observation", "Description")
_MARKING_HINT = "Drag a box round an area of the page to record an observation."


def _format_citable_record(record: InkComparison | Figure) -> str:
    detail = record.caption if isinstance(record, Figure) else record.outcome_text
    return f"{record.title}: {' '.join(detail.split())}".removesuffix(": ")


class _ObservationDialog(ValidatedDialog):
    def __init__(
        self,
        parent: QWidget,
        snapshot: CaseSnapshot,
        question: Question,
        draft: DocumentObservation,
    ) -> None:
        location = document_observations.format_location(snapshot, draft)
        super().__init__(parent, "Observation", f"{location}.", "Record")
        self.setMinimumWidth(560)
        self._question, self._draft = question, draft
        has_indication = bool(question.kind_spec.conclusions)
        self._feature_combo = create_combo_box("Feature", ALTERATION_FEATURES * has_indication)
        self._feature_combo.setEditable(True)
        self._feature_combo.setEditText(draft.feature)
        self._indication_combo = create_combo_box("Finding", map(str.capitalize, Indication))
        self._indication_combo.setPlaceholderText("Choose")
        self._indication_combo.setCurrentIndex(
            list(Indication).index(draft.indication) if draft.indication else -1
        )
        self._note_edit = TextBox(
            "Description", "What you saw, and with what aid. The report prints this.", 4, draft.note
        )
        citable_records = document_observations.list_citable_records(snapshot, draft.document)
        self._citation_list: Checklist[InkComparison | Figure] = Checklist("Shown by")
        self._citation_list.set_records(citable_records, _format_citable_record)
        self._citation_list.set_checked_records(
            record for record in citable_records if record.id in draft.citations
        )
        for field in (
            self._feature_combo,
            self._indication_combo,
            self._note_edit,
            self._citation_list,
        ):
            self.form_layout.addRow(field.accessibleName(), field)
        self.form_layout.setRowVisible(self._indication_combo, has_indication)
        self.form_layout.setRowVisible(self._citation_list, bool(citable_records))

    def read_input(self) -> DocumentObservation:
        index = self._indication_combo.currentIndex()
        observation = replace(
            self._draft,
            feature=self._feature_combo.currentText(),
            indication=list(Indication)[index] if index >= 0 else None,
            note=self._note_edit.text(),
            citations=tuple(record.id for record in self._citation_list.checked_records),
        )
        return document_observations.validate_observation(self._question, observation)


class _DocumentPane(SamplePane):
    """Shows every page of a sample's document, whatever regions are marked on it."""

    def list_extents(self, snapshot: CaseSnapshot, sample: Sample) -> list[Extent]:
        return list(map(Extent, range(snapshot.documents[sample.document].pages)))


class DocumentObservationsPanel(QWidget):
    """The table of observations. The caller lays out `pane` separately."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._question = workspace, Question()
        self._items: list[Sample] = []
        self._observations_by_number: dict[str, DocumentObservation] = {}
        self.chooser = create_combo_box("Document", min_characters=20)
        self.pane = _DocumentPane(workspace, "The document", self.chooser)
        self.pane.set_whole_page_visible(True)
        self.table = TextTable("Observations on the document")
        self._hint_label = ElidedLabel("quiet")
        self._row_actions = [
            create_action(self, "Edit…", self._edit_selected, icon="pencil-outline"),
            create_action(self, "Remove", self._remove_selected, icon="delete-outline"),
        ]
        inks_action = create_action(self, "Examine the inks", self._open_inks_view)
        buttons = map(create_button, (*self._row_actions, inks_action))
        self.setLayout(create_column((self.table, 1), create_row((self._hint_label, 1), *buttons)))

        self.chooser.activated.connect(lambda: self._show_document())
        self.pane.loaded.connect(self._draw_outlines)
        self.table.current_row_changed.connect(self._show_selected_location)
        self.table.activated.connect(self._row_actions[0].trigger)

    @property
    def _selected_observation(self) -> DocumentObservation | None:
        row_index = self.table.currentIndex().row()
        return list(self._observations_by_number.values())[row_index] if row_index >= 0 else None

    def show_question(self, question: Question) -> None:
        snapshot, previous_item = self._workspace.snapshot, self.pane.sample
        self._question, self._items = question, questions.list_items(snapshot, question)
        self._observations_by_number = document_observations.number_observations(snapshot, question)
        self.table.show_rows(
            [
                _HEADINGS,
                *(
                    (
                        number,
                        document_observations.format_location(snapshot, observation),
                        observation.title,
                        " ".join(observation.note.split()),
                    )
                    for number, observation in self._observations_by_number.items()
                ),
            ]
        )
        self.chooser.clear()
        self.chooser.addItems([format_document_label(snapshot, item) for item in self._items])
        can_mark = not self._workspace.case.read_only
        self.pane.canvas.set_tool(RectangleTool(self._add_observation) if can_mark else None)
        self._hint_label.setText(_MARKING_HINT * can_mark)
        self._show_document(previous_item.document if previous_item else "")

    def _show_document(self, document: str = "", page: int | None = None) -> None:
        """Show `document` if it is among the items, and otherwise the chooser's."""
        for index, item in enumerate(self._items):
            if item.document == document:
                self.chooser.setCurrentIndex(index)
        self.pane.show_sample(
            self._items[self.chooser.currentIndex()] if self._items else None,
            page,
            self._question.kind_spec.missing_items_advice,
        )
        self._draw_outlines()
        for action in self._row_actions:
            action.setEnabled(
                self._selected_observation is not None and not self._workspace.case.read_only
            )

    def _show_selected_location(self) -> None:
        if observation := self._selected_observation:
            self._show_document(observation.document, observation.page)

    def _draw_outlines(self) -> None:
        sample, loaded_page = self.pane.sample, self.pane.loaded_page
        if sample and loaded_page:
            transform = loaded_page.page_layout.transform
            regions = [
                (transform.to_working(observation.outline), number)
                for number, observation in self._observations_by_number.items()
                if (observation.document, observation.page) == (sample.document, self.pane.page)
            ]
            self.pane.canvas.set_layer("observations", create_regions_item(transform, regions), 2)

    def _add_observation(self, corners: Polygon) -> None:
        sample, loaded_page = self.pane.sample, self.pane.loaded_page
        if not sample or not loaded_page:
            return
        if box := Box.from_points(corners).intersect(loaded_page.content_box):
            draft = DocumentObservation(
                document=sample.document,
                page=self.pane.page,
                question=self._question.number,
                outline=loaded_page.page_layout.transform.to_original_polygon(box),
                feature="",
            )
            self._ask_observation(draft, None)

    def _edit_selected(self) -> None:
        if observation := self._selected_observation:
            self._ask_observation(observation, observation)

    def _ask_observation(
        self, draft: DocumentObservation, original: DocumentObservation | None
    ) -> None:
        question = self._question
        _ObservationDialog(self, self._workspace.snapshot, question, draft).exec_and_save(
            self._workspace,
            lambda case, observation: document_observations.store_observation(
                case, question, observation, original
            ),
        )

    def _remove_selected(self) -> None:
        if observation := self._selected_observation:
            self._workspace.submit_edit(
                lambda case: document_observations.remove_observation(case, observation)
            )

    def _open_inks_view(self) -> None:
        self._workspace.show_view("Inks", self.pane.sample)
