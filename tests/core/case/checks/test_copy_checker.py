import pytest

from tests.helpers.cli import run_cli_json
from tests.helpers.demo_scans import get_exhibit_sample, import_files, load_demo_image
from tests.helpers.pasted_notes import cut_words, save_pasted_note
from workbench.core.case import comparisons, edits, runs
from workbench.core.case.checks import checker
from workbench.core.case.checks.findings import COPY_FINDING_TYPES, FindingType
from workbench.core.case.verification import reproducibility
from workbench.core.examination.vote_locations import locate_votes
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ignore_progress
from workbench.core.vocabulary import Kind


@pytest.fixture(scope="module")
def known_words():
    """Ten words of K2, which is by Writer B."""
    return cut_words("writer-b-1", 10)


def add_note(case, tiles, genuine_page_name=None):
    import_files(case, save_pasted_note(case.path.with_name("q.jpg"), tiles, genuine_page_name))
    edits.update_samples(case, [get_exhibit_sample(case, "Q2")], kind=Kind.RUNNING)
    return get_exhibit_sample(case, "Q2")


def list_copy_findings(case):
    findings = checker.check_case(case, case.get_snapshot())
    return [finding for finding in findings if finding.concern in COPY_FINDING_TYPES]


def test_pasted_note_is_located_and_gives_no_ratio_for_any_writer(small_case, known_words):
    note, source = add_note(small_case, known_words[:5]), get_exhibit_sample(small_case, "K2")
    (finding,) = list_copy_findings(small_case)
    assert (finding.concern, finding.samples) == (
        FindingType.COINCIDING_WORDS,
        (note.id, source.id),
    )
    assert [part.sample for part in finding.parts] == [note.id, source.id] * 5
    for copy, original in zip(finding.parts[::2], finding.parts[1::2], strict=True):
        scale = Box.from_points(copy.outline).width / Box.from_points(original.outline).width
        assert 0.8 < scale < 1.1
    (result,) = runs.identify(small_case, samples=[note])
    assert result.ranking.outcome == Outcome.INCONCLUSIVE
    reason_codes = {candidate.ratio.reason_code for candidate in result.ranking.candidates}
    assert reason_codes == {WithholdReason.DUPLICATE}
    other_page = get_exhibit_sample(small_case, "K3")
    comparison = comparisons.compare_samples(small_case, other_page, note)
    assert comparison.ratio.reason_code == WithholdReason.DUPLICATE


def test_pasted_words_are_left_out_of_score_repeatably(small_case, known_words, tmp_path):
    note = add_note(small_case, known_words, "writer-c-2")
    source, genuine_path = get_exhibit_sample(small_case, "K2"), tmp_path / "genuine.jpg"
    load_demo_image("writer-c-2").save(genuine_path, quality=60, dpi=(300, 300))
    import_files(small_case, genuine_path)
    scores = [
        comparisons.compute_comparison(
            small_case, small_case.get_snapshot(), sample.id, source.id
        ).score
        for sample in (note, get_exhibit_sample(small_case, "Q3"))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    (result,) = runs.identify(small_case, samples=[note])
    assert source.id in result.ranking.copy_sources
    verdicts = [rerun.verdict for rerun in reproducibility.rerun_all(small_case, ignore_progress)]
    assert verdicts == [reproducibility.RerunVerdict.AGREES]


def test_note_pasted_from_another_questioned_page_gives_no_ratio(small_case):
    note = add_note(small_case, cut_words("questioned-letter", 10))
    (result,) = runs.identify(small_case, samples=[note])
    assert result.ranking.candidates[0].ratio.reason_code == WithholdReason.DUPLICATE
    (rerun,) = reproducibility.rerun_all(small_case, ignore_progress)
    assert rerun.verdict == reproducibility.RerunVerdict.AGREES


def test_word_repeated_within_one_page_is_found(small_case):
    tiles = cut_words("writer-c-2", 4)
    note = add_note(small_case, [*tiles, tiles[1]])
    (finding,) = list_copy_findings(small_case)
    assert (finding.samples, finding.message.values["word_count"]) == ((note.id,), 1)


def test_second_scan_of_questioned_page_keeps_its_ratio(small_case, tmp_path):
    load_demo_image("questioned-letter").save(tmp_path / "again.jpg", dpi=(300, 300))
    import_files(small_case, tmp_path / "again.jpg")
    (finding,) = list_copy_findings(small_case)
    assert finding.concern == FindingType.REPEATED_WRITING
    assert [result.ranking.supported for result in runs.identify(small_case)] == ["Writer B"] * 2


@pytest.mark.parametrize("order", [1, -1])
def test_compare_withholds_ratio_for_pasted_note(known_words, tmp_path, order):
    load_demo_image("writer-b-1").save(tmp_path / "known.png", dpi=(300, 300))
    files = [save_pasted_note(tmp_path / "note.jpg", known_words), tmp_path / "known.png"]
    result = run_cli_json("compare", *files[::order])
    assert (result["log10_lr"], result["withheld_code"]) == (None, WithholdReason.DUPLICATE)


def test_pasted_words_cast_no_votes(small_case, known_words):
    note = add_note(small_case, known_words, "writer-c-2")
    (result,) = runs.identify(small_case, "structural", [note])
    votes = locate_votes(small_case, small_case.get_snapshot(), result)
    assert votes and max(vote.box.y for vote in votes) < load_demo_image("writer-c-2").height
