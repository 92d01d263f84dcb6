"""Required and forbidden content of a report."""

import re
from dataclasses import replace

import pytest

from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.reports import (
    FAST_OPTIONS,
    extract_block_text,
    get_question_text,
    get_report_text,
    list_leaf_blocks,
    record_chart_and_observation,
    record_test_opinion,
)
from workbench.core.case import blind_mode, comparisons, edits, runs
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.page_draft import store_correction
from workbench.core.casework import disclosure
from workbench.core.casework.checks.disclosures import strip_advice
from workbench.core.corrections.correction_types import SetResolution, to_json
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import Candidate, Ranking
from workbench.core.identification.method_statement import MethodStatement
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.likelihood_ratio.error_rates import MeasuredRates
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.messages.base import Message
from workbench.core.report import builder, csv_export
from workbench.core.report.context import ReportOptions, ReportSection
from workbench.core.report.document_model import Picture
from workbench.core.report.sections.automated_results import findings
from workbench.core.report.writers.pdf import render_pdf
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role


@pytest.fixture
def ranked_case(case, monkeypatch):
    """A case with one run whose ranking is stubbed, and so independent of the model."""

    def rank_stub(self, identification_input, settings, progress):
        candidates = Candidate("Boris", 0.7, Ratio(2.544)), Candidate("Anna", 0.1, Ratio(-1.3))
        return [
            Ranking(
                identification_input.questioned[0].sample_id,
                candidates,
                Outcome.CANDIDATE,
                "Boris",
                messages=(Message("test", "N.B."),),
            )
        ]

    monkeypatch.setattr(DefaultMethod, "rank_writers", rank_stub)
    runs.identify(case)
    return case


def test_lr_that_contradicts_opinion_is_flagged(ranked_case):
    assert "There is no opinion on Q1." in get_question_text(ranked_case)
    record_test_opinion(ranked_case, "Probable", "Anna")
    text = get_question_text(ranked_case)
    assert "Anna (exhibit K1) probably wrote Q1" in text
    assert "Boris: moderately strong support for the same writer (likelihood ratio 350)" in text
    assert "Anna: moderate support for different writers (likelihood ratio 1/20)" in text
    assert "points the other way from “Probable” on Q1 against K1" in text
    assert "2 writers searched; 1 run made." in text
    assert "N.B." in get_report_text(ranked_case)
    assert "could have been influenced" in get_report_text(ranked_case)


def test_highest_lr_is_reported_among_many_writers(case, monkeypatch):
    monkeypatch.setattr(findings, "_MAX_FULLY_LISTED_WRITERS", 1)
    candidates = Candidate("Anna", 0.7, Ratio(0.5)), Candidate("Boris", 0.6, Ratio(0.9))
    sample_id = get_exhibit_sample(case, "Q1").id
    monkeypatch.setattr(DefaultMethod, "rank_writers", lambda *_: [Ranking(sample_id, candidates)])
    runs.identify(case)
    record_test_opinion(case, "Probable", "Anna")
    assert "Boris: weak support for the same writer (likelihood ratio 7.9)" in get_question_text(
        case
    )
    assert "the other way" not in get_question_text(case)


RATES = MeasuredRates("a few lines", 5, "On paper.", (("Misled", "1 in 99"),), (("First", "9"),))


def test_error_rates_come_from_method(ranked_case, monkeypatch):
    monkeypatch.setattr(DefaultMethod, "get_error_rates", lambda *_: RATES)
    text = get_report_text(ranked_case)
    assert "For Q1, the rates measured on a few lines apply. On paper." in text
    assert "First\n9\nMisled\n1 in 99" in text
    monkeypatch.setattr(DefaultMethod, "get_error_rates", lambda *_: None)
    assert "No measured error rates apply to the ratios for Q1." in get_question_text(ranked_case)
    assert "error rates are in" not in get_report_text(ranked_case)


def test_comparison_omits_search_rates_and_withheld_lr_omits_all_rates(case, monkeypatch):
    monkeypatch.setattr(DefaultMethod, "get_error_rates", lambda *_: RATES)
    for ratio in Ratio(withheld="It is odd.\nCheck it."), Ratio(2):
        monkeypatch.setattr(
            DefaultMethod, "compare", lambda *_, stub_ratio=ratio: Candidate("", 0.5, stub_ratio)
        )
        comparisons.compare_samples(
            case, get_exhibit_sample(case, "Q1"), get_exhibit_sample(case, "K2")
        )
        text = get_report_text(case)
        assert ("Misled" in text) == ("It is not the probability" in text) == (ratio.log10 == 2)
        assert ("for Q1 with K2 of Boris. It is odd." in text) == (ratio.log10 is None)
        assert "First\n9" not in text and "Check it" not in text


