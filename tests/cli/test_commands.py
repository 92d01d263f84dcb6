import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.demo_scans import write_demo_crop
from tests.helpers.transcripts import recognize_text_stub
from workbench.core.case.case import Case
from workbench.core.htr import recognizer
from workbench.core.utils.geometry import Box


def test_new_add_identify_verify_workflow(tmp_path):
    case_path = tmp_path / "a.case"
    run_cli("new", case_path)
    run_cli("new", case_path, expected_exit_code=1)
    write_demo_crop(tmp_path / "known" / "Ann" / "1.png", "writer-a-1")
    run_cli("add", case_path, "--writer-folders", tmp_path / "known")
    run_cli("add", case_path, "--writer", "Bob", write_demo_crop(tmp_path / "b.png", "writer-b-1"))
    run_cli("add", case_path, "--questioned", write_demo_crop(tmp_path / "q1.png", "writer-b-2"))

    document = run_cli_json("list", case_path)["documents"][-1]
    (sample,) = document["samples"]
    assert (document["file"], len(document["sha256"])) == ("q1.png", 64)
    assert (
        sample.items() >= {"role": "questioned", "writer": None, "page": None, "box": None}.items()
    )
    (result,) = run_cli_json("identify", case_path, "--top", 1)["results"]
    assert (result["sample"], result["file"]) == (sample["id"], "q1.png")
    assert result["outcome"] in ("candidate", "none", "inconclusive")
    (top_candidate,) = result["candidates"]
    assert top_candidate["writer"] == "Bob" and top_candidate.keys() >= {"score", "log10_lr"}
    assert "Bob" in run_cli("identify", case_path).stdout
    assert "agrees" in run_cli("verify", case_path, "--rerun").stdout


def test_exit_code_distinguishes_rejection_duplicate_and_usage_error(small_case, tmp_path):
    valid_path, case_path = write_demo_crop(tmp_path / "good.png"), small_case.path
    (tmp_path / "bad.png").write_text("no")
    assert (
        "bad.png"
        in run_cli(
            "add", case_path, "--unlabeled", tmp_path / "bad.png", valid_path, expected_exit_code=1
        ).stderr
    )
    assert "already" in run_cli("add", case_path, "--unlabeled", valid_path).stderr
    run_cli("add", case_path, "--questioned", valid_path, expected_exit_code=1)
    run_cli("add", case_path, valid_path, expected_exit_code=2)
    run_cli("identify", case_path, "--method", "other", expected_exit_code=2)
    assert "no case file" in run_cli("list", tmp_path / "none.case", expected_exit_code=1).stderr


def test_files_are_compared_and_segmented_without_a_case(tmp_path):
    path_a1, path_a2, path_b = (
        write_demo_crop(tmp_path / f"{name}.png", f"writer-{name}")
        for name in ("a-1", "a-2", "b-1")
    )
    same_writer, different_writer = (
        run_cli_json("compare", path_a1, path_a2),
        run_cli_json("compare", path_a1, path_b),
    )
    assert (
        same_writer.keys() >= {"score", "log10_lr", "withheld"}
        and same_writer["score"] > different_writer["score"]
    )
    (page,) = run_cli_json("segment", path_a1)["pages"]
    x, y, width, height = page["lines"][0]["box"]
    assert 0 < x < x + width <= 1200 and 0 < y < y + height < 520
    assert len(page["lines"][0]["words"]) > 2


def test_read_gives_letter_boxes_of_rotated_page_in_original_pixels(demo_directory, tmp_path):
    upright = Image.open(demo_directory / "synthetic-questioned-letter.png")
    upright.transpose(Image.Transpose.ROTATE_180).save(path := tmp_path / "turned.png")
    (page,) = run_cli_json("read", path)["pages"]
    word = next(word for word in page["lines"][0]["words"] if word["text"] == "secretary")
    box, letter_boxes = Box(*word["box"]), [Box(*letter["box"]) for letter in word["letters"]]
    assert "".join(letter["letter"] for letter in word["letters"]) == "secretary"
    assert (
        box.y > upright.height / 2
        and Box.union(letter_boxes) == box
        and letter_boxes[0].x > letter_boxes[-1].x
    )
    assert "secretary" in run_cli("read", path).stdout.splitlines()[0]


def test_unrecognized_word_has_null_text_and_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(recognizer, "recognize_text", recognize_text_stub)
    result = run_cli("read", write_demo_crop(tmp_path / "a.png", "writer-a-1"), "--json")
    word = json.loads(result.stdout)["pages"][0]["lines"][0]["words"][0]
    assert (word["text"], word["letters"]) == (None, []) and "only Latin" in result.stderr


def test_search_finds_and_imports_writer(small_case, demo_directory, tmp_path):
    run_cli("new", case_path := tmp_path / "new.case")
    run_cli("add", case_path, "--questioned", demo_directory / "synthetic-writer-a-2.png")
    result = run_cli_json("search", case_path, small_case.path, "--copy", "Writer A")
    assert (result["leads"][0]["writer"], result["writers_searched"]) == ("Writer A", 3)
    assert "Writer A (small)" in run_cli("list", case_path).stdout


def test_help_imports_no_heavy_library():
    script = (
        "import sys; from workbench.cli import workbench; "
        "workbench(['--help'], standalone_mode=False); "
        "assert not {'numpy', 'cv2', 'PySide6'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_missing_display_exits_with_message():
    display_variables = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    headless_env = {
        name: value for name, value in os.environ.items() if name not in display_variables
    }
    process = subprocess.run(
        [sys.executable, "-m", "workbench"], env=headless_env, capture_output=True
    )
    assert process.returncode == 1 and b"no display" in process.stderr


def test_audit_user_defaults_to_examiner_unless_as_option_is_given(tmp_path):
    case_path = tmp_path / "a.case"
    run_cli("new", case_path, "--examiner", "Ann Reed", "--blind")
    run_cli("ask", case_path, "writer")
    run_cli("identify", case_path, "--reveal", expected_exit_code=1)
    run_cli("--as", "Ben Ito", "ask", case_path, "series")
    *earlier_users, last_user = (entry.user for entry in Case.open(case_path).read_audit_log())
    assert (set(earlier_users), last_user) == ({"Ann Reed"}, "Ben Ito")
