"""Each record of the case file, from its entry in the window to a PDF."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest

from tests.gui.test_hidden_records import collect_text
from tests.helpers.gui_driver import LEFT_BUTTON
from tests.helpers.reports import extract_pdf_page_texts, record_test_opinion
from workbench.core.casework import reviews
from workbench.core.casework.notes import bench_notes, suitability
from workbench.core.casework.notes.bench_notes import BenchNote, NoteSubject
from workbench.core.casework.notes.exemplar_requests import load_requests
from workbench.core.report import builder
from workbench.core.report.context import ReportOptions

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
NO_SECTIONS = ReportOptions(frozenset())


def read_pdf_text(path):
    return " ".join(extract_pdf_page_texts(path.read_bytes()))


def export_case_notes(driver, tmp_path):
    path = tmp_path / "notes.pdf"
    driver.trigger_menu_action("Export the case notes", driver.create_file_handler(path))
    return read_pdf_text(path)


def click_link(browser, text):
    cursor = browser.document().find(text)
    cursor.movePosition(QTextCursor.MoveOperation.Left, n=2)
    cursor.movePosition(QTextCursor.MoveOperation.Right, n=3)
    QTest.mouseClick(browser.viewport(), LEFT_BUTTON, pos=browser.cursorRect(cursor).center())


def test_amended_note_and_worksheet_reach_case_notes(driver, small_case, tmp_path):
    def write_note():
        QTest.keyClicks(driver.active_window.focusWidget(), "Folded <b>twice</b>.")
        driver.press_key(Key.Key_Return, modifier=CONTROL)

    def amend_note():
        history = driver.find_widget("Earlier notes")
        assert "Folded <b>twice</b>." in history.toPlainText()
        click_link(history, "Amend")
        driver.create_form_handler("Save the amendment", Note="Folded three times.")()

    driver.open_case(small_case.path, "Compare")
    driver.trigger_menu_action("Observations")
    for key in (Key.Key_V, Key.Key_3, Key.Key_A):
        driver.press_key(key)
    driver.press_key(Key.Key_F9, write_note)
    driver.open_view("Overview")
    driver.press_key(Key.Key_F9, amend_note)
    driver.press_key(
        Key.Key_F9, driver.create_form_handler("Save", About="Question 1", Note="Ask for dates.")
    )
    driver.trigger_menu_action("Undo")
    assert [
        (note.number, note.subject.label) for note in driver.snapshot.get_records(BenchNote)
    ] == [(1, "Q1"), (1, "Q1"), (2, "Question 1")]
    text = export_case_notes(driver, tmp_path)
    for expected_text in (
        *("Folded <b>twice</b>.", "Folded three times.", "Ask for dates."),
        "Arrangement within variation (high)",
        "letter style, absent from the known writing",
    ):
        assert expected_text in text


def test_blind_reviewer_sees_no_earlier_note(driver, small_case):
    def check_dialog():
        assert "Staple" not in collect_text(driver.window)
        driver.click_button("Cancel")

    bench_notes.add_note(small_case, NoteSubject(), "Staple holes.")
    record_test_opinion(small_case, "Probable", "Writer B")
    reviews.begin_blind_review(small_case, "A Reviewer")
    driver.open_case(small_case.path, None)
    driver.press_key(Key.Key_F9, check_dialog)
    driver.trigger_menu_action("Export the case notes")
    assert driver.snapshot.visibility.notice in driver.banner_message


def test_assessment_reaches_overview_and_pdfs(driver, small_case, tmp_path):
    def assess_samples():
        samples = driver.find_widget("Samples")
        assert "words" in driver.find_widget("The program’s findings").toPlainText()
        driver.click_row(samples, 2, Qt.KeyboardModifier.ShiftModifier)
        for criterion in suitability.Criterion:
            driver.select_option(criterion.capitalize(), "Yes")
        driver.click_row(samples, 1)
        driver.select_option("Contemporaneous", "Partly")
        driver.type_text("Note", "Ten years older.")
        driver.click_button("Cancel")  # The first click only warns.
        driver.click_button("Save")

    driver.open_case(small_case.path, None)
    driver.click_button("Assess…", assess_samples)
    suitabilities = suitability.get_suitabilities(driver.snapshot)
    assert {
        driver.snapshot.get_label(driver.snapshot.samples[sample_id]): assessed.status
        for sample_id, assessed in suitabilities.items()
    } == {"Q1": "suitable", "K1": "limited", "K2": "suitable"}
    assert "Contemporaneous: partly. Ten years older." in export_case_notes(driver, tmp_path)
    limitation = "K1 as only partly contemporaneous. Ten years older."
    assert limitation in driver.visible_text
    assert "3 of 5 samples" in driver.visible_text
    assert "Q1 and K2 yes yes yes yes" in " ".join(
        extract_pdf_page_texts(builder.render_pdf(builder.build_draft(small_case, NO_SECTIONS)))
    )
    driver.open_view("Report")
    driver.select_option("Version", "Short")
    driver.click_button("Export PDF…", driver.create_file_handler(tmp_path / "short.pdf"))
    assert limitation in read_pdf_text(tmp_path / "short.pdf")


def test_exemplar_request_reaches_its_pdf_and_case_notes(driver, recognized_case, tmp_path):
    def edit_request():
        assert len(driver.find_widget("Words to dictate").text().split()) > 20
        dialog = driver.active_window
        driver.type_text("Words to dictate", "Pay Zed 907 pounds")
        QTest.keyClicks(driver.find_widget("Missing characters"), ", t")
        driver.click_button("Save as PDF…")
        assert dialog.isVisible()
        driver.click_button("I have checked the recognised text against the page")
        driver.click_button("Save as PDF…")

    driver.open_case(recognized_case.path, None)
    driver.trigger_menu_action(
        "Request exemplars",
        driver.create_form_handler("Next", Writer="Writer C"),
        edit_request,
        driver.create_file_handler(tmp_path / "request.pdf"),
    )
    (request,) = load_requests(recognized_case, driver.snapshot)
    assert {"Z", "t"} <= set(request.missing_characters)
    assert "e" not in request.missing_characters
    cover, dictation, specimen = extract_pdf_page_texts((tmp_path / "request.pdf").read_bytes())
    assert "Writer C" in cover
    assert request.items_to_collect.splitlines()[0] in cover
    assert "Pay Zed 907 pounds" in dictation
    assert "Zurich" in dictation
    assert "Zed" not in cover + specimen
    assert "Pay Zed 907 pounds" in export_case_notes(driver, tmp_path)
