import pytest

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.messages import get_note_values
from tests.helpers.signatures import DEFAULT_SIGNER, import_signatures, save_image
from tools.docs.demo_signatures import generate_signature
from workbench.core.case import comparisons, grouping_runs, runs
from workbench.core.case.case import Case
from workbench.core.case.checks import checker
from workbench.core.case.checks.findings import FindingType
from workbench.core.case.external import lead_search
from workbench.core.errors import WorkbenchError
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.findings import FindingCode
from workbench.core.messages.notes import RunNote
from workbench.core.messages.withhold_reasons import SignatureReason
from workbench.core.vocabulary import Kind, Role


def test_signatures_and_text_use_separate_methods(small_case):
    original_ranking = runs.identify(small_case)[0].ranking
    import_signatures(
        small_case,
        [generate_signature(DEFAULT_SIGNER, seed) for seed in range(5)],
        Role.KNOWN,
        "Writer A",
    )
    (signature_sample,) = import_signatures(
        small_case, [generate_signature(DEFAULT_SIGNER, 9)], Role.QUESTIONED
    )
    letter_result, result = runs.identify(small_case)
    assert letter_result.ranking == original_ranking
    assert (result.run.method, result.ranking.supported) == ("signature", "Writer A")
    snapshot = small_case.get_snapshot()
    findings = checker.check_case(small_case, snapshot)
    assert not [
        sample_id
        for finding in findings
        for sample_id in finding.samples
        if snapshot.samples[sample_id].kind == "signature"
    ]
    assert signature_sample not in grouping_runs.get_groupable_samples(snapshot)
    with pytest.raises(WorkbenchError, match="with known signatures"):
        lead_search.search_collection(
            small_case, signature_sample, create_collection_file(small_case)
        )
    comparison = comparisons.compare_samples(
        small_case, signature_sample, snapshot.writers["Writer A"][-1]
    )
    assert (comparison.method, comparison.ratio.reason_code) == (
        "signature",
        SignatureReason.TOO_FEW_KNOWN,
    )
    assert comparisons.is_current(small_case, small_case.get_snapshot(), comparison)


def create_collection_file(case):
    return Case.create(case.path.with_name("collection.case")).path


def test_summary_reports_missing_known_signatures(small_case):
    import_signatures(small_case, [generate_signature(DEFAULT_SIGNER, 9)], Role.QUESTIONED)
    assert get_note_values(runs.identify(small_case)[1].ranking) == {
        RunNote.NO_KNOWN_SAMPLES: {"material": "signatures"}
    }


def test_duplicate_questioned_signatures_are_reported(tmp_path):
    case = Case.create(tmp_path / "will.case")
    import_signatures(
        case, [generate_signature(DEFAULT_SIGNER, seed) for seed in range(3)], Role.KNOWN, "Anna"
    )
    signature_pixels = generate_signature(DEFAULT_SIGNER, 9)
    will, deed = import_signatures(
        case, [signature_pixels, signature_pixels[5:, 9:].copy()], Role.QUESTIONED
    )
    (finding,) = checker.check_case(case, case.get_snapshot())
    assert (finding.concern, set(finding.samples)) == (
        FindingType.COINCIDING_SIGNATURES,
        {will.id, deed.id},
    )
    (result,) = runs.identify(case, samples=[will])
    assert result.ranking.outcome == Outcome.INCONCLUSIVE
    assert result.ranking.candidates[0].ratio.reason_code == SignatureReason.DUPLICATE
    assert (
        result.ranking.messages[0].code == finding.message.code == FindingCode.COINCIDING_SIGNATURES
    )


@pytest.mark.parametrize(
    "kinds",
    [(Kind.SIGNATURE, Kind.UNSTATED), (Kind.UNSTATED, Kind.SIGNATURE), (Kind.UNSTATED,) * 2],
)
def test_duplicate_signature_is_reported_with_unstated_kind(tmp_path, kinds):
    case, signature_pixels = (
        Case.create(tmp_path / "will.case"),
        generate_signature(DEFAULT_SIGNER, 9),
    )
    (known,) = import_signatures(case, [signature_pixels], Role.KNOWN, "Anna", kinds[0])
    (will,) = import_signatures(
        case, [signature_pixels[5:, 9:].copy()], Role.QUESTIONED, kind=kinds[1]
    )
    findings = checker.check_case(case, case.get_snapshot())
    (duplicate_finding,) = (
        finding
        for finding in findings
        if finding.concern in (FindingType.COINCIDING_SIGNATURES, FindingType.DUPLICATE)
    )
    assert duplicate_finding.samples == (will.id, known.id)


def test_run_is_stale_after_adding_duplicate_signature(tmp_path):
    case, signature_pixels = (
        Case.create(tmp_path / "will.case"),
        generate_signature(DEFAULT_SIGNER, 9),
    )
    import_signatures(
        case, [generate_signature(DEFAULT_SIGNER, seed) for seed in range(3)], Role.KNOWN, "Anna"
    )
    import_signatures(case, [signature_pixels], Role.QUESTIONED)
    (result,) = runs.identify(case)
    assert result.ranking.candidates[0].ratio.log10 > 0
    assert not runs.get_latest_results(case, case.get_snapshot())[0].stale_reason
    import_signatures(case, [signature_pixels[5:, 9:].copy()], Role.QUESTIONED)
    assert (
        "signatures have changed"
        in runs.get_latest_results(case, case.get_snapshot())[0].stale_reason
    )


def test_signature_trial_counts_disguised_separately(tmp_path):
    rows = [("known", "", generate_signature(DEFAULT_SIGNER, seed)) for seed in range(5)]
    rows += [("questioned", "Genuine", generate_signature(DEFAULT_SIGNER, seed)) for seed in (8, 9)]
    for seed, truth in enumerate(("simulated", "simulated", "disguised")):
        rows.append(("questioned", truth, generate_signature(DEFAULT_SIGNER, seed, simulated=True)))
    lines = [
        f"{save_image(pixels, tmp_path / f'{index}.png').name},{role},Anna,{truth}"
        for index, (role, truth, pixels) in enumerate(rows)
    ]
    (trial_path := tmp_path / "trial.csv").write_text("\n".join(["file,role,writer,truth", *lines]))
    result = run_cli_json("evaluate", trial_path)
    assert (result["method"], result["questioned"], result["eer"]) == ("signature", 5, 0)
    assert result["intervals"]["different_misleading"]["of"] == 2
    assert result["disguised_under_1"] == 1
    assert list(result["by_known"]) == ["3", "5"]
    trial_path.write_text(trial_path.read_text().replace("disguised", ""))
    assert (
        "Line 11 of the manifest has no truth"
        in run_cli("evaluate", trial_path, expected_exit_code=1).stderr
    )
