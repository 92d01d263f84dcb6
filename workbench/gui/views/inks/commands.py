"""The Inks view's commands that ask for input and then change the case."""

from collections.abc import Callable

from workbench.core.case.inks.records import AuxiliaryImage, Figure
from workbench.core.case.page_draft import PageDraft
from workbench.core.corrections.correction_types import SeparateInks
from workbench.core.examination.inks import auxiliary_images, figures
from workbench.core.examination.inks.auxiliary_images import ImageFile
from workbench.core.imaging.color.registration import register_by_features
from workbench.core.io import SUPPORTED_SUFFIXES
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.canvas.items import ImagePyramid
from workbench.gui.views.inks.adjusted_layer import AdjustedLayer
from workbench.gui.views.inks.registration_dialog import RegistrationDialog
from workbench.gui.views.view import View
from workbench.gui.widgets import prompts
from workbench.gui.widgets.sample_pane import SamplePane

_IMAGE_FILE_FILTER = f"Images ({' '.join(f'*{suffix}' for suffix in SUPPORTED_SUFFIXES)})"
_KEEP_LABELS = ("Keep ink 1", "Keep ink 2")


def save_figure(view: View, layer: AdjustedLayer, on_saved: Callable[[Figure], object]) -> None:
    """Ask for a caption, and store the visible region with its recipe."""
    source, box, recipe, case = layer.source, layer.visible_box, layer.recipe, view.workspace.case
    if not (source and box):
        view.workspace.status_message_posted.emit("Bring the image into view first.")
        return
    message = "The part of the page that is in view is saved with its settings."
    caption = prompts.ask_text(view, "Save as figure", message, "Caption", accept_label="Save")
    if caption is not None:
        document, page = source.state.document_sha256, source.state.page_index
        view.workspace.submit_task(
            "Saving the figure",
            lambda _: figures.add_figure(case, document, page, box, recipe, caption, source.image),
            on_saved,
        )


def keep_one_ink(view: View, layer: AdjustedLayer) -> None:
    """Ask which separated ink to keep, and store that as a correction of the visible region."""
    source, box, separation = layer.source, layer.visible_box, layer.recipe.separation
    if not (source and box and separation):
        return
    message = (
        "In the part of the page that is in view, the other ink is excluded from the handwriting, "
        "and so from every measurement and ratio. Ink 1 is the one that you clicked first."
    )
    if not (label := prompts.ask_choice(view, "Keep one ink", message, _KEEP_LABELS)):
        return
    index, case = _KEEP_LABELS.index(label), view.workspace.case
    correction = SeparateInks(separation.points[index], separation.points[1 - index], box.corners)

    def store_correction(progress: ProgressCallback) -> None:
        draft = PageDraft(case, source.state)
        draft.preview_correction(correction)
        progress(0, 0)
        draft.commit_correction()

    view.workspace.submit_task(
        "Correcting the ink",
        store_correction,
        lambda _: view.workspace.status_message_posted.emit(
            f"{correction.format_message()}. Check the result in the Segmentation view."
        ),
    )


def attach_image(
    view: View, pane: SamplePane, on_attached: Callable[[AuxiliaryImage], object]
) -> None:
    """Ask for a file, register it on the page of `pane`, and store it."""
    page, sample, page_index = pane.loaded_page, pane.sample, pane.page
    if not (
        page and sample and (path := prompts.ask_file(view, "Attach an image", _IMAGE_FILE_FILTER))
    ):
        return

    def read_image(progress: ProgressCallback) -> tuple[ImageFile, ImagePyramid, Array | None]:
        image_file = auxiliary_images.read_image_file(path)
        progress(0, 0)
        matrix = register_by_features(image_file.pixels, page.scan.pixels)
        return image_file, ImagePyramid.from_pixels(image_file.pixels), matrix

    def confirm_registration(result: tuple[ImageFile, ImagePyramid, Array | None]) -> None:
        image_file, pyramid, automatic_matrix = result
        dialog = RegistrationDialog(view, pyramid, page.pyramid, automatic_matrix)
        if dialog.exec_once() and (matrix := dialog.matrix) is not None:
            modality, point_count = dialog.modality, dialog.point_count
            view.workspace.submit_edit(
                lambda case: auxiliary_images.attach_image(
                    case, sample.document, page_index, image_file, modality, matrix, point_count
                ),
                on_attached,
            )

    view.workspace.submit_task("Registering the image", read_image, confirm_registration)
