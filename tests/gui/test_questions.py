"""End-to-end GUI tests of each question type, from a new case to an amended report."""

import pytest
from PIL import Image
from PySide6.QtCore import Qt

from tests.helpers.demo_scans import load_demo_image, write_demo_crop
from tests.helpers.reports import extract_pdf_page_texts
from workbench.core.case.comparisons import Comparison
from workbench.core.case.grouping_runs import GroupingRun
from workbench.core.case.verification import verifier
from workbench.core.casework import audit_queries
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.vocabulary import Kind


def create_case_with_question(driver, path, question_type, *, blind=False):
    def fill_dialog():
        if blind:
            driver.click_button("Work blind")
        fields = {
            "Case number": "27-14",
            "Examiner": "Dr E. One",
            "Kind of question": question_type,
        }
        driver.create_form_handler("Create…", **fields)()

    driver.trigger_menu_action("New case", fill_dialog, driver.create_file_handler(path))
    driver.trigger_menu_action(
        "Laboratory details", driver.create_form_handler("Save", Laboratory="The Lab")
    )


def record_opinion(driver, conclusion, basis, items=(), compared_with=()):
    def fill_dialog():
        assert driver.find_widget("Opinion").currentIndex() == -1
        driver.check_rows("Items", *items)
        if compared_with:
            driver.check_rows("Compared with", *compared_with)
        driver.create_form_handler("Record", Opinion=conclusion, Basis=basis)()

    driver.open_view("Opinions")
    driver.click_button("Record an opinion…", fill_dialog)


def create_agreement_handler(driver, opinion_count):
    verdicts = {f"Agreement {index + 1}": "I agree" for index in range(opinion_count)}
    return driver.create_form_handler("Record the review", **verdicts)


def record_review(driver, opinion_count):
    begin_handler = driver.create_form_handler("Begin", Reviewer="R. Two", **{"Begin by": "Read"})
    driver.click_button("Review…", begin_handler, create_agreement_handler(driver, opinion_count))


def issue_report(driver, reason=None):
    """Issue the report, or an amendment if `reason` is given, and return its text."""
    driver.open_view("Report")
    fields = {"Reason for amending": reason} if reason else {}
    driver.trigger_menu_action("Issue the report", driver.create_form_handler("Issue", **fields))
    case, issued_report = driver.workspace.case, driver.snapshot.get_latest_record(IssuedReport)
    assert issued_report.name == ("27-14-R1-A1" if reason else "27-14-R1")
    assert verifier.verify_case(case).has_passed
    return " ".join(extract_pdf_page_texts(case.read_file(issued_report.sha256)))


def get_outstanding_items(driver):
    driver.open_view("Overview")
    return " ".join(
        item.message for card in driver.view.cards.cards for item in card.outstanding_items
    )


@pytest.fixture
def letter_paths(tmp_path):
    """Two letters by one writer, and a third by another."""
    pages = ("writer-b-2", "writer-b-3", "writer-c-1")
    return [
        write_demo_crop(tmp_path / f"letter {number}.png", page)
        for number, page in enumerate(pages, 1)
    ]


def test_authorship_question_end_to_end(driver, tmp_path, letter_paths):
    for name, page in ("Anna", "writer-a-1"), ("Boris", "writer-b-1"):
        write_demo_crop(tmp_path / "suspects" / name / f"{name}.png", page)
    create_case_with_question(driver, tmp_path / "matter.case", "Who wrote it", blind=True)
    assert "There is no known writing" in get_outstanding_items(driver)
    intake_fields = {
        "Obtained": "requested",
        "Scanned from": "original",
        "Received on": "14 March 2025",
    }
    driver.drop_files([tmp_path / "suspects"], driver.create_form_handler("Add", **intake_fields))
    driver.click_button(
        "Add questioned…",
        driver.create_file_handler(*letter_paths[:2]),
        driver.create_form_handler("Add"),
    )
    register = str(driver.view.register.rows)
    assert "'requested', 'original', '1', '2025-03-14'" in register and "Boris" not in register
    assert {entry.user for entry in driver.workspace.case.read_audit_log()} == {"Dr E. One"}

    anna, boris = map(driver.snapshot.get_writer_display_name, ("Anna", "Boris"))
    record_opinion(driver, "Probable", "The habits agree.", ("Q1", "Q2"), [boris])
    assert f"no opinion on Q1 and Q2 for {anna}" in get_outstanding_items(driver)
    record_opinion(driver, "Elimination", "The joins differ.", ("Q1", "Q2"), [anna])
    driver.open_view("Overview")
    driver.click_button("Reveal…", driver.create_form_handler("Reveal"))
    driver.click_button("Run the program's comparison")
    cell = driver.view.table.grid.get_cell(0, driver.view.table.grid.headings.index("Boris"))
    assert cell.opinion == "Probable" and cell.result

    driver.click_button("Review…", driver.create_form_handler("Begin", Reviewer="R. Two"))
    for view in ("Overview", "Report", "Opinions"):
        driver.open_view(view)
        assert "Boris" not in driver.visible_text
        assert "probably" not in driver.visible_text and not driver.workspace.history.undo_step
    boris = driver.snapshot.visibility.codes["Boris"]
    record_opinion(driver, "Indications", "A few habits agree.", ("Q1", "Q2"), [boris])
    driver.click_button(
        "See the examiner's opinions…",
        driver.create_form_handler("Show them"),
        create_agreement_handler(driver, 2),
    )
    assert [entry.user for entry in driver.workspace.case.read_audit_log()[-4:]] == 4 * ["R. Two"]
    report = issue_report(driver)
    for expected in (
        "probably wrote Q1 and Q2",
        "The habits agree.",
        "A few habits agree.",
        "R. Two",
    ):
        assert expected in report

    driver.open_view("Overview")
    driver.click_button(
        "Add known…",
        driver.create_file_handler(letter_paths[2]),
        driver.create_form_handler("Add", Writer="Carl"),
    )
    assert "The review has lapsed. The exhibits and writers have changed" in get_outstanding_items(
        driver
    )
    assert "There is no opinion on Q1 and Q2 for Carl." in get_outstanding_items(driver)
    amendment = issue_report(driver, "A third suspect was submitted.")
    assert "lapsed" in amendment and "no opinion on Q1 and Q2 for Carl" in amendment


