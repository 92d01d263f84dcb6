"""Numerals, from the ranking through a corrected label to the report."""

from PySide6.QtWidgets import QToolButton

from tests.helpers.numerals import create_numerals_case
from tests.helpers.reports import FAST_OPTIONS, list_leaf_blocks
from workbench.core.case.verification import verifier
from workbench.core.report import builder
from workbench.core.report.document_model import Picture


def list_digit_buttons(driver):
    return driver.find_widget("Digits compared").widget().findChildren(QToolButton)


def test_digit_is_corrected_by_clicking_and_reported(driver, tmp_path):
    driver.open_case(create_numerals_case(tmp_path).path, "Identify")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    panel = driver.view.ranking
    candidate = panel.result.ranking.candidates[0]
    assert candidate.writer == panel.result.ranking.supported == "Boris"
    rows = candidate.contributions
    assert len(list_digit_buttons(driver)) == sum(len(row.questioned + row.known) for row in rows)

    word = rows[0].questioned[0].word
    assert rows[0].label == "2" and "3" not in [row.label for row in rows]
    button = list_digit_buttons(driver)[0]
    button.setAccessibleName("First digit")
    driver.click_button(
        "First digit", driver.create_form_handler("Save", Text=word.replace("2", "3"))
    )
    corrected = panel.result.ranking.candidates[0]
    first_row = corrected.contributions[0]
    assert not panel.result.stale_reason and corrected.score < candidate.score
    assert first_row.label == "3" and first_row.questioned[0].is_typed
    assert first_row.questioned[0].box == rows[0].questioned[0].box

    case = driver.workspace.case
    blocks = list_leaf_blocks(builder.build_draft(case, FAST_OPTIONS).blocks)
    strips = [block for block in blocks if isinstance(block, Picture) and block.height_mm < 9]
    assert len(strips) == 2 * len(corrected.contributions)
    assert verifier.verify_case(case).has_passed
