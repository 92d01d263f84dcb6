"""Export of the case notes from the window."""

from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.core.report import case_notes
from workbench.core.report.builder import get_case_name
from workbench.core.report.document_model import PaperSize
from workbench.gui import preferences
from workbench.gui.widgets import prompts
from workbench.gui.workspace import BannerMessage, Workspace

PDF_FILE_FILTER = "PDF (*.pdf)"


def get_paper_size() -> PaperSize:
    """Return the paper size that was last chosen for the report."""
    is_letter = preferences.get_text("report/paper", PaperSize.A4) == PaperSize.LETTER
    return PaperSize.LETTER if is_letter else PaperSize.A4


def ask_export_case_notes(parent: QWidget, workspace: Workspace) -> None:
    if not (visibility := workspace.snapshot.visibility).can_see_opinions:
        workspace.banner_message_posted.emit(BannerMessage(visibility.notice))
        return
    case, description = workspace.case, case_notes.DESCRIPTION
    file_name = f"{get_case_name(case, workspace.snapshot)}-notes.pdf"
    if path := prompts.ask_save_path(parent, f"Export {description}", file_name, PDF_FILE_FILTER):
        workspace.export_file(
            path, description, partial(case_notes.render_case_notes, case, get_paper_size())
        )