def test_common_authorship_question_end_to_end(driver, tmp_path, letter_paths):
    create_case_with_question(driver, tmp_path / "letters.case", "Did one person")
    driver.drop_files(letter_paths, driver.create_form_handler("Add"))
    driver.click_button(
        "Run the program's comparison", driver.create_form_handler("See the ranking")
    )
    assert driver.snapshot.get_latest_record(GroupingRun)
    assert driver.view.table.grid.get_cell(0, 1).result

    driver.open_view("Documents")
    driver.click_row(driver.find_widget("Documents"), 1, Qt.KeyboardModifier.ControlModifier)
    driver.click_button("Series…", driver.create_form_handler("Save", Series="Blue"))

    def fill_series_opinion():
        driver.click_button("Items: Blue")
        driver.create_form_handler(
            "Record", Opinion="Strong probability", Basis="One set of habits."
        )()

    driver.open_view("Opinions")
    driver.click_button("Record an opinion…", fill_series_opinion)
    assert "There is no opinion on Q3." in get_outstanding_items(driver)
    assert "One and the same person almost certainly wrote Q1 and Q2." in driver.visible_text
    record_review(driver, 1)
    assert "almost certainly wrote Q1 and Q2. One set of habits." in issue_report(driver)

    record_opinion(driver, "Probably did not", "Other joins.", ["Q3"], ("Q1", "Q2"))
    assert "The review has lapsed. The opinions have changed since." in get_outstanding_items(
        driver
    )
    assert "The writer of Q1 and Q2 probably did not write Q3" in driver.visible_text
    record_review(driver, 2)
    assert "probably did not write Q3" in issue_report(driver, "Q3 has now been examined.")


def test_added_entry_question_end_to_end(driver, tmp_path):
    diary = Image.new("L", (1500, 1100), 255)
    for page, top in ("writer-b-1", 0), ("writer-c-1", 560):
        diary.paste(load_demo_image(page).crop((0, 0, 1500, 520)), (0, top))
    diary.save(tmp_path / "diary.png", dpi=(300, 300))
    create_case_with_question(driver, tmp_path / "diary.case", "Was this entry")
    driver.drop_files(
        [tmp_path / "diary.png"], driver.create_form_handler("Add", Role="Known", Writer="Diarist")
    )
    assert "No question is asked" not in driver.visible_text
    driver.click_button("Mark the entry")

    def fill_region_dialog():
        driver.create_form_handler(
            "Make the sample", Name="Last entry", **{"Kind of writing": "cursive"}
        )()
        assert "State the reason" in driver.visible_text
        driver.create_form_handler("Make the sample", Reason="The diarist denies it.")()

    driver.drag_mouse(driver.view.canvas, [(20, 560), (1480, 1080)], fill_region_dialog)
    entry = driver.workspace.selected_sample
    assert (driver.snapshot.get_label(entry), entry.kind) == ("K1, Last entry", Kind.CURSIVE)
    (change,) = audit_queries.list_reassignments(driver.workspace.case, driver.snapshot)
    assert change.reason == "The diarist denies it."

    record_opinion(driver, "Probably did not", "Another slant.")
    driver.trigger_menu_action("Run the program", driver.create_form_handler("See the ranking"))
    assert driver.snapshot.get_latest_record(Comparison).first == entry.id
    get_outstanding_items(driver)
    assert (
        "The writer of K1 (the rest) probably did not write K1 (Last entry)" in driver.visible_text
    )
    record_review(driver, 1)
    report = issue_report(driver)
    assert "Another slant." in report and "The diarist denies it." in report

    driver.open_view("Opinions")
    driver.click_button(
        "Change…", driver.create_form_handler("Record", Opinion="Elimination", Basis="And joins.")
    )
    assert "did not write K1 (Last entry). And joins." in issue_report(
        driver, "The original has been seen."
    )
