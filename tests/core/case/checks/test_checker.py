import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.demo_scans import load_demo_image
from tests.helpers.messages import get_note_values
from workbench.core.case import blind_mode, comparisons, edits, intake, runs
from workbench.core.case.case import Case
from workbench.core.case.checks import checker
from workbench.core.case.checks.findings import FindingType
from workbench.core.case.requests import IntakeRequest
from workbench.core.identification import messages
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.findings import FindingCode
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Kind, Role


@pytest.fixture
def load_demo_pixels():
    return lambda name: np.array(load_demo_image(name))


def save_image(case, pixels, name="new.png"):
    Image.fromarray(pixels).save(case.path.with_name(name))
    return case.path.with_name(name)


def add_image(case, pixels, writer=None):
    role = Role.KNOWN if writer else Role.QUESTIONED
    return intake.add(case, [IntakeRequest(save_image(case, pixels), role, writer)]).added[0]


def simulate_rescan(pixels):
    height, width = pixels.shape
    rotation = cv2.getRotationMatrix2D((width / 2, height / 2), 2, 0.9)
    return cv2.GaussianBlur(
        cv2.warpAffine(pixels, rotation, (width, height), borderValue=255), (3, 3), 0
    )


def stack_vertically(*images):
    width = min(image.shape[1] for image in images)
    return np.vstack([image[:, :width] for image in images])


def list_findings(case):
    return [
        (finding.concern, finding.samples)
        for finding in checker.check_case(case, case.get_snapshot())
    ]


def test_clean_case_has_no_findings_and_result_is_cached(small_case, monkeypatch):
    assert list_findings(small_case) == []
    monkeypatch.setattr(checker, "encode_samples", None)
    assert list_findings(small_case) == []


def test_rescan_of_known_page_is_withheld_and_inconclusive(small_case, load_demo_pixels):
    known = small_case.get_snapshot().writers["Writer B"][0]
    sample = add_image(small_case, simulate_rescan(load_demo_pixels("writer-b-1")))
    assert list_findings(small_case) == [(FindingType.DUPLICATE, (sample.id, known.id))]
    letter_ranking, duplicate_ranking = (result.ranking for result in runs.identify(small_case))
    assert (letter_ranking.supported, letter_ranking.doubt) == ("Writer B", None)
    assert (duplicate_ranking.outcome, duplicate_ranking.supported) == (Outcome.INCONCLUSIVE, None)
    assert duplicate_ranking.candidates[0].ratio.reason_code == WithholdReason.DUPLICATE
    assert get_note_values(duplicate_ranking)[FindingCode.DUPLICATE] == {
        "label": "Q2",
        "other_label": "K2",
    }
    assert comparisons.compare_samples(small_case, sample, known).ratio.log10 is None
    edits.remove_samples(small_case, [known])
    assert list_findings(small_case) == []


def test_forged_cached_check_result_is_ignored(small_case, load_demo_pixels):
    add_image(small_case, simulate_rescan(load_demo_pixels("writer-b-1")))
    list_findings(small_case)
    with small_case.write_transaction() as database:
        database.execute("UPDATE cached_checks SET result = '[]' WHERE subject LIKE 'cop%'")
        database.execute("UPDATE cached_checks SET result = '[]' WHERE subject = 'all'")
    assert FindingType.DUPLICATE in dict(list_findings(small_case))


def test_crop_of_known_page_is_duplicate(small_case, load_demo_pixels):
    add_image(small_case, load_demo_pixels("writer-b-2")[100:400])
    assert FindingType.DUPLICATE in dict(list_findings(small_case))


def test_compare_withholds_ratio_for_duplicate_files(small_case, load_demo_pixels):
    pixels = load_demo_pixels("writer-a-1")
    files = (
        save_image(small_case, pixels, "a.png"),
        save_image(small_case, simulate_rescan(pixels), "b.png"),
    )
    result = run_cli_json("compare", *files)
    assert (result["log10_lr"], result["withheld_code"]) == (None, WithholdReason.DUPLICATE)


def test_multiple_writers_are_reported_until_sample_is_split(small_case, load_demo_pixels):
    top, bottom = load_demo_pixels("writer-a-2"), load_demo_pixels("writer-c-2")
    pixels = stack_vertically(top, bottom)
    stderr = run_cli("add", small_case.path, "--questioned", save_image(small_case, pixels)).stderr
    assert "Warning: Q2 seems to hold more than one hand" in stderr
    assert "more than one hand" in run_cli("check", small_case.path).stdout
    ranking = runs.identify(small_case)[-1].ranking
    assert messages.format_outcome(ranking).startswith("Inconclusive: this sample seems to hold")
    bottom_outline = Box(0, len(top), pixels.shape[1], len(bottom)).corners
    document = small_case.get_snapshot().samples[ranking.sample].document
    edits.mark_sample(
        small_case, document, 0, bottom_outline, Role.QUESTIONED, reason="Another ink."
    )
    supported_writers = [result.ranking.supported for result in runs.identify(small_case)]
    assert supported_writers[1:] == ["Writer A", "Writer C"]


