import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.helpers.cli import run_cli
from tests.helpers.inks import create_area, create_two_ink_case, get_passage_box
from tests.helpers.synthetic_note import encode_image, load_note
from workbench.core.case import undo
from workbench.core.case.case import Case
from workbench.core.case.inks.records import AuxiliaryImage, Figure, InkComparison, Modality
from workbench.core.case.records import BlindReview
from workbench.core.case.storage import file_store
from workbench.core.case.verification.reproducibility import RerunVerdict
from workbench.core.case.verification.verifier import verify_case
from workbench.core.casework.disclosure import CHECKSUM_FILE_NAME, export_originals
from workbench.core.casework.document_purge import list_stored_originals, purge_document
from workbench.core.errors import WorkbenchError
from workbench.core.examination.inks import auxiliary_images, comparisons, figures
from workbench.core.imaging.color.recipe import Recipe
from workbench.core.imaging.image_enhancement import Channel, Enhancement
from workbench.core.messages.inks import InkRefusal
from workbench.core.plots import figure_plates
from workbench.core.report.context import ReportContext, ReportOptions
from workbench.core.report.document_model import Heading, Picture, Text
from workbench.core.report.sections.inks import build_inks_section
from workbench.core.utils.geometry import Box

RECIPE = Recipe(enhancement=Enhancement(channel=Channel.LAB_A, black_level=120, white_level=170))


@pytest.fixture(scope="module")
def _case_file(tmp_path_factory):
    """A case with a comparison, a figure of the scan, and one of a twice enlarged image."""
    directory = tmp_path_factory.mktemp("inks")
    case = create_two_ink_case(directory)
    (document,) = case.get_snapshot().documents
    comparisons.compare_inks(case, create_area(document, 1, 0, 3), create_area(document, 1, 3))
    figures.add_figure(case, document, 0, get_passage_box(1), RECIPE, "Line 2")
    enlargement = cv2.resize(load_note()[:200, :300], None, fx=2, fy=2)
    (directory / "ir.png").write_bytes(encode_image(enlargement, "PNG"))
    image_file = auxiliary_images.read_image_file(directory / "ir.png")
    image = auxiliary_images.attach_image(
        case, document, 0, image_file, Modality.INFRARED, np.diag([0.5, 0.5, 1]), 2
    )
    figures.add_figure(case, document, 0, Box(100, 60, 480, 200), Recipe(), image=image)
    return case.path


@pytest.fixture
def case(_case_file, tmp_path):
    return Case.open(shutil.copy(_case_file, tmp_path))


def get_first_record(case, record_type):
    return case.get_snapshot().get_records(record_type)[0]


def test_comparison_is_stored_and_other_scans_are_refused(case):
    comparison = get_first_record(case, InkComparison)
    assert comparison.is_distinguishable
    area_a, area_b = comparisons.get_area_crops(comparison)
    refusal = comparisons.compare_inks(case, area_a, replace(area_b, page=1))
    assert refusal.code == InkRefusal.DIFFERENT_SCANS
    assert comparisons.list_ink_comparisons(case.get_snapshot()) == [comparison]


def test_rerun_repeats_every_record_and_detects_false_ones(case):
    assert [rerun.verdict for rerun in verify_case(case, rerun=True).repeats] == [
        RerunVerdict.AGREES
    ] * 3
    first_figure, second_figure = case.get_snapshot().get_records(Figure)
    with case.begin_transaction("Falsified.") as transaction:
        transaction.update_record(transaction.get_records(InkComparison)[0], distance=1.0)
        transaction.update_record(first_figure, recipe=Recipe(enhancement=Enhancement(2, 1, "red")))
        transaction.update_record(second_figure, version=0)
    assert [rerun.verdict for rerun in verify_case(case, rerun=True).repeats] == [
        RerunVerdict.DISAGREES,
        RerunVerdict.DISAGREES,
        RerunVerdict.NEEDS_RELEASE,
    ]


def test_undo_removes_a_figure_and_its_number_is_not_reused(case):
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    (figure,) = figures.list_figures(case.get_snapshot())
    assert figures.add_figure(case, figure.document, 0, figure.box, Recipe()).number == 3