def test_propositions_and_cautions_come_from_method(ranked_case, monkeypatch):
    statement = MethodStatement("It weighs this against that.", cautions=("Mind the gap.",))
    monkeypatch.setattr(DefaultMethod, "statement", statement)
    text = get_report_text(ranked_case)
    assert text.count("It weighs this against that. Mind the gap.") == 1
    assert "natural hand" not in text


def test_case_reference_population_lists_its_exhibits(small_case, monkeypatch):
    questioned_id, unlabeled_id = (
        get_exhibit_sample(small_case, label).id for label in ("Q1", "U1")
    )
    candidates = (Candidate("Writer B", 0.7, Ratio(2, population="20 hands")),)
    ranking = Ranking(questioned_id, candidates, reference=(unlabeled_id,))
    monkeypatch.setattr(DefaultMethod, "rank_writers", lambda *_: [ranking])
    runs.identify(small_case)
    text = get_report_text(small_case)
    assert "The case’s own reference population is U1." in text
    assert "No measured error rates apply" in text


def test_technical_details_appear_only_in_appendices(ranked_case):
    sha256 = get_exhibit_sample(ranked_case, "Q1").document
    edits.mark_sample(ranked_case, sha256, 0, Box(0, 0, 600, 260).corners, Role.QUESTIONED)
    body, _, appendices = get_report_text(ranked_case).partition("\nAppendices\n")
    for detail in sha256, "600 × 260 pixels", "Version ", "letter.png":
        assert detail in appendices and detail not in body


@pytest.mark.parametrize(
    ("warning", "expected"),
    [
        ("It is faint. It may be pencil.\nCheck it. Scan it.", "It is faint. It may be pencil."),
        ("K1 is by Dr. Set Ng. Mark Li is K2.", "K1 is by Dr. Set Ng. Mark Li is K2."),
    ],
)
def test_strip_advice_keeps_first_line(warning, expected):
    assert strip_advice(warning) == expected


def test_stale_run_is_counted_but_not_shown_as_current(ranked_case):
    runs.identify(ranked_case)
    assert "Q1 (replaced by a later run)" in get_report_text(ranked_case)
    edits.remove_samples(ranked_case, [get_exhibit_sample(ranked_case, "K1")])
    text = get_report_text(ranked_case)
    assert "No current result" in get_question_text(ranked_case)
    assert "made 2 runs" in text
    assert [line for line in text.splitlines() if re.search(r"\b350\b", line)] == 2 * [
        "Q1 (out of date): candidate Boris, ratio 350."
    ]
    assert "K1\nanna-1.png" in text.partition("Added and later removed")[2]
    assert csv_export.export_results_csv(ranked_case).decode().count("out of date") == 4


def test_run_on_removed_sample_is_disclosed(ranked_case):
    comparisons.compare_samples(
        ranked_case, get_exhibit_sample(ranked_case, "Q1"), get_exhibit_sample(ranked_case, "K1")
    )
    edits.remove_samples(ranked_case, [get_exhibit_sample(ranked_case, "Q1")])
    assert "Q1, since removed (out of date" in get_report_text(ranked_case)
    assert "Q1, since removed with K1 of Anna" in get_report_text(ranked_case)


def test_omitted_results_section_still_discloses_runs(ranked_case):
    text = get_report_text(ranked_case, ReportOptions(frozenset()))
    assert "ratio 350" not in text
    assert "The examiner has left out its results." in text
    assert "made 1 run" in text
    assert ReportSection.RESULTS.heading in text.partition("by the examiner’s choice")[2]


def test_exhibits_have_full_hashes_and_synthetic_labels(small_case):
    report = builder.build_draft(small_case, FAST_OPTIONS)
    text = extract_block_text(report.blocks)
    assert all(sha256 in text for sha256 in small_case.get_snapshot().documents)
    assert text.count("synthetic, drawn by a computer") == 1
    assert text.count("Synthetic.") == 6
    assert "synthetic" in report.mark


def test_duplicate_of_questioned_page_is_flagged_once(case, tmp_path):
    import_files(
        case, write_demo_crop(tmp_path / "again.png", "writer-b-2", left_offset=3), writer="Anna"
    )
    runs.identify(case)
    assert "very same strokes as K3" in get_question_text(case)
    assert get_report_text(case).count("very same strokes as K3") == 1
    assert "Remove K3" not in get_report_text(case)


