import pytest

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.inks import encode_two_ink_note, get_passage_box
from tests.helpers.synthetic_note import TEST_FILES_DIRECTORY
from workbench.core.messages.inks import InkRefusal


def format_options(*boxes):
    return [f"--box={','.join(map(str, box))}" for box in boxes]


@pytest.mark.parametrize(("line_index", "expected"), [(1, True), (2, False)])
def test_inks_reports_the_distance_and_threshold(tmp_path, line_index, expected):
    (path := tmp_path / "note.png").write_bytes(encode_two_ink_note())
    options = format_options(get_passage_box(0), get_passage_box(line_index, 3))
    result = run_cli_json("inks", path, *options)
    assert result["distinguishable"] is (result["distance"] > result["threshold"]) is expected


def test_grey_scan_gives_null_with_a_reason():
    options = format_options(get_passage_box(0), get_passage_box(1))
    result = run_cli_json("inks", TEST_FILES_DIRECTORY / "note.png", *options)
    assert (result["distinguishable"], result["code"]) == (None, InkRefusal.NO_COLOR)
    assert result["reason"]


@pytest.mark.parametrize(
    ("box", "expected_exit_code"), [((1, 2, 3), 2), ((0, 0, 0, 5), 2), ((10**30, 0, 5, 5), 1)]
)
def test_invalid_box_is_an_error(box, expected_exit_code):
    options = format_options(get_passage_box(0), box)
    path = TEST_FILES_DIRECTORY / "note.png"
    run_cli("inks", path, *options, expected_exit_code=expected_exit_code)
