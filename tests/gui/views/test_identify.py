from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QRect, Qt

from tests.helpers.demo_scans import (
    get_exhibit_sample,
    import_files,
    load_demo_image,
    write_demo_crop,
)
from tests.helpers.synthetic_note import analyse_pixels
from workbench.core.case import comparisons, edits, runs
from workbench.core.case.case import Case
from workbench.core.casework import question_edits
from workbench.core.casework.questions import Question
from workbench.core.likelihood_ratio import eligibility
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.notes import DecisionNote
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.quality import multiple_writers
from workbench.core.vocabulary import Kind, Role
from workbench.gui.views.identify.lr_axis import LikelihoodRatioAxis

METHOD_BUTTON = "Method, propositions and limitations"


def save_stacked_images(path, *images):
    canvas = Image.new("L", (images[0].width, sum(image.height for image in images)), 255)
    for index, image in enumerate(images):
        canvas.paste(image, (0, sum(previous.height for previous in images[:index])))
    canvas.save(path, dpi=(300, 300))
    return path


def run_identification(driver, case, label):
    driver.open_case(case.path, "Identify")
    driver.select_option("Questioned sample", label)
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    return driver.view.ranking


def get_top_candidate(ranking_panel):
    return ranking_panel.result.ranking.candidates[0]


@pytest.fixture
def two_writer_page(tmp_path):
    return save_stacked_images(
        tmp_path / "two.png", load_demo_image("writer-a-2"), load_demo_image("writer-c-2")
    )


def test_result_is_beside_sample_and_method_is_one_click_away(driver, small_case):
    ranking_panel = run_identification(driver, small_case, "Q1")
    assert eligibility.PROPOSITIONS_MESSAGE not in driver.visible_text
    driver.click_button(METHOD_BUTTON)
    assert eligibility.PROPOSITIONS_MESSAGE in driver.visible_text
    assert driver.find_widget("The result").height() > 0.6 * driver.window.height()
    assert ranking_panel.table.visibleRegion().boundingRect() == ranking_panel.table.rect()
    assert ranking_panel.questioned_pane.canvas.width() > 0.5 * driver.window.width()


def test_only_the_chosen_question_is_ranked(driver, small_case, tmp_path):
    import_files(
        small_case,
        *(write_demo_crop(tmp_path / f"{name}.png", f"writer-{name}-1") for name in "de"),
    )
    samples = [get_exhibit_sample(small_case, label) for label in ("Q1", "Q2", "Q3")]
    edits.update_samples(small_case, samples[2:], kind=Kind.SIGNATURE)
    question_edits.add_question(small_case, Question(question="Who wrote these?"))
    question_edits.add_question(small_case, Question(question="Who?", picked=(samples[1].id,)))
    driver.open_case(small_case.path, "Identify")
    driver.select_option("Question", "Question 2")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    assert driver.view.ranking.result.ranking.sample == samples[1].id
    driver.select_option("Questioned sample", "Q1")
    driver.press_key(Qt.Key.Key_F5)
    assert [list(run.samples) for run in driver.snapshot.get_records(runs.IdentificationRun)] == [
        [samples[1].id],
        [samples[0].id, samples[1].id],
    ]


def test_f5_compares_the_pair_on_its_tab(driver, small_case):
    driver.open_case(small_case.path, "Identify")
    driver.trigger_menu_action("Compare two samples")
    driver.press_key(Qt.Key.Key_F5, driver.create_form_handler("See the ranking"))
    assert driver.view.tabs.currentWidget() is driver.view.pair
    assert len(driver.snapshot.get_records(comparisons.Comparison)) == 1
    assert not driver.snapshot.get_records(runs.IdentificationRun)


def test_axis_is_logarithmic_and_extends_to_every_ratio():
    axis, rect = LikelihoodRatioAxis.from_ratios([Ratio(-2.5), Ratio(5.2)]), QRect(0, 0, 200, 20)
    assert (axis.min_log10, axis.max_log10) == (-3, 6)
    positions = [axis.compute_x(rect, decade) for decade in range(-3, 7)]
    assert np.ptp(np.diff(positions)) < 1e-9 and 0 < positions[0] < positions[-1] < 200


def test_distributions_are_plotted_for_the_selected_writer(driver, qtbot, small_case):
    ranking_panel = run_identification(driver, small_case, "Q1")
    plot, table = ranking_panel.density_plot, ranking_panel.table
    for row, candidate in enumerate(ranking_panel.result.ranking.candidates[:2]):
        centre = table.visualRect(table.model().index(row, 0)).center()
        qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)
        qtbot.waitUntil(lambda: plot.figure is not None, timeout=60_000)
        marker = plot.figure.axes[0].lines[-1]
        assert plot.isVisible() and marker.get_xdata()[0] == candidate.ratio.densities.correlation


def test_setting_kind_of_short_sample_enables_lr(driver, small_case, tmp_path):
    import_files(
        small_case,
        save_stacked_images(
            tmp_path / "q.png", load_demo_image("writer-b-3").crop((0, 100, 620, 260))
        ),
    )
    ranking_panel = run_identification(driver, small_case, "Q2")
    assert get_top_candidate(ranking_panel).ratio.reason_code == WithholdReason.UNCERTAIN_KIND
    driver.click_button("Running writing")
    assert get_exhibit_sample(small_case, "Q2").kind == Kind.RUNNING
    assert (
        get_top_candidate(ranking_panel).ratio.log10 is not None
        and not ranking_panel.result.stale_reason
    )
    assert "not clearly running writing" not in driver.visible_text


