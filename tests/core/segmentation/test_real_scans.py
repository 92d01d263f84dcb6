import pytest

from tests.helpers.synthetic_note import analyse_file_bytes
from workbench.core.imaging.pixel_classes import PixelClass


def test_all_formats_of_one_page_have_eight_lines(real_data):
    paths = [*(real_data / "scans/same-page").iterdir(), real_data / "scans/other/sideways.png"]
    line_counts = {
        path.name: len(analyse_file_bytes(path.read_bytes()).page_layout.lines) for path in paths
    }
    assert len(line_counts) > 1
    assert line_counts == dict.fromkeys(line_counts, 8)


@pytest.mark.parametrize("name", ["blank.jpg", "print-only.jpg"])
def test_blank_and_printed_pages_have_no_lines(real_data, name):
    assert (
        analyse_file_bytes((real_data / "scans/other" / name).read_bytes()).page_layout.lines == ()
    )


@pytest.mark.parametrize(
    ("pattern", "expected_count"),
    [
        ("scans/misread/marker-heading.png", 9),
        ("scans/misread/spread.jpg", 16),
        ("scans/misread/screenshot.png", 8),
        ("scans/misread/slip-on-dark-table.pdf", 8),
        ("scans/misread/bare-table.jpg", 0),
        ("scans/pairs/form-*-b.*", 2),
        ("scans/pairs/note-on-wood-a.jpg", 2),
        ("scans/pairs/no-writing-b.jpg", 0),
        ("found/handwriting/marker-and-pens.jpg", 4),
        ("found/handwriting/four-large-words.jpg", 4),
        ("found/handwriting/sticky-note.jpg", 2),
    ],
)
def test_difficult_scans_have_expected_line_count(real_data, pattern, expected_count):
    line_counts = {
        len(analyse_file_bytes(path.read_bytes()).page_layout.lines)
        for path in real_data.glob(pattern)
    }
    assert line_counts == {expected_count}


def test_images_without_handwriting_rarely_have_lines(real_data):
    paths = sorted((real_data / "found/no-handwriting").iterdir())
    assert len(paths) > 1
    assert (
        len([path for path in paths if analyse_file_bytes(path.read_bytes()).page_layout.lines])
        <= 1
    )


@pytest.mark.parametrize("dataset", ["khatt", "iam/pages"])
def test_upright_handwriting_is_not_rotated_or_classified_as_print(real_data, dataset):
    paths = sorted((real_data / dataset).glob("*.png"))[::100]
    assert paths
    for path in paths:
        ink = analyse_file_bytes(path.read_bytes()).ink
        assert (ink.pixel_classes == PixelClass.PRINT).sum() < 0.01 * ink.handwriting_mask.sum()
        assert ink.transform.matrix[0, 0] > 0.9
