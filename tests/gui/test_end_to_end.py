"""End-to-end GUI tests, from the start page to a PDF report and reopening."""

import pypdfium2
from PySide6.QtCore import Qt

from tests.helpers.demo_scans import write_demo_crop
from workbench.core.examination.observations import Observation
from workbench.core.vocabulary import Role
from workbench.gui.views import VIEW_ENTRIES


def get_cell_text(table, row, column):
    return table.model().index(row, column).data()


def select_exhibit(driver, exhibit):
    sample_list = driver.find_widget("Documents")
    labels = [driver.snapshot.get_label(sample) for sample in sample_list.sample_model.samples]
    driver.click_row(sample_list, labels.index(exhibit))


def test_create_identify_export_and_reopen_case(driver, tmp_path):
    for name in ("a-1", "a-2", "c-1"):
        write_demo_crop(
            tmp_path / "known" / f"Writer {name[0].upper()}" / f"{name}.png", f"writer-{name}"
        )
    known = write_demo_crop(tmp_path / "b.png", "writer-b-1")
    letters = [
        write_demo_crop(tmp_path / f"letter {number}.png", f"writer-b-{number}")
        for number in (2, 3)
    ]
    unlabeled_paths = [
        write_demo_crop(tmp_path / f"pool {number}.png", f"unlabeled-{number}") for number in (1, 2)
    ]
    (invalid_path := tmp_path / "broken.png").write_text("not an image")

    driver.create_case(tmp_path / "matter")
    assert "Drop scans or folders here" in driver.visible_text
    driver.click_button(
        "Add known…",
        driver.create_file_handler(known),
        driver.create_form_handler("Add", Writer="<b>Bob & Co"),
    )
    driver.open_view("Writers")
    driver.drop_files([tmp_path / "known"], driver.create_form_handler("Add"))
    assert list(driver.snapshot.writers) == ["<b>Bob & Co", "Writer A", "Writer C"]

    driver.open_view("Documents")
    driver.click_button(
        "Add questioned…",
        driver.create_file_handler(*letters, invalid_path),
        driver.create_form_handler("Add"),
    )
    assert "broken.png" in driver.banner_message
    driver.drop_files(
        [*unlabeled_paths, letters[0]], driver.create_form_handler("Add", Role="Unlabeled")
    )
    assert "already in the case as Q1" in driver.banner_message
    driver.click_button("Dismiss")

    select_exhibit(driver, "U2")
    driver.click_button(
        "Change role…",
        driver.create_form_handler("Change", Role="Known", Writer="Dee", Reason="Admitted."),
    )
    assert len(driver.snapshot.writers["Dee"]) == 1
    select_exhibit(driver, "K2")
    driver.click_button("Remove")
    assert len(driver.snapshot.get_samples_by_role(Role.KNOWN)) == 4
    driver.press_key(Qt.Key.Key_Z, modifier=Qt.KeyboardModifier.ControlModifier)
    assert len(driver.snapshot.get_samples_by_role(Role.KNOWN)) == 5

    select_exhibit(driver, "Q1")
    driver.open_view("Identify")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    table, ranking = driver.find_widget("Ranked writers"), driver.view.ranking
    assert get_cell_text(table, 0, 0) == "<b>Bob & Co"
    for row in range(4):
        driver.click_row(table, row)
        displayed_sample = driver.snapshot.samples[ranking.known_pane.loaded_page.sample_id]
        assert displayed_sample.writer == get_cell_text(table, row, 0)
    assert ranking.questioned_pane.loaded_page.sample_id == driver.workspace.selected_sample.id

    driver.trigger_menu_action("Compare two samples")
    driver.select_option("Second sample", "Q2")
    driver.click_button("Compare")
    assert "Likelihood ratio:" in driver.visible_text

    driver.open_view("Report")
    driver.click_button("Export PDF…", driver.create_file_handler(tmp_path / "report.pdf"))
    report = pypdfium2.PdfDocument((tmp_path / "report.pdf").read_bytes())
    assert "<b>Bob & Co" in "".join(page.get_textpage().get_text_range() for page in report)

    driver.trigger_menu_action("Close the case")
    driver.click_row(driver.find_widget("Recent cases"), 0)
    assert len(driver.snapshot.documents) == 8
    driver.open_view("Identify")
    assert get_cell_text(driver.find_widget("Ranked writers"), 0, 0) == "<b>Bob & Co"
    assert "Out of date" not in driver.visible_text
    driver.trigger_menu_action("Verify the case")
    assert driver.banner_message.startswith("Intact")


