"""Accessors and edits of `small_case`, for tests of the examiner's comparison tools."""

from workbench.core.case import page_draft
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.corrections.pipeline import apply_correction
from workbench.core.corrections.word_text import create_text_correction
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop


def get_sample(case, exhibit):
    snapshot = case.get_snapshot()
    return next(
        sample for sample in snapshot.samples.values() if snapshot.get_label(sample) == exhibit
    )


def get_page_state(case, exhibit):
    return PageState.from_snapshot(case.get_snapshot(), get_sample(case, exhibit).document, 0)


def get_page_layout(case, exhibit):
    return page_cache.load_page_layout(case, get_page_state(case, exhibit))


def create_word_crop(case, exhibit, line_number, word_number):
    """Return the crop of a word; the numbers are 1-based, as in captions."""
    page_layout = get_page_layout(case, exhibit)
    box = page_layout.lines[line_number - 1].words[word_number - 1].box.expand(crops.CROP_MARGIN_PX)
    return Crop.from_box(get_sample(case, exhibit).document, page_layout, box)


def apply_corrections(case, exhibit, *corrections):
    page_state = get_page_state(case, exhibit)
    page = page_cache.analyse_from_original(case, page_state)
    for correction in corrections:
        page = apply_correction(page, correction)
        page_state = page_draft.store_correction(case, page_state, page)


def transcribe_words(case, exhibit, texts):
    """Store `texts`, which is keyed by 1-based (line number, word number)."""
    page_layout = get_page_layout(case, exhibit)
    texts_by_word = {
        page_layout.lines[line_number - 1].words[word_number - 1]: text
        for (line_number, word_number), text in texts.items()
    }
    apply_corrections(case, exhibit, create_text_correction(page_layout, texts_by_word))