def test_multiple_writer_finding_is_outlined_dismissed_and_restored(
    driver, small_case, two_writer_page
):
    import_files(small_case, two_writer_page)
    ranking_panel = run_identification(driver, small_case, "Q2")
    assert get_top_candidate(ranking_panel).ratio.reason_code == WithholdReason.MULTIPLE_WRITERS
    assert (
        "y =" not in driver.visible_text
        and ranking_panel.findings_panel.findings[0].parts[0].outline
    )
    driver.click_button("Show on the page")
    driver.click_button("Confirm one writer")
    assert get_top_candidate(ranking_panel).ratio.log10 is not None
    driver.press_key(Qt.Key.Key_Z, modifier=Qt.KeyboardModifier.ControlModifier)
    assert ranking_panel.result.stale_reason and "more than one hand" in driver.visible_text


def test_multiple_writer_known_sample_is_split_from_pair_view(driver, small_case, two_writer_page):
    import_files(small_case, two_writer_page, writer="Dee")
    driver.open_case(small_case.path, "Identify")
    driver.trigger_menu_action("Compare two samples")
    driver.select_option("Second sample", "K5")
    driver.click_button("Compare", driver.create_form_handler("See the ranking"))
    assert "Likelihood ratio: withheld" in driver.visible_text
    driver.click_button("Split the sample")
    assert len(driver.snapshot.get_samples_by_role(Role.UNLABELED)) == 2
    driver.click_button(METHOD_BUTTON)
    assert eligibility.PROPOSITIONS_MESSAGE in driver.visible_text


def test_pair_view_shows_lr_notes(driver, small_case):
    pair = (get_exhibit_sample(small_case, label).id for label in ("Q1", "K1"))
    comparison = comparisons.compute_comparison(small_case, small_case.get_snapshot(), *pair)
    with small_case.begin_transaction("Compared.") as action:
        action.add_record(
            replace(
                comparison,
                messages=(
                    DecisionNote.REFERENCE_POPULATION.create(names=["23 hands of this case"]),
                ),
            )
        )
    driver.open_case(small_case.path, "Identify")
    driver.trigger_menu_action("Compare two samples")
    assert "Reference population: 23 hands" in driver.visible_text


def test_pseudo_labelled_page_is_listed_for_its_candidate(driver, small_case, demo_directory):
    import_files(small_case, demo_directory / "synthetic-writer-b-3.png", role=Role.UNLABELED)
    ranking_panel = run_identification(driver, small_case, "Q1")
    assert "The score of Writer B also rests on unlabeled writing" in driver.visible_text
    assert (
        ": U2." in ranking_panel.unlabeled_support_label.text()
        and ranking_panel.unlabeled_support_label.isVisible()
    )
    ranking_panel.table.setFocus()
    driver.press_key(Qt.Key.Key_Down)
    assert (
        ranking_panel.table.current_candidate.writer != "Writer B"
        and not ranking_panel.unlabeled_support_label.isVisible()
    )


def test_setting_kind_on_both_samples_enables_signature_lr(driver, tmp_path, real_data):
    case, directory = Case.create(tmp_path / "signed.case"), real_data / "signatures/cedar"
    import_files(case, *sorted(directory.glob("01_g*.png"))[:6], writer="Ann")
    import_files(case, directory / "01_s01.png")
    ranking_panel = run_identification(driver, case, "Q1")
    assert get_top_candidate(ranking_panel).ratio.reason_code == WithholdReason.UNCERTAIN_KIND
    driver.click_button("Signature")
    assert not driver.banner_message
    driver.click_button("Signature")
    assert (
        get_top_candidate(ranking_panel).ratio.log10 is not None
        and "signature" in get_top_candidate(ranking_panel).ratio.supports
    )
    driver.click_button(METHOD_BUTTON)
    assert eligibility.PROPOSITIONS_MESSAGE not in driver.visible_text


def test_similarity_in_alternating_lines_is_outlined(driver, small_case, tmp_path, monkeypatch):
    # Disable the multiple-writer check, which runs first and only sometimes detects alternating
    # lines.
    monkeypatch.setattr(multiple_writers, "MAX_SINGLE_WRITER_DISSIMILARITY", 9)
    pages = (
        analyse_pixels(np.array(load_demo_image(f"writer-{writer}-2"))).page_layout
        for writer in "ad"
    )
    lines = [
        line for pair in zip(*(page.lines[:4] for page in pages), strict=True) for line in pair
    ]
    strips = (np.pad(~line.ink, ((25, 25), (60, 300)), constant_values=1) for line in lines)
    import_files(small_case, save_stacked_images(tmp_path / "q.png", *map(Image.fromarray, strips)))
    ranking_panel = run_identification(driver, small_case, "Q2")
    assert get_top_candidate(ranking_panel).ratio.reason_code == WithholdReason.LOCAL_SIMILARITY
    assert "Only the outlined part of Q2 is like K1" in driver.visible_text
    assert len(ranking_panel.findings_panel.findings[0].parts) == 4
