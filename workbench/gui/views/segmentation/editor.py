"""Page editor of the Segmentation view: loads, draws and corrects one page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.page_draft import PageDraft, withdraw_corrections
from workbench.core.corrections.correction_types import Correction, Rotate
from workbench.core.corrections.pipeline import AnalysedPage, preview_threshold
from workbench.core.errors import WorkbenchError
from workbench.core.htr import transcription
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.segmentation.layout import Word
from workbench.core.utils.arrays import Mask
from workbench.core.utils.geometry import Box, PageTransform, Polygon
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import ImagePyramid, create_image_item, create_label_map_item
from workbench.gui.canvas.overlays import (
    create_findings_item,
    create_layout_item,
    create_regions_item,
)
from workbench.gui.widgets.sample_list import format_role_label
from workbench.gui.workspace import BannerMessage, Workspace

ORIGINAL_MODE, INK_MODE, OVERLAY_MODE = DISPLAY_MODES = ("Original", "Ink", "Overlay")
PIXEL_CLASS_LEGEND = {
    PixelClass.INK: ("Handwriting", "#10233f"),
    PixelClass.RULE: ("Ruled line", "#00a6d6"),
    PixelClass.PRINT: ("Print", "#e69f00"),
    PixelClass.MARK: ("Other marks", "#cc79a7"),
    PixelClass.LOW_CONFIDENCE: ("Low confidence", "#009e73"),
    PixelClass.EXCLUDED: ("Excluded", "#e0301e"),
    PixelClass.FAINT: ("Faint", "#a58cf0"),
}
_OVERLAY_PALETTE = [
    QColor(0, 0, 0, 0),
    *(QColor(colour) for _, colour in PIXEL_CLASS_LEGEND.values()),
]
_INK_PALETTE = [
    QColor("black" if pixel_class == PixelClass.INK else "white") for pixel_class in PixelClass
]
# Margin of the outline around a stale correction's points, in working pixels.
_STALE_CORRECTION_MARGIN_PX = 40


@dataclass(frozen=True, eq=False)
class _LoadedDraft:
    draft: PageDraft
    pyramid: ImagePyramid


def _load_draft(case: Case, state: PageState, progress: ProgressCallback) -> _LoadedDraft:
    draft = PageDraft(case, state)
    return _LoadedDraft(draft, ImagePyramid.from_pixels(draft.page.scan.pixels))


class PageEditor(QObject):
    """Displays a page on a canvas, and applies and stores corrections asynchronously."""

    page_changed = Signal()
    """Emitted when `page` is replaced or cleared."""
    previewed = Signal()
    """Emitted when the canvas shows an approximate rotation or threshold preview."""
    display_mode_changed = Signal()

    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._workspace, self._canvas = workspace, canvas
        self.page: AnalysedPage | None = None
        self.requested_state: PageState | None = None
        self.display_mode = OVERLAY_MODE
        self.rejected_transcript = ""
        """Retained to prefill the dialog, because it may have been typed manually."""
        self._loaded_draft: _LoadedDraft | None = None
        self._pending_store_count = 0
        self._pending_rotations: list[Rotate] = []
        """Rotations that are still being computed."""
        workspace.checks_updated.connect(self._outline_findings)

    def open_page(self, document: str, page_index: int) -> None:
        """Display page `page_index` of `document` as it is stored in the case."""
        previous_state, state = (
            self.requested_state,
            PageState.from_snapshot(self._workspace.snapshot, document, page_index),
        )
        is_same_page = previous_state is not None and (
            previous_state.document_sha256,
            previous_state.page_index,
        ) == (document, page_index)
        self.requested_state = state
        if is_same_page and self._pending_store_count:
            return
        if is_same_page and self._loaded_draft and self._loaded_draft.draft.restore_state(state):
            self._show_page(self._loaded_draft.draft.page)
        elif state != previous_state or self._loaded_draft:
            self._loaded_draft = None
            if not is_same_page:
                self.page, self._pending_rotations = None, []
                self._canvas.show_message("Loading…")
                self.page_changed.emit()
            self._workspace.jobs.submit_load(
                self,
                partial(_load_draft, self._workspace.case, state),
                self._on_draft_loaded,
                self._show_error,
            )

    def apply_correction(self, correction: Correction) -> None:
        """Apply and store `correction`; a rotation is slow, so it is previewed meanwhile."""
        if not (self._loaded_draft and isinstance(correction, Rotate)):
            self._submit_correction(lambda _: correction)
            return

        def on_rotation_finished() -> None:
            if any(rotation is correction for rotation in self._pending_rotations):
                self._pending_rotations = [
                    rotation for rotation in self._pending_rotations if rotation is not correction
                ]
                self._preview_rotations()

        self._pending_rotations.append(correction)
        self._preview_rotations()
        self._workspace.status_message_posted.emit("Finding the ink of the rotated page…")
        self._submit_correction(lambda _: correction, on_finished=on_rotation_finished)

    def set_words_text(self, words: Sequence[Word], text: str) -> None:
        """Assign `text` to one word of the page, or distribute it over a line's `words`."""
        if page := self.page:
            self._submit_correction(
                lambda _: transcription.transcribe_words(page.page_layout, words, text)
            )

    def apply_transcript(self, text: str) -> None:
        """Align `text` with the words of the page, and store it as their typed text."""

        def on_rejected(reason: str) -> None:
            self.rejected_transcript = text
            self._workspace.status_message_posted.emit("")
            self._workspace.banner_message_posted.emit(BannerMessage(reason, is_warning=True))

        self.rejected_transcript = ""
        self._workspace.status_message_posted.emit("Aligning the transcript with the words…")
        self._submit_correction(
            lambda page: transcription.transcribe_page(page.page_layout, text), on_rejected
        )

    def _submit_correction(
        self,
        create_correction: Callable[[AnalysedPage], Correction],
        on_rejected: Callable[[str], object] | None = None,
        on_finished: Callable[[], object] = lambda: None,
    ) -> None:
        """Queue a correction, built from the page that results from all earlier ones."""
        report_error = on_rejected or self._workspace.status_message_posted.emit
        if not (loaded_draft := self._loaded_draft):
            report_error("The page is still loading. Try again in a moment.")
            return
        # The correction may add or remove a warning, which resizes the canvas.
        self._canvas.disable_refit()

        def apply_to_draft() -> AnalysedPage | WorkbenchError:
            try:
                return loaded_draft.draft.preview_correction(
                    create_correction(loaded_draft.draft.page)
                )
            except WorkbenchError as error:
                return error

        def on_applied(result: AnalysedPage | WorkbenchError) -> None:
            if isinstance(result, WorkbenchError):
                report_error(str(result))
            elif loaded_draft is self._loaded_draft:
                self._workspace.status_message_posted.emit(
                    f"{result.corrections[-1].format_message()}."
                )
                self._show_page(result)
            on_finished()

        self._pending_store_count += 1
        self._workspace.jobs.submit_edit(apply_to_draft, on_applied, on_finished)
        self._workspace.submit_edit(
            lambda _: loaded_draft.draft.commit_correction(),
            self._on_store_finished,
            self._on_store_finished,
        )

    @property
    def stale_correction_indices(self) -> list[int]:
        """The indices of the page's corrections that no longer have any effect."""
        return (
            [
                stale_correction.index
                for stale_correction in self.page.stale_corrections
                if not stale_correction.is_partial
            ]
            if self.page
            else []
        )

    def withdraw_stale_corrections(self) -> None:
        if (
            self._loaded_draft
            and not self._pending_store_count
            and (indices := self.stale_correction_indices)
        ):
            state = self._loaded_draft.draft.state
            self._workspace.submit_edit(lambda case: withdraw_corrections(case, state, indices))

    def map_to_original(self, points: Polygon) -> Polygon:
        """Convert `points` from working pixels to pixels of the original."""
        assert self.page
        return tuple((x, y) for x, y in self.page.ink.transform.to_original(points).tolist())

    def set_display_mode(self, display_mode: str) -> None:
        self.display_mode = display_mode
        self._draw_layers()
        self.display_mode_changed.emit()

    def preview_ink_threshold(self, threshold: int) -> None:
        def on_computed(ink_mask: Mask) -> None:
            self._canvas.set_layer(
                "tint", create_label_map_item(ink_mask.view(np.uint8), _INK_PALETTE), 1
            )
            self.previewed.emit()

        if page := self.page:
            self._workspace.jobs.submit_load(
                (self, "preview"), lambda _: preview_threshold(page, threshold), on_computed
            )

    def _on_store_finished(self, _: object = None) -> None:
        """Resynchronise with the stored page once no correction is pending."""
        self._pending_store_count -= 1
        if (
            self.requested_state
            and self.requested_state.document_sha256 in self._workspace.snapshot.documents
        ):
            self.open_page(self.requested_state.document_sha256, self.requested_state.page_index)

    def _show_error(self, error_message: str) -> None:
        self.page = self.requested_state = None
        self._canvas.show_message(error_message)
        self.page_changed.emit()

    def _on_draft_loaded(self, loaded_draft: _LoadedDraft) -> None:
        self._loaded_draft = loaded_draft
        self._show_page(loaded_draft.draft.page)

    def _show_page(self, page: AnalysedPage) -> None:
        previous_page, self.page, transform = self.page, page, page.ink.transform
        self._draw_layers()
        if not previous_page or not np.array_equal(
            previous_page.ink.transform.matrix, transform.matrix
        ):
            self._fit_viewport(page, transform)
        self.page_changed.emit()

    def _preview_rotations(self) -> None:
        """Show the scan with the pending rotations applied, or the page if there are none."""
        self._canvas.set_substitute_item(None)
        if self.page and self._loaded_draft:
            transform = self.page.ink.transform.rotate(
                sum(rotation.degrees for rotation in self._pending_rotations)
            )
            self._fit_viewport(self.page, transform)
            if self._pending_rotations:
                self._canvas.set_substitute_item(
                    create_image_item(self._loaded_draft.pyramid, transform)
                )
                self.previewed.emit()

    def _fit_viewport(self, page: AnalysedPage, transform: PageTransform) -> None:
        self._canvas.set_home_box(Box(0, 0, transform.width, transform.height))
        if page.page_layout.lines:
            corners = page.ink.transform.to_original(page.page_layout.box.corners)
            self._canvas.pin_box(Box.from_points(transform.to_working(corners)).expand(120))

    def _draw_layers(self) -> None:
        self._workspace.jobs.cancel_load((self, "preview"))
        if not (self.page and self._loaded_draft and self.requested_state):
            return
        ink, snapshot, canvas = self.page.ink, self._workspace.snapshot, self._canvas
        canvas.set_layer("page", create_image_item(self._loaded_draft.pyramid, ink.transform))
        is_original_mode = self.display_mode == ORIGINAL_MODE
        palette = _INK_PALETTE if self.display_mode == INK_MODE else _OVERLAY_PALETTE
        canvas.set_layer(
            "tint",
            None if is_original_mode else create_label_map_item(ink.pixel_classes, palette),
            1,
        )
        canvas.set_layer(
            "lines", None if is_original_mode else create_layout_item(self.page.page_layout), 2
        )
        regions = [
            (
                ink.transform.to_working(sample.outline),
                f"{snapshot.get_label(sample)} · {format_role_label(snapshot, sample)}",
            )
            for sample in snapshot.get_document_samples(self.requested_state.document_sha256)
            if sample.outline and sample.page == self.requested_state.page_index
        ]
        regions += [
            (
                np.array(box.expand(_STALE_CORRECTION_MARGIN_PX).corners),
                f"Correction {stale_correction.index + 1}",
            )
            for stale_correction in self.page.stale_corrections
            if (points := stale_correction.correction.points)
            and (box := Box.from_points(ink.transform.to_working(points)))
        ]
        canvas.set_layer("regions", create_regions_item(ink.transform, regions), 3)
        self._outline_findings()

    def _outline_findings(self) -> None:
        if self.page and self.requested_state:
            transform, state = self.page.ink.transform, self.requested_state
            sample_ids = {
                sample.id
                for sample in self._workspace.snapshot.get_document_samples(state.document_sha256)
            }
            outlines = [
                transform.to_working(part.outline)
                for finding in self._workspace.findings
                for part in finding.parts
                if part.outline and part.sample in sample_ids and part.page == state.page_index
            ]
            self._canvas.set_layer("doubts", create_findings_item(transform, outlines), 3)