def test_demo_case_opens_and_is_labelled_synthetic(driver):
    driver.click_button("Try the demo case")
    assert len(driver.snapshot.writers) == 6
    assert "Is the signature on Q4 genuine?" in driver.visible_text
    assert "Did one person write Q1, Q2 and Q3?" in driver.visible_text
    assert "Was Q5 altered?" in driver.visible_text
    assert all(
        "synthetic" in driver.snapshot.get_title(sample)
        for sample in driver.workspace.sorted_samples
    )
    driver.open_view("Identify")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    assert get_cell_text(driver.find_widget("Ranked writers"), 0, 0) == "Writer B"


def test_blind_mode_hides_names_until_revealed(driver, small_case):
    driver.open_case(small_case.path, "Identify")
    driver.click_button("Identify", driver.create_form_handler("Examine first"))
    for view in (entry.title for entry in VIEW_ENTRIES):
        driver.open_view(view)
        assert "Writer B" not in driver.visible_text and "writer-b" not in driver.visible_text
    driver.open_view("Identify")
    driver.click_button("Reveal names and results…", driver.create_form_handler("Reveal"))
    assert get_cell_text(driver.find_widget("Ranked writers"), 0, 0) == "Writer B"


def test_rename_and_merge_writers(driver, small_case):
    driver.open_case(small_case.path, "Writers")
    driver.click_button(
        "Rename…", driver.create_form_handler("Rename", Name="Ann", Reason="Named.")
    )
    driver.click_button(
        "Merge…",
        driver.create_form_handler("Merge", Reason="One person.", **{"Merge into": "Writer C"}),
    )
    assert {name: len(samples) for name, samples in driver.snapshot.writers.items()} == {
        "Writer B": 2,
        "Writer C": 2,
    }


def test_explanation_shows_matches_for_clicked_word(driver, small_case):
    driver.open_case(small_case.path, "Identify")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    driver.click_button("Show why")
    ranking = driver.view.ranking
    box = ranking.explanation_panel.weights[2].word.box
    driver.drag_mouse(
        ranking.questioned_pane.canvas, [(box.x + box.width / 2, box.y + box.height / 2)]
    )
    assert driver.find_widget("The most similar regions").count() > 1


def test_features_and_compare_open_on_selected_candidate(driver, small_case):
    driver.open_case(small_case.path, "Identify")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    for row in (0, 1):
        driver.open_view("Identify")
        driver.click_row(table := driver.find_widget("Ranked writers"), row)
        driver.open_view("Features")
        assert driver.view.writer_chooser.current_writer == get_cell_text(table, row, 0)
        driver.open_view("Compare")
        assert driver.view.left.sample.role == Role.QUESTIONED
        assert driver.view.right.sample.writer == get_cell_text(table, row, 0)


def test_observation_is_recorded_by_keyboard(driver, small_case):
    def fill_dialog():
        for key in (Qt.Key.Key_Down, Qt.Key.Key_Tab) * 3 + (Qt.Key.Key_A, Qt.Key.Key_Tab):
            driver.press_key(key)
        driver.press_key(Qt.Key.Key_Return)

    driver.open_case(small_case.path, "Compare")
    driver.trigger_menu_action("Observe", fill_dialog)
    assert driver.snapshot.get_latest_record(Observation).note == "a"


def test_writer_from_external_case_is_found_and_imported(driver, small_case, tmp_path):
    driver.create_case(tmp_path / "new")
    driver.drop_files(
        [write_demo_crop(tmp_path / "note.png", "writer-c-2")], driver.create_form_handler("Add")
    )
    driver.open_view("Identify")
    driver.trigger_menu_action(
        "Search another case",
        driver.create_form_handler("See the ranking"),
        driver.create_file_handler(small_case.path),
    )
    assert "among 3 writers" in driver.visible_text
    assert driver.view.leads.lead_pane.loaded_page
    driver.click_button("Import this writer")
    assert list(driver.snapshot.writers) == ["Writer C (small)"]
