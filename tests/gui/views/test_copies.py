import pytest

from tests.helpers.demo_scans import import_files
from tests.helpers.pasted_notes import cut_words, save_pasted_note
from workbench.core.case.checks.findings import FindingType
from workbench.core.examination.overlays import Overlay
from workbench.core.messages.withhold_reasons import WithholdReason


def test_pasted_note_is_outlined_and_overlaid(driver, small_case, tmp_path):
    import_files(small_case, save_pasted_note(tmp_path / "note.jpg", cut_words("writer-b-1", 10)))
    driver.open_case(small_case.path, "Identify")
    driver.select_option("Questioned sample", "Q2")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    panel = driver.view.ranking
    assert panel.result.ranking.candidates[0].ratio.reason_code == WithholdReason.DUPLICATE
    finding = panel.findings_panel.findings[0]
    assert finding.concern == FindingType.COINCIDING_WORDS
    driver.click_button("Show on the page")
    driver.click_button("Show the overlay")
    view = driver.view
    assert [pane.sample.id for pane in view.panes] == list(finding.samples)
    assert abs(view.overlay.layer_transform.degrees) == pytest.approx(4, abs=1.5)
    driver.click_button("Add to the report")
    (overlay,) = driver.snapshot.get_records(Overlay)
    assert overlay.by_program
