"""Every entry of the disclosure list is printed, in each format and version of the report."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.helpers.cli import run_cli
from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.reports import (
    extract_block_text,
    extract_docx_text,
    extract_pdf_page_texts,
    get_report_text,
    record_chart_and_observation,
    record_test_opinion,
    record_test_review,
)
from workbench.core.case import blind_mode, edits, runs
from workbench.core.case.cache import page_cache
from workbench.core.case.checks import checker
from workbench.core.case.checks.findings import Finding, FindingType
from workbench.core.casework import question_edits
from workbench.core.casework.checks import disclosures
from workbench.core.casework.checks.disclosures import DisclosureType, list_disclosures
from workbench.core.casework.notes import suitability
from workbench.core.casework.questions import Question
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.base import Message
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.report import builder
from workbench.core.report.context import ReportOptions
from workbench.core.report.document_model import Panel
from workbench.core.utils.environment import get_environment

MANDATORY_SECTIONS_ONLY = ReportOptions(frozenset())


def stub_findings(monkeypatch, case, label, count=1):
    """Make the checks return `count` findings on exhibit `label`, and return their messages."""
    sample_id = get_exhibit_sample(case, label).id
    messages = [f"{label} has finding number {number}." for number in range(count)]
    findings = [
        Finding(FindingType.MULTIPLE_WRITERS, (sample_id,), Message("test", f"{message}\nAdvice."))
        for message in messages
    ]
    monkeypatch.setattr(checker, "check_case", lambda *_: findings)
    return messages


@pytest.mark.parametrize("is_short", [False, True])
def test_pdf_and_docx_print_every_disclosure(case, tmp_path, monkeypatch, is_short):
    import_files(case, write_demo_crop(tmp_path / "mistake.png", "writer-c-1"))
    edits.remove_samples(case, [get_exhibit_sample(case, "Q2")])
    record_chart_and_observation(case, "Q1", "K2")
    record_test_opinion(case, "Indications", "Anna")
    record_test_opinion(case, "Probable", "Boris", explanation="The slant is disguised.")
    record_test_review(case, agrees=False, remarks="The slant differs.")
    stub_findings(monkeypatch, case, "K1")
    limited = suitability.Suitability({suitability.Criterion.NATURAL: suitability.Rating.NO})
    sample_id = get_exhibit_sample(case, "K2").id
    suitability.save_suitabilities(case, case.get_snapshot(), {sample_id: limited})
    summarize_document = page_cache.summarize_document
    monkeypatch.setattr(
        page_cache,
        "summarize_document",
        lambda *arguments: replace(summarize_document(*arguments), warnings=("Blurred.\nRescan.",)),
    )
    entries = list_disclosures(case, case.get_snapshot())
    assert {entry.type for entry in entries} == set(DisclosureType)
    assert any("No observation bears" in entry.message for entry in entries)
    report = builder.build_draft(case, ReportOptions(frozenset(), is_short=is_short))
    pdf_text = " ".join(extract_pdf_page_texts(builder.serialize_report(report, "pdf")))
    docx_text = extract_docx_text(builder.serialize_report(report, "docx"))
    for entry in entries:
        assert pdf_text.count(entry.message) == docx_text.count(entry.message) == 1, entry


def test_finding_on_any_compared_writer_follows_conclusion(case, monkeypatch):
    record_test_opinion(case, "Probable", "Boris")
    (message,) = stub_findings(monkeypatch, case, "K1")
    blocks = builder.build_draft(case, MANDATORY_SECTIONS_ONLY).blocks
    index = next(
        index
        for index, block in enumerate(blocks)
        if isinstance(block, Panel) and not block.caution
    )
    assert blocks[index + 1].parts[0].text == message


def test_summary_of_several_questions_includes_findings(case, monkeypatch):
    record_test_opinion(case, "Probable", "Boris")
    question_edits.add_question(case, Question(question="Who, then?"))
    (message,) = stub_findings(monkeypatch, case, "K1")
    assert message in get_report_text(case, MANDATORY_SECTIONS_ONLY).partition("\nQuestion 1\n")[0]


def test_findings_beyond_limit_are_printed_once_in_appendix(case, monkeypatch):
    messages = stub_findings(monkeypatch, case, "K1", count=15)
    text = get_report_text(case, MANDATORY_SECTIONS_ONLY)
    assert [text.count(message) for message in messages] == [1] * 15


def test_partial_match_is_disclosed(case, monkeypatch):
    runs.identify(case)
    (result,) = runs.get_latest_results(case, case.get_snapshot())
    withheld = Ratio(reason=Message(WithholdReason.LOCAL_SIMILARITY, "Only a part is similar."))
    candidates = (replace(result.ranking.candidates[0], ratio=withheld),)
    result = SimpleNamespace(
        stale_reason=None, ranking=replace(result.ranking, candidates=candidates)
    )
    finding = Finding(FindingType.PARTIAL_MATCH, (result.ranking.sample,), Message("test", "Part."))
    monkeypatch.setattr(runs, "get_latest_results", lambda *_: [result])
    monkeypatch.setattr(disclosures, "find_partial_matches", lambda *_: [finding])
    entries = disclosures.list_finding_disclosures(case, case.get_snapshot())
    assert finding.sentence in [entry.message for entry in entries]


def test_blind_mode_discloses_no_finding(case, monkeypatch):
    stub_findings(monkeypatch, case, "K1")
    blind_mode.set_blind_mode(case, examine_first=True)
    types = {entry.type for entry in list_disclosures(case, case.get_snapshot())}
    assert types == {DisclosureType.OUTSTANDING_ITEM}


def test_report_identifies_networks_by_hash_and_omits_platform(case):
    runs.identify(case)
    text, environment = get_report_text(case, MANDATORY_SECTIONS_ONLY), get_environment()
    assert environment.networks and environment.platform not in text
    for file_name, sha256 in environment.networks.items():
        assert sha256 in text and file_name not in text


def test_command_line_warns_of_removed_files(case, tmp_path):
    edits.remove_samples(case, [get_exhibit_sample(case, "K1")])
    result = run_cli("report", case.path, tmp_path / "draft.pdf", "--without", "features")
    assert "K1" in result.stderr


def test_command_line_issues_removed_names_only_on_request(case, tmp_path):
    import_files(case, write_demo_crop(tmp_path / "stranger.png", "writer-c-1"))
    edits.remove_samples(case, [get_exhibit_sample(case, "Q2")])
    record_test_opinion(case, "Probable", "Boris")
    path, entry_id = tmp_path / "report.pdf", case.get_last_entry_id()
    arguments = "report", case.path, path, "--without", "features", "--overwrite"
    run_cli(*arguments, "--issue", "--trail", expected_exit_code=1)
    assert case.get_last_entry_id() == entry_id
    run_cli(*arguments, "--issue")
    assert "stranger" not in " ".join(extract_pdf_page_texts(path.read_bytes()))
    run_cli(*arguments, "--removed-names")
    assert "stranger.png" in " ".join(extract_pdf_page_texts(path.read_bytes()))


def test_single_writer_is_not_ranked(case):
    runs.identify(case)
    assert "Rank\nKnown writer" in get_report_text(case)
    edits.remove_samples(case, [get_exhibit_sample(case, "K1")])
    runs.identify(case)
    text = extract_block_text(builder.build_draft(case, ReportOptions()).blocks)
    assert "Q1 (current): Boris, ratio" in text and "Rank\nKnown writer" not in text