def test_figure_outside_the_image_is_refused(case):
    with pytest.raises(WorkbenchError):
        figures.add_figure(
            case, get_first_record(case, Figure).document, 0, Box(0, 0, 5000, 10), Recipe()
        )


def test_attached_image_is_no_sample_and_stays_while_a_figure_shows_it(case):
    assert len(case.get_snapshot().samples) == 1
    with pytest.raises(WorkbenchError):
        auxiliary_images.remove_image(case, get_first_record(case, AuxiliaryImage))


def test_plate_registers_the_scan_and_scales_the_bar(case, monkeypatch):
    monkeypatch.setattr(figures, "render_plate", lambda *arguments: arguments)
    snapshot = case.get_snapshot()
    (scan, image), pixels_per_mm, *_ = figures.render_figure_plate(
        case, snapshot, snapshot.get_records(Figure)[1]
    )
    assert pixels_per_mm == pytest.approx(600 / 25.4, rel=0.001)
    assert np.corrcoef(scan.pixels[..., 0].ravel(), image.pixels.ravel())[0, 1] > 0.97


def test_scale_bar_has_its_stated_length():
    panel = figure_plates.Panel("Scan", np.full((100, 700), 255, np.uint8))
    plate = figure_plates.render_plate([panel], 10)
    # The bar is 20 mm long, and the panel is enlarged twice.
    assert np.cumprod(plate[..., 0] == 0, axis=1).sum(axis=1).max() == 20 * 10 * 2


def test_blind_reviewer_sees_only_the_attached_image(case):
    with case.begin_transaction("Began a blind review.") as transaction:
        transaction.add_record(BlindReview(reviewer="Reviewer", as_of=99, begun="2027"))
    snapshot = case.get_snapshot()
    counts = [len(snapshot.get_records(kind)) for kind in (InkComparison, Figure, AuxiliaryImage)]
    assert counts == [0, 0, 1]
    blocks = build_inks_section(ReportContext(case, snapshot, ReportOptions()))
    assert not any("comparison 1" in block.text for block in blocks)


def test_export_of_originals_includes_the_attached_image(case, tmp_path):
    assert export_originals(case, tmp_path / "export") == 2
    checksums = (tmp_path / "export" / CHECKSUM_FILE_NAME).read_text()
    assert get_first_record(case, AuxiliaryImage).sha256 in checksums


def test_purge_deletes_attached_images(case):
    image = get_first_record(case, AuxiliaryImage)
    purge_document(case, image.document, "It belongs to another case.")
    with case.read_transaction() as database:
        assert file_store.list_hashes(database) == []
    result = verify_case(case, rerun=True)
    assert (result.faults, result.repeats) == ((), ())


def test_attached_image_is_purged_without_its_exhibit(case):
    image = get_first_record(case, AuxiliaryImage)
    run_cli("purge", case.path, "ir.png", "--reason", "It belongs to another case.")
    snapshot = case.get_snapshot()
    with case.read_transaction() as database:
        assert file_store.list_hashes(database) == [image.document]
    counts = [len(snapshot.get_records(kind)) for kind in (InkComparison, Figure, AuxiliaryImage)]
    assert counts == [1, 1, 0]
    originals = list_stored_originals(case, snapshot)
    assert [original.record.sha256 for original in originals] == [image.document]
    assert not verify_case(case).faults


def test_report_prints_every_record_and_discloses_a_removed_comparison(case):
    def build_blocks():
        return list(build_inks_section(ReportContext(case, case.get_snapshot(), ReportOptions())))

    comparison, blocks = get_first_record(case, InkComparison), build_blocks()
    assert sum(isinstance(block, Picture) for block in blocks) == 3
    assert blocks[-1].text == get_first_record(case, AuxiliaryImage).sha256
    comparisons.remove_ink_comparison(case, comparison)
    section_heading, disclosure, *_ = build_blocks()
    assert (type(section_heading), type(disclosure)) == (Heading, Text)
    assert comparison.title.lower() in disclosure.text
