"""One package per view; each view is imported when it is first opened."""

from dataclasses import dataclass
from itertools import chain


@dataclass(frozen=True)
class ViewEntry:
    """The sidebar or menu entry of a view."""

    title: str
    icon: str
    manual_page: str
    shortcut: str

    @property
    def module_name(self) -> str:
        """The module that defines the class `{title}View`, such as `DocumentsView`."""
        return f"{__name__}.{self.title.lower()}.view"


SIDEBAR_GROUPS = {
    "": (ViewEntry("Overview", "view-dashboard-outline", "user-guide/questions.md", "Alt+Home"),),
    "Exhibits": (
        ViewEntry(
            "Documents", "file-document-multiple-outline", "user-guide/documents.md", "Ctrl+1"
        ),
        ViewEntry("Segmentation", "selection-drag", "user-guide/segmentation.md", "Ctrl+2"),
        ViewEntry("Writers", "account-multiple-outline", "user-guide/documents.md", "Ctrl+3"),
    ),
    "Examine": (
        ViewEntry("Compare", "compare", "user-guide/compare.md", "Ctrl+6"),
        ViewEntry("Alphabet", "alphabetical-variant", "user-guide/alphabet.md", "Ctrl+B"),
        ViewEntry("Signatures", "signature-freehand", "user-guide/signatures.md", "Ctrl+J"),
        ViewEntry("Inks", "eyedropper-variant", "user-guide/inks.md", "Ctrl+D"),
        ViewEntry("Features", "chart-scatter-plot-hexbin", "user-guide/features.md", "Ctrl+4"),
    ),
    "Computer": (
        ViewEntry("Identify", "account-search-outline", "user-guide/results.md", "Ctrl+5"),
    ),
    "Conclude": (
        ViewEntry("Opinions", "scale-balance", "user-guide/questions.md", "Ctrl+8"),
        ViewEntry("Report", "file-sign", "user-guide/report.md", "Ctrl+9"),
    ),
}
"""The views of a case, by the heading of their sidebar group."""
LABORATORY_ENTRIES = (
    ViewEntry("Validation", "check-decagram-outline", "user-guide/validation.md", "Ctrl+7"),
)
"""The views that open from the Laboratory menu."""
VIEW_ENTRIES = (*chain.from_iterable(SIDEBAR_GROUPS.values()), *LABORATORY_ENTRIES)
