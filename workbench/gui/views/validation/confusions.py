"""Misidentified validation samples, each beside the sample it was confused with."""

from PySide6.QtWidgets import QWidget

from workbench.core.casework import validation
from workbench.core.casework.validation import CaseValidationResult
from workbench.core.evaluation import messages
from workbench.core.evaluation.sample_loading import TrialSample
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import ImagePyramid, create_image_item
from workbench.gui.canvas.synchronization import fit_at_common_zoom, synchronize_zoom
from workbench.gui.widgets.basic import ElidedLabel, create_column, create_row, create_splitter
from workbench.gui.widgets.text_table import TextTable
from workbench.gui.workspace import Workspace

_PANE_TITLES = ("Questioned", "Came first", "The true writer's closest")
_SIGNATURE_PANE_TITLES = ("Questioned", "The closest known one", "")


class ConfusionsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._validation_run: CaseValidationResult | None = None
        self._pane_titles = _PANE_TITLES
        self.table = TextTable("Confusions")
        self.table.current_row_changed.connect(self._load_images)
        self.title_labels = [ElidedLabel("strong") for _ in _PANE_TITLES]
        self.canvases = [Canvas(f"{pane_title}: the writing") for pane_title in _PANE_TITLES]
        panes = zip(self.title_labels, self.canvases, strict=True)
        pages_layout = create_row(
            *((create_column(title_label, (canvas, 1)), 1) for title_label, canvas in panes)
        )
        self.setLayout(
            create_column(
                create_splitter(
                    "confusions", (self.table, 150), (pages_layout, 400), is_vertical=True
                )
            )
        )
        synchronize_zoom(self.canvases)

    @property
    def samples(self) -> list[TrialSample | None]:
        """The samples of the selected confusion, in display order."""
        index = self.table.currentIndex()
        if not self._validation_run or not index.isValid():
            return []
        confusion = self._validation_run.validation.confusions[index.row()]
        return [confusion.sample, confusion.top_match, confusion.true_writer_match]

    def show_confusions(self, validation_run: CaseValidationResult) -> None:
        if validation_run is not self._validation_run:
            self._validation_run = validation_run
            validation_result = validation_run.validation
            self._pane_titles = (
                _SIGNATURE_PANE_TITLES if validation_result.is_verification else _PANE_TITLES
            )
            for widget in (self.title_labels[-1], self.canvases[-1]):
                widget.setVisible(bool(self._pane_titles[-1]))
            self.table.show_rows(messages.build_confusions_table(validation_result))
            self.table.selectRow(0)
            self._load_images()

    def _load_images(self) -> None:
        case, validation_run, samples = self._workspace.case, self._validation_run, self.samples
        for pane_title, title_label, canvas, sample in zip(
            self._pane_titles,
            self.title_labels,
            self.canvases,
            samples or [None] * len(_PANE_TITLES),
            strict=True,
        ):
            title_label.setText(
                f"{pane_title}: {sample.writer} · {sample.name}" if sample else pane_title
            )
            empty_message = "There is none." if samples else "No sample was confused."
            canvas.show_message("Loading…" if sample else empty_message)

        def load_pyramids(progress: ProgressCallback) -> dict[int, ImagePyramid | None]:
            pyramids = {}
            for pane_index, sample in enumerate(samples):
                progress(0, 0)
                if validation_run and sample:
                    pixels = validation.render_trial_sample(case, validation_run, sample)
                    pyramids[pane_index] = (
                        None if pixels is None else ImagePyramid.from_pixels(pixels)
                    )
            return pyramids

        def on_error(error_message: str) -> None:
            for canvas in self.canvases:
                canvas.show_message(error_message)

        self._workspace.jobs.submit_load(self, load_pyramids, self._show_images, on_error)

    def _show_images(self, pyramids: dict[int, ImagePyramid | None]) -> None:
        boxes = {}
        for pane_index, pyramid in pyramids.items():
            canvas = self.canvases[pane_index]
            if pyramid:
                boxes[canvas] = Box(0, 0, *pyramid.levels[0].shape[1::-1])
                canvas.set_layer("page", create_image_item(pyramid))
                canvas.set_home_box(boxes[canvas])
            else:
                canvas.show_message("No handwriting was found.")
        fit_at_common_zoom(boxes)
