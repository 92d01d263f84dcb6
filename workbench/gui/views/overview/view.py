"""The Overview view: outstanding items per question, results, and the exhibit register."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QFrame

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import case_details, overview, questions, reviews
from workbench.core.casework.checks.consistency import Remedy
from workbench.core.casework.checks.disclosures import Disclosure, list_finding_disclosures
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.casework.notes import suitability
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind, Role
from workbench.gui.dialogs.blind_mode import ask_end_blind_mode
from workbench.gui.dialogs.document_import import IMPORT_SHORTCUTS, DocumentImporter
from workbench.gui.dialogs.exemplar_request import ask_exemplar_request
from workbench.gui.dialogs.exhibit_metadata import ask_exhibit_metadata
from workbench.gui.dialogs.laboratory import ask_laboratory
from workbench.gui.dialogs.question import ask_question, run_automated_comparisons
from workbench.gui.dialogs.review import ask_review
from workbench.gui.dialogs.suitability import ask_suitability
from workbench.gui.views.overview.cards import QuestionCard, QuestionCardList, build_cards
from workbench.gui.views.overview.details import CaseDetailsDialog
from workbench.gui.views.overview.tables import ExhibitRegisterTable, ResultMatrixTable
from workbench.gui.views.signatures.detection_dialog import run_detection_dialog
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    create_action,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_splitter,
)
from workbench.gui.workspace import Workspace

_GRID_TYPES = {
    "against the writers": overview.WritersGrid,
    "against each other": overview.PairsGrid,
}
_LEGEND = (
    "The opinion is in bold, over the program's likelihood ratio. Double-click a cell to compare."
)
_EMPTY_GRID_MESSAGE = (
    "Each questioned sample will have a row here, with the opinions and results on it."
)


def _list_ready_questions(snapshot: CaseSnapshot) -> list[questions.Question]:
    return [
        question
        for question in questions.list_questions(snapshot)
        if questions.is_ready(snapshot, question) and not question.kind_spec.concerns_documents
    ]


class OverviewView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._importer = DocumentImporter(self, workspace)
        self._are_opinions_revealed = False
        self._is_grid_user_selected = False
        self._visibility_state: object = None
        self._edit_actions = [
            self.add_menu_action("Case &details…", self._edit_case_details),
            self.add_menu_action(
                "Add a &question…", partial(ask_question, self, workspace), icon="plus"
            ),
        ]
        self.add_menu_separator()
        import_actions = [
            self.add_menu_action(f"Add &{role}…", partial(self._importer.add_files, role), shortcut)
            for role, shortcut in IMPORT_SHORTCUTS.items()
        ]
        import_actions.append(self.add_menu_action("Add a &folder…", self._importer.add_directory))
        self._custody_action = self.add_menu_action(
            "&Receipt and return…",
            lambda: ask_exhibit_metadata(self, workspace, self.register.selected_documents),
            tooltip="Set the custody, form and description of the selected exhibits",
        )
        self._run_action = self.add_menu_action(
            "R&un the program's comparison", self._run_automated_comparison, "F5"
        )
        self._edit_actions += import_actions
        self._title_label, self._details_label = ElidedLabel("heading"), ElidedLabel("quiet")
        self.cards, self.table, self.register = (
            QuestionCardList(self._apply_remedy, self._show_finding),
            ResultMatrixTable(),
            ExhibitRegisterTable(),
        )
        self._grid_combo = create_combo_box("Compared with", _GRID_TYPES)
        self._legend_label = ElidedLabel("quiet")
        self._count_label = create_label(style="quiet")
        self._blind_notice_label = create_label(wrap=True)
        self._blind_notice = self._create_blind_notice()

        self._grid_combo.activated.connect(self._on_grid_selected)
        self.table.doubleClicked.connect(self._open_comparison)
        self.register.addAction(self._custody_action)
        self.register.sort_order_changed.connect(self._load_register)
        self.register.doubleClicked.connect(self._open_exhibit)
        self.register.selectionModel().selectionChanged.connect(self._update_actions)
        heading = create_column(self._title_label, self._details_label)
        heading.setSpacing(0)
        grid = create_column(
            create_row(
                create_label("Questioned samples", "strong"),
                self._grid_combo,
                STRETCH,
                create_button(self._run_action),
            ),
            (self.table, 1),
            self._legend_label,
        )
        exhibits = create_column(
            create_row(
                create_label("Register of exhibits", "strong"),
                self._count_label,
                STRETCH,
                *map(create_button, [*import_actions, self._custody_action]),
            ),
            (self.register, 1),
        )
        upper_splitter = create_splitter("overview", (self.cards, 470), (grid, 740))
        self.set_body(
            create_column(
                create_row((heading, 1), *map(create_button, self._edit_actions[:2])),
                self._blind_notice,
                (
                    create_splitter(
                        "overview rows", (upper_splitter, 400), (exhibits, 240), is_vertical=True
                    ),
                    1,
                ),
            )
        )
        self.show_body()

    def _create_blind_notice(self) -> QFrame:
        """Return the notice that hides another examiner's opinions until they are requested."""

        def reveal_opinions() -> None:
            self._are_opinions_revealed = True
            self.refresh()

        review_action = create_action(self, "Review it…", partial(ask_review, self, self.workspace))
        review_action.setEnabled(not self.workspace.case.read_only)
        layout = create_row(
            (self._blind_notice_label, 1),
            create_button(review_action),
            create_button(create_action(self, "Show them", reveal_opinions)),
        )
        layout.setContentsMargins(10, 4, 6, 4)
        frame = QFrame()
        frame.setProperty("look", "notice")
        frame.setLayout(layout)
        return frame

    def refresh(self) -> None:
        workspace = self.workspace
        case, snapshot = workspace.case, workspace.snapshot
        self._show_heading()
        is_notice_visible = not self._are_opinions_revealed and reviews.can_start_blind_review(
            case, snapshot
        )
        self._blind_notice.setVisible(is_notice_visible)
        self._blind_notice_label.setText(
            "Another examiner's opinions are in this case. They are hidden here, so that you "
            "can form your own first if you are to review it."
        )
        include_opinions = snapshot.visibility.can_see_opinions and not is_notice_visible
        if self._visibility_state != (snapshot.visibility.capabilities, include_opinions):
            # Clear immediately, so that newly hidden data is not visible while the jobs run.
            self._visibility_state = snapshot.visibility.capabilities, include_opinions
            self.cards.show_cards(())
            self.table.show_grid(None)
            self.register.show_register([])
        if not self._is_grid_user_selected:
            comparison_types = {
                question.kind_spec.comparison_target
                for question in questions.list_questions(snapshot)
            }
            self._grid_combo.setCurrentIndex(ComparisonTarget.WRITERS not in comparison_types)
        grid_type = _GRID_TYPES[self._grid_combo.currentText()]
        workspace.jobs.cancel_load(list_finding_disclosures)
        load = workspace.jobs.submit_load
        load(
            self.cards,
            lambda _: build_cards(case, snapshot, include_opinions),
            partial(self._show_cards, case, snapshot),
        )
        load(
            self.table,
            lambda _: grid_type(case, snapshot, with_opinions=include_opinions),
            self.table.show_grid,
        )
        load(
            self._run_action,
            lambda _: (
                not case.read_only
                and snapshot.visibility.can_see_results
                and bool(_list_ready_questions(snapshot))
            ),
            self._run_action.setEnabled,
        )
        self._legend_label.setText(
            _LEGEND if snapshot.get_samples_by_role(Role.QUESTIONED) else _EMPTY_GRID_MESSAGE
        )
        self._load_register()
        self._update_actions()

    def _show_cards(self, case: Case, snapshot: CaseSnapshot, cards: list[QuestionCard]) -> None:
        """Show `cards` at once, and update their findings when the slower checks finish."""

        def show_with_findings(findings: list[Disclosure]) -> None:
            self.cards.show_cards(
                [
                    replace(
                        card,
                        findings=[
                            finding
                            for finding in findings
                            if finding.question == card.question_number
                        ],
                    )
                    for card in cards
                ]
            )

        show_with_findings([finding for card in self.cards.cards for finding in card.findings])
        self.workspace.jobs.submit_load(
            list_finding_disclosures,
            partial(list_finding_disclosures, case, snapshot),
            show_with_findings,
        )

    def _show_finding(self, finding: Disclosure) -> None:
        samples = questions.get_existing_samples(self.workspace.snapshot, finding.sample_ids)
        self.workspace.show_view("Documents", next(iter(samples), None))

    def show_selection(self) -> None:
        """Do nothing, because the overview does not depend on the selection."""

    def _show_heading(self) -> None:
        snapshot = self.workspace.snapshot
        stored_details, laboratory_details = (
            case_details.get_details(snapshot),
            get_laboratory(snapshot),
        )
        self._title_label.setText(
            f"Case {stored_details.number}"
            if stored_details.number
            else self.workspace.case.path.stem
        )
        parts = (
            stored_details.submitter and f"Submitted by {stored_details.submitter.splitlines()[0]}",
            stored_details.received and f"Received {stored_details.received}",
            laboratory_details.examiner
            and f"Examiner: "
            f"{', '.join(filter(None, (laboratory_details.examiner, laboratory_details.name)))}",
            "Working blind" * (not snapshot.visibility.can_see_names),
        )
        self._details_label.setText(" · ".join(filter(None, parts)) or "No details are stated yet")
        self._count_label.setText(format_count(len(snapshot.documents), "exhibit"))

    def _load_register(self) -> None:
        snapshot, (sort_column, is_descending) = self.workspace.snapshot, self.register.sort_order
        self.workspace.jobs.submit_load(
            self.register,
            lambda _: overview.build_exhibit_register(
                snapshot, sort_column, descending=is_descending
            ),
            self.register.show_register,
        )

    def _update_actions(self) -> None:
        is_writable = not self.workspace.case.read_only
        for edit_action in self._edit_actions:
            edit_action.setEnabled(is_writable)
        self._custody_action.setEnabled(
            is_writable and self.register.selectionModel().hasSelection()
        )

    def _on_grid_selected(self) -> None:
        self._is_grid_user_selected = True
        self.refresh()

    def _run_automated_comparison(self) -> None:
        run_automated_comparisons(
            self, self.workspace, *_list_ready_questions(self.workspace.snapshot)
        )

    def _edit_case_details(self) -> None:
        dialog = CaseDetailsDialog(self, case_details.get_details(self.workspace.snapshot))
        dialog.exec_and_save(
            self.workspace, lambda case, fields: case_details.set_details(case, **fields)
        )

    def _open_comparison(self, index: QModelIndex) -> None:
        if not (grid := self.table.grid):
            return
        sample, other_samples = grid.rows[index.row()], grid.get_column_samples(index.column())
        if other_samples and other_samples[0] != sample:
            self.workspace.select_pair(sample, other_samples[0])
        self.workspace.show_view("Compare" if other_samples else "Identify", sample)

    def _open_exhibit(self) -> None:
        for document in self.register.selected_documents[:1]:
            samples = self.workspace.snapshot.get_document_samples(document.sha256)
            self.workspace.show_view("Documents", next(iter(samples), None))

    def _start_region_marking(self) -> None:
        self.workspace.show_view("Segmentation")
        self.workspace.region_tool_requested.emit()

    def _apply_remedy(self, remedy: Remedy, question_number: int | None) -> None:
        workspace = self.workspace
        case_questions = questions.list_questions(workspace.snapshot)
        question = (
            questions.find_question(workspace.snapshot, question_number or 0) or case_questions[0]
        )
        workspace.question_number = question.number
        items = questions.list_items(workspace.snapshot, question)
        other_samples = (
            questions.list_reference_samples(workspace.snapshot, question, items[:1]) or items[1:]
        )
        if remedy == Remedy.OBSERVATIONS and items and other_samples:
            workspace.select_pair(items[0], other_samples[0])
        is_signature_question = question.kind_spec.exclusive_writing_kind == Kind.SIGNATURE
        handlers: dict[Remedy, Callable[[], object]] = {
            Remedy.DETAILS: self._edit_case_details,
            Remedy.LABORATORY: partial(ask_laboratory, self, workspace),
            Remedy.QUESTION: partial(ask_question, self, workspace, question),
            Remedy.NEW_QUESTION: partial(ask_question, self, workspace),
            Remedy.QUESTIONED: partial(self._importer.add_files, Role.QUESTIONED),
            Remedy.KNOWN: partial(self._importer.add_files, Role.KNOWN),
            Remedy.REGION: self._start_region_marking,
            Remedy.SIGNATURES: partial(run_detection_dialog, self, workspace),
            Remedy.SUITABILITY: lambda: ask_suitability(
                self, workspace, suitability.list_compared_samples(workspace.snapshot, question)
            ),
            Remedy.EXEMPLARS: partial(ask_exemplar_request, self, workspace),
            Remedy.OBSERVATIONS: partial(
                workspace.show_view, "Signatures" if is_signature_question else "Compare"
            ),
            Remedy.RESULTS: partial(run_automated_comparisons, self, workspace, question),
            Remedy.OPINION: partial(workspace.show_view, "Opinions"),
            Remedy.REVIEW: partial(ask_review, self, workspace),
            Remedy.EXHIBITS: self.register.setFocus,
            Remedy.REVEAL: partial(ask_end_blind_mode, self, workspace),
            Remedy.REPORT: partial(workspace.show_view, "Report"),
        }
        handlers[remedy]()