def test_blind_mode_hides_writer_names_until_revealed(case, tmp_path):
    edits.update_samples(case, [get_exhibit_sample(case, "K1")], provenance="Anna's diary")
    known_document = case.get_snapshot().documents[get_exhibit_sample(case, "K2").document]
    edits.update_document(case, known_document, description="Signed by Boris")
    edits.rename_writer(case, "Anna", "Annabel", "Misnamed.")
    blind_mode.set_blind_mode(case, examine_first=True)
    record_chart_and_observation(case)
    record_test_opinion(case, "Probable", "Boris")

    report = builder.build_draft(case, ReportOptions(frozenset(ReportSection)))
    text = extract_block_text(report.blocks)
    all_output = (
        text
        + csv_export.export_audit_log_csv(case).decode()
        + csv_export.export_measurements_csv(case).decode()
    )
    assert "anna" not in all_output.lower()
    assert "boris" not in all_output.lower()
    assert "More upright." in text
    assert "Stroke width" in text
    picture_descriptions = {
        block.description for block in list_leaf_blocks(report.blocks) if isinstance(block, Picture)
    }
    assert {"Chart 1", "Plots of the features of Q1 and the known writing"} <= picture_descriptions
    assert render_pdf(report).startswith(b"%PDF")
    for forbidden_call in (
        lambda: builder.issue_report(case, FAST_OPTIONS),
        lambda: csv_export.export_results_csv(case),
        lambda: disclosure.export_originals(case, tmp_path / "out"),
    ):
        with pytest.raises(WorkbenchError, match=r"[Rr]eveal"):
            forbidden_call()

    blind_mode.end_blind_mode(case)
    runs.identify(case)
    assert "Every opinion was recorded before the program’s first result" in get_report_text(case)
    assert f"{case.get_snapshot().visibility.codes['Boris']} was Boris" in get_report_text(case)
    record_test_opinion(case, "Elimination", "Annabel")
    assert (
        "“Elimination” on Q1 for Annabel (exhibit K1)\nStands\nAfter the first"
        in get_report_text(case)
    )


def test_shared_page_warning_is_printed_once(case, monkeypatch):
    summaries = page_cache.load_all_summaries(case, case.get_snapshot())
    summaries_with_warning = {
        page_key: replace(summary, warnings=("It is faint.\nCheck it.",))
        for page_key, summary in summaries.items()
    }
    monkeypatch.setattr(page_cache, "load_all_summaries", lambda *_: summaries_with_warning)
    record_test_opinion(case, "Probable", "Boris")
    assert "Q1, K1 and K2: It is faint.\n" in get_question_text(case)
    assert re.findall(r".*It is faint.*", get_report_text(case)) == ["Q1, K1 and K2: It is faint."]


def test_examination_order_is_stated_without_opinions(case):
    runs.identify(case)
    assert "no opinion before the program’s first result, and there is none now" in get_report_text(
        case
    )


def test_report_includes_votes_and_population_measurements(
    small_case,
):
    record_test_opinion(small_case, "Probable", "Writer B")
    (result,) = runs.identify(small_case, "structural")
    text = get_report_text(small_case, ReportOptions())
    assert result.ranking.votes.format_vote_count("Writer B") in text
    assert "an underlined line votes for Writer B" in text
    assert "Others within" in text and "CSAFE database" in text


def test_corrections_are_listed_by_page(case):
    state = page_cache.PageState(get_exhibit_sample(case, "Q1").document, 0)
    corrected_state = replace(state, corrections=(to_json(SetResolution(200)),))
    store_correction(case, state, page_cache.analyse_from_original(case, corrected_state))
    assert "Q1, page 1\nSet the resolution to 200 dpi." in get_report_text(case)


def test_empty_case_produces_report(tmp_path):
    report = builder.build_draft(Case.create(tmp_path / "empty.case"), ReportOptions())
    assert "holds no questioned writing" in extract_block_text(report.blocks)
    assert render_pdf(report).startswith(b"%PDF")


def test_report_on_real_pages_ranks_true_writer_first(real_data, tmp_path):
    case, directory = Case.create(tmp_path / "real.case"), real_data / "csafe"
    for writer in ("w0031", "w0036"):
        import_files(case, directory / f"{writer}_s01_pLND_r01.png", writer=writer)
    import_files(case, directory / "w0031_s01_pWOZ_r01.png")
    runs.identify(case)
    text = get_report_text(case)
    assert "In words\n1\nw0031\n" in text
    assert "synthetic" not in text.lower() and "capped" not in text
