"""Keyboard input in the worksheet of habits by writer."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.helpers.examination import get_sample
from tests.helpers.reports import record_chart_and_observation, record_test_opinion
from workbench.core.case import blind_mode
from workbench.core.casework import evidence, questions, reviews
from workbench.core.examination import observations
from workbench.core.examination.observations import HABITS, Assessment, Observation

Key = Qt.Key


def open_worksheet(driver, case):
    driver.open_case(case.path, "Compare")
    driver.trigger_menu_action("Observations")
    return driver.view.observations


@pytest.fixture
def worksheet(driver, small_case):
    return open_worksheet(driver, small_case)


def send_keys(driver, *keys):
    """Send `keys` without waiting between them, then wait until the window is idle."""
    driver.press_key(Key.Key_Shift)
    for key in keys:
        (QTest.keyClicks if isinstance(key, str) else QTest.keyClick)(
            driver.active_window.focusWidget(), key
        )
    driver.wait_until_idle()


def list_observations(driver):
    snapshot = driver.snapshot
    question_observations = evidence.list_observations(
        snapshot, questions.list_questions(snapshot)[0]
    )
    return [
        (
            observations.format_observation_pair(snapshot, observation),
            observation.habit,
            observation.finding,
        )
        for observation in question_observations
    ]


def get_headings(worksheet):
    model = worksheet.grid.model()
    return [
        model.headerData(column, Qt.Orientation.Horizontal) for column in range(model.columnCount())
    ]


def test_keys_record_undoable_observations(driver, worksheet):
    assert get_headings(worksheet) == ["Writer A", "Writer B", "Writer C"]
    send_keys(driver, "sxd", Key.Key_Right, "n", Key.Key_Up, "s")
    assert list_observations(driver) == [
        ("Q1 and Writer A", HABITS[0], "similar"),
        ("Q1 and Writer A", HABITS[1], "different"),
        ("Q1 and Writer B", HABITS[2], "similar"),
    ]
    assert "Writer B" in driver.find_widget("Compared with").currentText()
    driver.trigger_menu_action("Undo")
    assert worksheet.grid.model().index(2, 1).data() == "not assessable"
    send_keys(driver, Key.Key_Up, Key.Key_Delete)
    assert len(list_observations(driver)) == 2


def test_digit_rates_finding_just_recorded_or_current_cell(driver, worksheet):
    send_keys(driver, "v1a", "d3", Key.Key_Up, Key.Key_Up, "2")
    cells = [worksheet.grid.model().index(row, 0).data() for row in range(4)]
    assert cells == ["within variation (low)", "absent (moderate)", "different (high)", None]
    send_keys(driver, Key.Key_Up, "0", Key.Key_Down, "s", "n3")
    assert driver.banner_message
    assert [
        (observation.finding, observation.significance)
        for observation in driver.snapshot.get_records(Observation)
    ] == [
        (Assessment.WITHIN_VARIATION, None),
        (Assessment.SIMILAR, None),
        (Assessment.NOT_ASSESSABLE, None),
    ]


def test_inline_note_survives_finding_change(driver, worksheet):
    send_keys(driver, "s", Key.Key_Up)
    send_keys(driver, Key.Key_Return, "descends", Key.Key_Return, "d")
    (observation,) = driver.snapshot.get_records(Observation)
    assert (observation.finding, observation.note) == ("different", "descends")
    driver.press_key(
        Key.Key_Return, driver.create_form_handler("Record", Finding="Similar", Note="Both.")
    )
    assert list_observations(driver)[1] == ("Q1 and Writer A", HABITS[1], "similar")


def test_key_does_not_change_cell_with_multiple_observations(driver, small_case):
    questioned = get_sample(small_case, "Q1")
    for known, finding in ("K2", Assessment.SIMILAR), ("K3", Assessment.DIFFERENT):
        sample_ids = {"first": get_sample(small_case, known).id, "second": questioned.id}
        observations.add_observation(
            small_case, Observation(**sample_ids, habit=HABITS[0], finding=finding)
        )
    worksheet = open_worksheet(driver, small_case)
    send_keys(driver, Key.Key_Right, Key.Key_Delete)
    assert worksheet.grid.currentIndex().data() == "1 similar, 1 different"
    assert "none was changed" in driver.banner_message
    send_keys(driver, Key.Key_Return, Key.Key_Down)
    driver.click_button("Remove")
    assert [finding for *_, finding in list_observations(driver)] == ["similar"]


def test_blind_mode_shows_sorted_writer_codes(driver, small_case):
    blind_mode.set_blind_mode(small_case, examine_first=True)
    worksheet = open_worksheet(driver, small_case)
    codes = sorted(driver.snapshot.visibility.codes.values())
    send_keys(driver, Key.Key_Right, "d")
    assert get_headings(worksheet) == codes
    assert (
        worksheet.table.rows[1][2] == f"Q1 and "
        f"{driver.snapshot.get_writer_display_name(worksheet.grid.current_samples[0].writer)}"
    )
    assert "Writer" not in small_case.read_audit_log()[-1].message


def test_blind_reviewer_starts_with_empty_worksheet(driver, small_case):
    record_chart_and_observation(small_case, "Q1", "K1")
    record_test_opinion(small_case, "Probable", "Writer B")
    reviews.begin_blind_review(small_case, "A Reviewer")
    worksheet = open_worksheet(driver, small_case)
    assert not worksheet.table.rows[1:]
    worksheet.grid.select_habit("slant")
    send_keys(driver, "s")
    code = driver.snapshot.visibility.codes["Writer A"]
    assert list_observations(driver) == [(f"Q1 and {code}", "slant", "similar")]
    assert [
        observation.finding
        for observation in small_case.get_snapshot().get_unfiltered_records(Observation)
    ] == ["different", "similar"]
