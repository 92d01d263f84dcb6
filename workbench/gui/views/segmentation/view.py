"""The Segmentation view: a scan's ink, lines and words, and the correction tools."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup

from workbench.core.corrections.correction_types import Rotate
from workbench.core.utils.text import format_count
from workbench.gui.canvas.canvas import ZOOM_STEP, Canvas
from workbench.gui.dialogs.form_fields import ask_fields
from workbench.gui.views.segmentation.commands import Command
from workbench.gui.views.segmentation.editor import DISPLAY_MODES, PageEditor
from workbench.gui.views.segmentation.panel import ToolPanel, create_legend
from workbench.gui.views.segmentation.recognized_text import (
    RECOGNIZED_TEXT_LEGEND,
    RecognizedTextOverlay,
)
from workbench.gui.views.segmentation.selection import LayoutSelection
from workbench.gui.views.segmentation.text_bar import TYPING_HINT, TranscriptionBar, ask_transcript
from workbench.gui.views.segmentation.tools import SegmentationToolbox, SegmentationToolSpec
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    WarningsLabel,
    create_button,
    create_column,
    create_label,
    create_row,
    create_tool_button,
)
from workbench.gui.widgets.quick_fixes import QuickFixBar
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.workspace import Workspace


class SegmentationView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.canvas = Canvas("The page to correct")
        self.editor = PageEditor(workspace, self.canvas)
        self.selection = LayoutSelection(self.editor, self.canvas)
        self.toolbox = SegmentationToolbox(self, workspace, self.selection)
        self.chooser = SampleComboBox(workspace, "Document")
        self.text_overlay = RecognizedTextOverlay(workspace, self.editor, self.canvas)
        self.text_bar = TranscriptionBar(self.selection, self.text_overlay)
        self._tool_spec = self.toolbox.tool_specs[0]
        self._hint_label, self._summary_label, self._warnings = (
            ElidedLabel(),
            create_label(style="quiet"),
            WarningsLabel(),
        )
        self._resolution_bar = QuickFixBar(workspace)
        self._actions: dict[Command, QAction] = {}
        self._create_tool_actions()
        self._create_page_actions()
        self._withdraw_button = create_button(
            self._actions[Command.WITHDRAW_LAPSED_CORRECTIONS], "Withdraw them"
        )
        self.tool_panel = ToolPanel(self.editor, self.toolbox, self._actions)

        self.chooser.sample_selected.connect(workspace.select_sample)
        workspace.region_tool_requested.connect(self._actions[Command.REGION].trigger)
        self.editor.page_changed.connect(self._update_page_status)
        self.selection.changed.connect(self._update_selection_actions)
        self.text_bar.field.focus_changed.connect(self._show_hint)
        page_buttons = (
            create_tool_button(self._actions[command])
            for command in (Command.PREVIOUS_PAGE, Command.NEXT_PAGE)
        )
        mode_buttons = map(create_tool_button, self._mode_actions)
        zoom_buttons = (
            create_tool_button(self._actions[command])
            for command in (Command.ZOOM_OUT, Command.ZOOM_IN, Command.FIT)
        )
        show_text_button = create_tool_button(
            self._actions[Command.RECOGNISED_TEXT], show_text=True
        )
        text_legend = create_label(RECOGNIZED_TEXT_LEGEND, "quiet")
        text_legend.hide()
        show_text_button.toggled.connect(text_legend.setVisible)
        paste_action = self._actions[Command.PASTE_TRANSCRIPT]
        page_column = create_column(
            create_row(
                (self.chooser, 1), *page_buttons, self._summary_label, *mode_buttons, *zoom_buttons
            ),
            (self.canvas, 1),
            # Below the canvas, so that a warning that comes or goes does not move the page.
            create_row((self._warnings, 1), self._withdraw_button),
            self._resolution_bar,
            create_row(text_legend, STRETCH, create_legend()),
            create_row((self.text_bar, 1), show_text_button, create_button(paste_action)),
            self._hint_label,
        )
        self.set_body(create_row(self.tool_panel, (page_column, 1)))
        self._activate_tool(self._tool_spec)
        self._update_selection_actions()

    def refresh(self) -> None:
        workspace, sample = self.workspace, self.workspace.selected_sample
        if not sample:
            self.show_empty_state(
                "There is no page to correct yet",
                "Add scans first. Their ink, lines and words are found as they are added.",
                self.create_navigation_action("Documents"),
            )
            return
        self.show_body()
        self.chooser.show_samples(workspace.sorted_samples, sample)
        page_count = workspace.snapshot.documents[sample.document].pages
        self._actions[Command.THIS_PAGE].setEnabled(page_count > 1)
        previous_state, page = self.editor.requested_state, min(workspace.page, page_count - 1)
        if previous_state and (previous_state.document_sha256, previous_state.page_index) != (
            sample.document,
            page,
        ):
            self.text_bar.field.commit_text()
            # Reset the tool, so that a drag meant to pan cannot apply the previous page's tool.
            self._actions[self.toolbox.tool_specs[0].command].trigger()
        self.editor.open_page(sample.document, page)
        self._update_page_status()

    def _add_command(
        self, command: Command, callback: Callable[[], object], shortcut: str = "", icon: str = ""
    ) -> QAction:
        self._actions[command] = self.add_menu_action(command.value, callback, shortcut, icon)
        return self._actions[command]

    def _group_exclusive_actions(self, *actions: QAction, checked_index: int = 0) -> None:
        group = QActionGroup(self)
        for group_action in actions:
            group.addAction(group_action).setCheckable(True)
        actions[checked_index].setChecked(True)

    def _create_tool_actions(self) -> None:
        add_action, selection = self._add_command, self.selection
        self._group_exclusive_actions(
            add_action(
                Command.WORDS, partial(self._set_line_mode, is_line_mode=False), "W", "format-text"
            ),
            add_action(Command.LINES, partial(self._set_line_mode, is_line_mode=True), "L", "text"),
        )
        self._group_exclusive_actions(
            add_action(
                Command.RECTANGLE,
                partial(self._set_lasso_mode, use_lasso=False),
                "Q",
                "vector-rectangle",
            ),
            add_action(Command.LASSO, partial(self._set_lasso_mode, use_lasso=True), "O", "lasso"),
        )
        self.add_menu_separator()
        self._group_exclusive_actions(
            *(
                add_action(
                    tool_spec.command,
                    partial(self._activate_tool, tool_spec),
                    tool_spec.shortcut,
                    tool_spec.icon,
                )
                for tool_spec in self.toolbox.tool_specs
            )
        )
        self.add_menu_separator()
        add_action(Command.MERGE, selection.merge_items, "M", "call-merge")
        add_action(Command.DELETE, selection.delete_items, "Del", "delete-outline")
        add_action(Command.TYPE_TEXT, self.text_bar.start_typing, "T")
        add_action(Command.PASTE_TRANSCRIPT, self._paste_transcript, "Shift+T")
        show_text_action = add_action(
            Command.RECOGNISED_TEXT,
            lambda: self.text_overlay.set_visible(show_text_action.isChecked()),
            "4",
            "text-recognition",
        )
        show_text_action.setCheckable(True)
        add_action(Command.SELECT_NEXT, partial(selection.select_adjacent, 1), "N")
        add_action(Command.SELECT_PREVIOUS, partial(selection.select_adjacent, -1), "P")
        add_action(
            Command.EXTEND_SELECTION, partial(selection.select_adjacent, 1, extend=True), "Shift+N"
        )

    def _create_page_actions(self) -> None:
        add_action, editor, canvas = self._add_command, self.editor, self.canvas
        self.add_menu_separator()
        add_action(
            Command.ROTATE_LEFT, lambda: editor.apply_correction(Rotate(-90)), "[", "rotate-left"
        )
        add_action(
            Command.ROTATE_RIGHT, lambda: editor.apply_correction(Rotate(90)), "]", "rotate-right"
        )
        add_action(Command.ROTATE_BY, self.toolbox.ask_angle, "", "angle-acute")
        add_action(Command.RESOLUTION, self.toolbox.ask_resolution, "", "scanner")
        add_action(Command.THIS_PAGE, self.toolbox.create_sample, "Shift+B", "file-account-outline")
        add_action(
            Command.FIELDS, partial(ask_fields, self, self.workspace), "Shift+F", "form-textbox"
        )
        add_action(Command.WITHDRAW_LAPSED_CORRECTIONS, editor.withdraw_stale_corrections)
        self.add_menu_separator()
        self._mode_actions = [
            self.add_menu_action(mode, partial(editor.set_display_mode, mode), str(key_number))
            for key_number, mode in enumerate(DISPLAY_MODES, 1)
        ]
        self._group_exclusive_actions(
            *self._mode_actions, checked_index=DISPLAY_MODES.index(editor.display_mode)
        )
        add_action(Command.PREVIOUS_PAGE, partial(self._step_page, -1), "PgUp", "chevron-left")
        add_action(Command.NEXT_PAGE, partial(self._step_page, 1), "PgDown", "chevron-right")
        add_action(
            Command.ZOOM_OUT, partial(canvas.zoom_by, 1 / ZOOM_STEP), "-", "magnify-minus-outline"
        )
        add_action(Command.ZOOM_IN, partial(canvas.zoom_by, ZOOM_STEP), "+", "magnify-plus-outline")
        add_action(Command.FIT, canvas.fit_home_box, "0", "fit-to-screen-outline")

    def _activate_tool(self, tool_spec: SegmentationToolSpec) -> None:
        self._tool_spec = tool_spec
        self.canvas.set_tool(tool_spec.create_tool())
        self.canvas.setFocus(Qt.FocusReason.OtherFocusReason)
        self._show_hint(False)

    def _show_hint(self, is_typing: bool) -> None:
        item_type = "line" if self.selection.is_line_mode else "word"
        self._hint_label.setText(
            TYPING_HINT if is_typing else self._tool_spec.hint.format(part=item_type)
        )

    def _set_line_mode(self, *, is_line_mode: bool) -> None:
        self.selection.set_line_mode(is_line_mode=is_line_mode)
        self._activate_tool(self._tool_spec)

    def _set_lasso_mode(self, *, use_lasso: bool) -> None:
        self.toolbox.use_lasso = use_lasso
        self._activate_tool(self._tool_spec)

    def _step_page(self, direction: int) -> None:
        """Move one page in `direction`, continuing into the adjacent document."""
        workspace, sample = self.workspace, self.workspace.selected_sample
        if not sample:
            return
        documents = workspace.snapshot.documents
        if 0 <= workspace.page + direction < documents[sample.document].pages:
            workspace.select_sample(sample, workspace.page + direction)
            return
        document_ids = list(
            dict.fromkeys(listed_sample.document for listed_sample in workspace.sorted_samples)
        )
        document = document_ids[
            (document_ids.index(sample.document) + direction) % len(document_ids)
        ]
        page = 0 if direction > 0 else documents[document].pages - 1
        workspace.select_sample(workspace.snapshot.get_document_samples(document)[0], page)

    def _paste_transcript(self) -> None:
        if text := ask_transcript(self, self.editor.rejected_transcript):
            self.editor.apply_transcript(text)

    def _update_page_status(self) -> None:
        page, sample = self.editor.page, self.workspace.selected_sample
        stale_count = len(self.editor.stale_correction_indices)
        self._actions[Command.PASTE_TRANSCRIPT].setEnabled(bool(page and page.page_layout.lines))
        self._actions[Command.WITHDRAW_LAPSED_CORRECTIONS].setEnabled(bool(stale_count))
        self._withdraw_button.setText("Withdraw it" if stale_count == 1 else "Withdraw them")
        self._withdraw_button.setVisible(bool(stale_count))
        self._resolution_bar.show_sample_fixes(sample if page else None)
        if not page or not sample:
            self._summary_label.clear()
            self._warnings.show_warnings([])
            return
        page_count = self.workspace.snapshot.documents[sample.document].pages
        summary_parts = (
            [f"page {page.page_layout.page_index + 1} of {page_count}"] if page_count > 1 else []
        )
        summary_parts += [
            format_count(len(page.page_layout.lines), "line"),
            format_count(len(page.page_layout.words), "word"),
        ]
        self._summary_label.setText(", ".join(summary_parts) + "  ")
        self._warnings.show_warnings(
            [*map(str, page.ink.warnings), *self.workspace.get_finding_messages(sample)]
        )

    def _update_selection_actions(self) -> None:
        selected_count = len(self.selection.items)
        self._actions[Command.MERGE].setEnabled(selected_count > 1)
        self._actions[Command.DELETE].setEnabled(selected_count > 0)