def test_mislabelled_known_page_is_inconsistent_unless_kind_differs(small_case, load_demo_pixels):
    mislabelled_sample = add_image(small_case, load_demo_pixels("writer-e-1"), "Writer B")
    assert list_findings(small_case) == [(FindingType.INCONSISTENT_KNOWN, (mislabelled_sample.id,))]
    message = checker.describe_writer_agreement(small_case, small_case.get_snapshot(), "Writer B")
    assert "The least like the rest is K5" in message
    assert get_note_values(runs.identify(small_case)[0].ranking)[FindingCode.INCONSISTENT_KNOWN][
        "labels"
    ] == ["K5"]
    edits.update_samples(small_case, [mislabelled_sample], kind=Kind.DISGUISED)
    assert list_findings(small_case) == []


def test_duplicate_enrolment_is_reported_without_names_in_blind_mode(small_case, load_demo_pixels):
    assert list_findings(small_case) == []
    add_image(small_case, load_demo_pixels("writer-a-2"), "Anon")
    (finding,) = checker.check_case(small_case, small_case.get_snapshot())
    assert finding.message.values == {"writers": ["Anon", "Writer A"]}
    blind_mode.set_blind_mode(small_case, examine_first=True)
    (finding,) = checker.check_case(small_case, small_case.get_snapshot())
    assert "Anon" not in finding.sentence and "Writer A" not in finding.sentence
    edits.merge_writers(small_case, "Anon", "Writer A", "Misnamed.")
    assert list_findings(small_case) == []


def test_insufficient_text_and_blank_sample_are_reported(small_case, load_demo_pixels):
    word_pixels = load_demo_pixels("writer-e-1")[100:260, :600]
    samples = [
        add_image(small_case, word_pixels),
        add_image(small_case, load_demo_pixels("writer-f-1")[100:260], "F"),
        add_image(small_case, np.full((400, 400), 255, np.uint8)),
    ]
    edits.update_samples(small_case, samples[:2], kind=Kind.RUNNING)
    finding_types = FindingType.INSUFFICIENT_TEXT, FindingType.INSUFFICIENT_TEXT, FindingType.BLANK
    assert list_findings(small_case) == [
        (finding_type, (sample.id,))
        for finding_type, sample in zip(finding_types, samples, strict=True)
    ]


def test_read_only_case_is_checked_without_modification(small_case, load_demo_pixels):
    add_image(small_case, simulate_rescan(load_demo_pixels("writer-b-1")))
    original_bytes = shutil.copy(small_case.path, small_case.path.with_name("before")).read_bytes()
    assert FindingType.DUPLICATE in dict(list_findings(Case.open(small_case.path, read_only=True)))
    assert small_case.path.read_bytes() == original_bytes


@pytest.mark.parametrize(
    ("name", "expected_warning"),
    [
        ("two-hands.png", "lines 9 to 16 are unlike"),
        ("three-pages.tif", "page 2 is unlike page 1; page 3 is unlike page 1"),
    ],
)
def test_real_multi_writer_documents_get_warning(real_data, tmp_path, name, expected_warning):
    case = Case.create(tmp_path / "real.case")
    assert (
        expected_warning
        in run_cli("add", case.path, "--questioned", real_data / "scans/other" / name).stderr
    )


def test_same_text_written_twice_is_not_duplicate(real_data):
    files = [real_data / "csafe" / f"w0001_s01_pLND_r0{number}.png" for number in (1, 2)]
    result = run_cli_json("compare", *files)
    assert result["withheld"] is None and result["log10_lr"] > 1


def test_single_writer_confirmation_expires_when_sample_changes(small_case, load_demo_pixels):
    pixels = stack_vertically(load_demo_pixels("writer-a-2"), load_demo_pixels("writer-c-2"))
    sample = add_image(small_case, pixels, "Dee")
    result = run_cli("state", small_case.path, "K9", "--one-hand", expected_exit_code=1)
    assert "K9" in result.stderr
    run_cli("state", small_case.path, "k5", "--one-hand")
    assert FindingType.MULTIPLE_WRITERS not in dict(list_findings(small_case))
    corner_outline = Box(0, 0, 400, 260).corners
    edits.mark_sample(
        small_case, sample.document, 0, corner_outline, Role.KNOWN, "Dee", reason="Another ink."
    )
    assert dict(list_findings(small_case))[FindingType.MULTIPLE_WRITERS] == (sample.id,)
    result = run_cli("state", small_case.path, "K5", "--kind", "print", expected_exit_code=1)
    assert "several samples" in result.stderr
