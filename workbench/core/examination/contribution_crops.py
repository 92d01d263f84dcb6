"""Crops of the characters behind a likelihood ratio, and corrections of their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.page_draft import PageDraft
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.corrections.word_text import create_text_correction
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop
from workbench.core.identification.contributions import Contribution, Occurrence
from workbench.core.messages.lr_format import format_log10_lr
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

CONTRIBUTIONS_MESSAGE = (
    "Each digit multiplies the ratio by its factor: above 1 for the same writer, and below 1 for "
    "different writers. The product is then held to the ratio's bounds."
)
# Margin around a character, as a fraction of its height.
_MARGIN_FRACTION = 0.12


@dataclass(frozen=True, eq=False)
class OccurrenceImage:
    pixels: Pixels
    """At the working resolution."""
    caption: str
    """Exhibit and location, such as "K2, line 3, word 5"."""


def format_factor(contribution: Contribution) -> str:
    """Format the factor by which `contribution` multiplies the LR, or why it has none."""
    if contribution.log10 is None:
        return "withheld" if contribution.known else "none to compare"
    return f"× {format_log10_lr(contribution.log10)}"


def render_occurrences(
    case: Case,
    snapshot: CaseSnapshot,
    occurrences: Sequence[Occurrence],
    progress: ProgressCallback = ignore_progress,
) -> dict[Occurrence, OccurrenceImage]:
    """Return the original pixels of each occurrence. Its sample must be in `snapshot`."""
    images: dict[Occurrence, OccurrenceImage] = {}
    for occurrence in sorted(occurrences, key=lambda item: (item.sample, item.page)):
        progress(len(images), len(occurrences))
        sample, box = snapshot.samples[occurrence.sample], Box(*occurrence.box)
        outline = box.expand(round(_MARGIN_FRACTION * max(box.width, box.height))).corners
        crop = Crop(sample.document, occurrence.page, outline)
        for resolved in crops.resolve_crops(case, snapshot, [crop]):
            pixels = crops.read_crop_pixels(case, resolved)
            images[occurrence] = OccurrenceImage(pixels, resolved.caption)
    return images


def set_word_text(case: Case, snapshot: CaseSnapshot, occurrence: Occurrence, text: str) -> None:
    """Store `text` as the typed text of the word that contains `occurrence`."""
    document = snapshot.samples[occurrence.sample].document
    draft = PageDraft(case, PageState.from_snapshot(snapshot, document, occurrence.page))
    layout = draft.page.page_layout
    box = Box.from_points(layout.transform.to_working(Box(*occurrence.box).corners))
    word = max(layout.words, key=lambda word: word.count_ink_in(box))
    draft.preview_correction(create_text_correction(layout, {word: text}))
    draft.commit_correction()
