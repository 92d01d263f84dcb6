"""GUI behaviour after a restored backup, a failed load, a stale correction or a wrong import."""

import shutil

import pytest
from PySide6.QtCore import Qt, QTimer

from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.examination import apply_corrections
from workbench.core.case import edits
from workbench.core.case.records import StoredCorrection
from workbench.core.case.verification.verifier import verify_case
from workbench.core.corrections.correction_types import DeleteLines, SetWordText, to_json
from workbench.gui.widgets.prompts import FormDialog


@pytest.fixture(autouse=True)
def _shorten_poll_interval(monkeypatch):
    monkeypatch.setattr("workbench.gui.workspace._WATCH_INTERVAL_MS", 100)


def execute_sql(case, statement):
    with case.write_transaction() as database:
        database.execute(statement)


@pytest.mark.parametrize(
    "modify_case",
    [
        lambda case: edits.rename_writer(case, "Writer A", "Ann", "Misnamed."),
        lambda case: execute_sql(
            case, "UPDATE records SET body = replace(body, 'Writer A', 'Ann')"
        ),
    ],
)
def test_window_reloads_restored_backup(driver, qtbot, small_case, tmp_path, modify_case):
    backup = shutil.copy(small_case.path, tmp_path / "backup")
    modify_case(small_case)
    driver.open_case(small_case.path, "Writers")
    assert "Ann" in driver.snapshot.writers
    shutil.copy(backup, small_case.path)
    qtbot.waitUntil(lambda: "now shows that copy" in driver.banner_message, timeout=60_000)
    assert "Writer A" in driver.snapshot.writers
    assert driver.window.case_page.current_entry.title == "Writers"


def test_restored_backup_is_shown_after_open_dialog_closes(driver, qtbot, small_case, tmp_path):
    backup = shutil.copy(small_case.path, tmp_path / "backup")
    edits.rename_writer(small_case, "Writer A", "Ann", "Misnamed.")
    driver.open_case(small_case.path, "Writers")
    workspace = driver.workspace
    dialog = FormDialog(driver.view, "Title", "Message", "OK")
    detections = []
    workspace.case_replaced.connect(lambda: detections.append(True))
    # The second detection shows that the first one did not reopen the case.
    close_timer = QTimer(dialog, interval=50)
    close_timer.timeout.connect(lambda: len(detections) > 1 and dialog.reject())
    close_timer.start()
    QTimer.singleShot(20_000, dialog, dialog.accept)
    shutil.copy(backup, small_case.path)
    assert not dialog.exec_once() and driver.workspace is workspace
    qtbot.waitUntil(lambda: "Writer A" in driver.snapshot.writers, timeout=60_000)


def test_canvas_shows_page_load_error(driver, small_case):
    execute_sql(small_case, "UPDATE files SET data = substr(data, 2)")
    driver.open_case(small_case.path, "Documents")
    assert "has been changed or removed" in driver.view.pane.canvas._message
    driver.open_view("Segmentation")
    assert "has been changed or removed" in driver.view.canvas._message


def test_undo_correction_restores_page_summary(driver, small_case):
    apply_corrections(small_case, "Q1", DeleteLines(((500, 185),)))
    driver.open_case(small_case.path, "Documents")
    assert str(
        driver.workspace.get_document_summary(get_exhibit_sample(small_case, "Q1"))
    ).startswith("8 lines")
    driver.trigger_menu_action("Undo")
    assert str(
        driver.workspace.get_document_summary(get_exhibit_sample(small_case, "Q1"))
    ).startswith("9 lines")


def test_stale_correction_is_shown_until_withdrawn(driver, small_case):
    serialized = to_json(SetWordText((1400, 1450), "engraved"))
    with small_case.begin_transaction("Typed a word that is no longer found.") as action:
        document = get_exhibit_sample(small_case, "Q1").document
        action.add_record(StoredCorrection(document=document, page=0, correction=serialized))
    driver.open_case(small_case.path, "Documents")
    assert "“engraved”) no longer applies" in driver.visible_text
    driver.open_view("Segmentation")
    assert "“engraved”) no longer applies" in driver.visible_text
    driver.click_button("Withdraw it")
    assert "no longer applies" not in driver.visible_text and not driver.snapshot.get_records(
        StoredCorrection
    )


def test_removed_file_can_be_omitted_from_export_and_purged(driver, small_case, tmp_path):
    driver.open_case(small_case.path, "Documents")
    removed_sha256 = get_exhibit_sample(small_case, "U1").document
    driver.trigger_menu_action("Undo")
    driver.open_view("Report")
    (output_directory := tmp_path / "out").mkdir()
    driver.trigger_menu_action(
        "Export the originals",
        driver.create_form_handler("Only the exhibits"),
        driver.create_file_handler(output_directory),
    )
    assert len(list(output_directory.glob("*/*.png"))) == 5

    def fill_purge_dialog():
        driver.click_button("Purge for good")
        assert "Choose the file" in driver.visible_text
        driver.select_option("File", "U1")
        driver.press_key(Qt.Key.Key_Return)
        assert "State why" in driver.visible_text
        driver.create_form_handler("Purge for good", Reason="From another case.")()

    driver.open_view("Documents")
    driver.trigger_menu_action("Purge a file", fill_purge_dialog)
    assert "Purged U1" in driver.banner_message and driver.workspace.history.redo_step is None
    assert removed_sha256 in verify_case(small_case).purges[0]
