"""Background text recognition, and editing of recognised text in the Segmentation view."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.helpers.examination import get_sample
from tests.helpers.transcripts import QUESTIONED_LETTER_TEXT, recognize_text_stub
from workbench.core.case.cache import text_cache
from workbench.core.htr import recognizer
from workbench.gui import background
from workbench.gui.views.segmentation import recognized_text

Key = Qt.Key


def list_unrecognized_exhibits(case):
    snapshot = case.get_snapshot()
    states = text_cache.filter_uncached_states(
        case, text_cache.get_page_states(snapshot, snapshot.get_sorted_samples())
    )
    return [snapshot.documents[state.document_sha256].exhibit for state in states]


def get_word_texts(driver):
    return [word.text for word in driver.view.editor.page.page_layout.words]


@pytest.fixture
def segmentation_driver(driver, small_case, background_recognition, monkeypatch):
    """Open the Segmentation view, with recognition limited to the visible page, Q1."""
    monkeypatch.setattr(background, "MAX_PREFETCH_PAGES", 0)
    driver.open_case(small_case.path, "Segmentation")
    return driver


def test_large_case_is_recognized_on_demand(
    driver, small_case, background_recognition, monkeypatch
):
    monkeypatch.setattr(recognizer, "recognize_text", recognize_text_stub)
    monkeypatch.setattr(background, "MAX_PREFETCH_PAGES", 2)
    initial_entry = small_case.get_last_entry_id()
    driver.open_case(small_case.path)
    assert list_unrecognized_exhibits(small_case) == ["K2", "K3", "K4", "U1"]

    pending_history = []
    driver.workspace.pages_recognized.connect(
        lambda: pending_history.append(list_unrecognized_exhibits(small_case))
    )
    driver.workspace.prioritize_recognition([get_sample(small_case, "K3")])
    driver.workspace.select_sample(get_sample(small_case, "U1"))
    driver.wait_until_idle()
    assert (pending_history[0], pending_history[-1]) == (["K2", "K3", "K4"], ["K2", "K4"])
    assert (
        small_case.get_last_entry_id() == initial_entry
        and "Recognising text" not in driver.visible_text
    )


def test_recognition_does_not_block_jobs_or_closing(
    driver, small_case, background_recognition, monkeypatch, qtbot
):
    started_threads, recognition_gate, job_gate = [], threading.Semaphore(0), threading.Event()

    def recognize_when_released(page_layout):
        started_threads.append(threading.current_thread())
        recognition_gate.acquire(timeout=60)
        return recognize_text_stub(page_layout)

    monkeypatch.setattr(recognizer, "recognize_text", recognize_when_released)
    driver.window.open_case(small_case.path)
    qtbot.waitUntil(lambda: len(started_threads) == 1, timeout=60_000)
    assert "6 pages left" in driver.visible_text

    driver.workspace.submit_task("Ranking", lambda _: job_gate.wait(60))
    recognition_gate.release()
    qtbot.waitUntil(lambda: "5 pages left" in driver.visible_text, timeout=60_000)
    qtbot.wait(200)
    assert len(started_threads) == 1

    job_gate.set()
    qtbot.waitUntil(lambda: len(started_threads) == 2, timeout=60_000)
    driver.window.close_case()
    assert started_threads[1].is_alive() and "Recognising text" not in driver.visible_text
    recognition_gate.release()
    started_threads[1].join()
    assert len(list_unrecognized_exhibits(small_case)) == 5


def test_recognized_text_is_stored_only_on_typing_or_enter(
    segmentation_driver, small_case, monkeypatch
):
    initial_entry, field = small_case.get_last_entry_id(), segmentation_driver.find_widget("Text")
    segmentation_driver.press_key(Key.Key_T)
    assert (
        field.text().lower() == "to"
        and field.font().italic()
        and "Recognised" in segmentation_driver.visible_text.splitlines()
    )
    segmentation_driver.press_key(Key.Key_Down)
    segmentation_driver.press_key(Key.Key_Up)
    assert small_case.get_last_entry_id() == initial_entry

    first_text = field.text()
    segmentation_driver.press_key(Key.Key_Return)
    QTest.keyClicks(field, "thy")
    assert not field.font().italic() and "Typed" in segmentation_driver.visible_text
    segmentation_driver.press_key(Key.Key_Return)
    QTest.keyClicks(field, "never mind")
    segmentation_driver.press_key(Key.Key_Escape)
    assert (
        get_word_texts(segmentation_driver)[:4] == [first_text, "thy", "", ""]
        and small_case.get_last_entry_id() == initial_entry + 2
    )
    typed_word = segmentation_driver.view.text_overlay.get_recognized_word(
        segmentation_driver.view.editor.page.page_layout.words[1]
    )
    assert typed_word.is_typed and [letter.character for letter in typed_word.letters] == list(
        "thy"
    )

    monkeypatch.setattr(recognized_text, "MIN_WORD_CONFIDENCE", 2)
    segmentation_driver.press_key(Key.Key_T)
    segmentation_driver.press_key(Key.Key_Up, modifier=Qt.KeyboardModifier.ControlModifier)
    assert segmentation_driver.view.selection.words == [
        segmentation_driver.view.editor.page.page_layout.words[-1]
    ]
    assert segmentation_driver.visible_text.count("Low confidence") == 2  # The legend has one.


def test_typing_continues_while_previous_word_is_saved(segmentation_driver):
    segmentation_driver.press_key(Key.Key_T)
    field = segmentation_driver.find_widget("Text")
    QTest.keyClicks(field, "One")
    QTest.keyClick(field, Key.Key_Return)
    QTest.keyClicks(field, "tw")
    segmentation_driver.wait_until_idle()
    QTest.keyClicks(field, "o")
    segmentation_driver.press_key(Key.Key_Down)
    assert get_word_texts(segmentation_driver)[:3] == ["One", "two", ""]


def test_transcript_is_one_transaction_and_mismatch_is_rejected(segmentation_driver, small_case):
    initial_entry = small_case.get_last_entry_id()
    unrelated_text = "Pack my box with five dozen liquor jugs. " * 6
    segmentation_driver.click_button(
        "Paste a transcript…",
        segmentation_driver.create_form_handler("Align with the words", Transcript=unrelated_text),
    )
    assert (
        "does not fit" in segmentation_driver.banner_message
        and small_case.get_last_entry_id() == initial_entry
    )

    def fill_transcript_dialog():
        assert segmentation_driver.find_widget("Transcript").text() == unrelated_text.strip()
        segmentation_driver.create_form_handler(
            "Align with the words", Transcript=QUESTIONED_LETTER_TEXT
        )()

    segmentation_driver.click_button("Paste a transcript…", fill_transcript_dialog)
    assert "".join(get_word_texts(segmentation_driver)).replace(
        " ", ""
    ) == QUESTIONED_LETTER_TEXT.replace(" ", "")
    assert small_case.get_last_entry_id() == initial_entry + 1
    assert small_case.read_audit_log()[-1].message.startswith("Typed the text of ")
    segmentation_driver.trigger_menu_action("Undo")
    assert not any(get_word_texts(segmentation_driver))
