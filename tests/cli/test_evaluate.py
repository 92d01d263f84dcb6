import shutil

import pytest

from tests.helpers.cli import run_cli, run_cli_json
from workbench.core.demo import get_demo_manifest_path

TRIAL_CSV = """file,role,writer,x,y,width,height,text
a-1.png,known,007,,,,,
b-1.png,known,B,,,,,
a-2.png,questioned,007,,,,,
b-2.png,questioned,B,100,120,1600,260,
b-2.png,questioned,B,100,120,560,120,Thanks
b-2.png,questioned,B,100,1400,500,100,
"""


@pytest.fixture
def trial_path(tmp_path):
    """A trial of demo pages, each with one byte appended so that it is not flagged."""
    for name in ("a-1", "a-2", "b-1", "b-2"):
        page_path = get_demo_manifest_path().with_name(f"synthetic-writer-{name}.png")
        (tmp_path / f"{name}.png").write_bytes(page_path.read_bytes() + b"\0")
    (tmp_path / "trial.csv").write_text(TRIAL_CSV)
    return tmp_path / "trial.csv"


def test_pages_and_boxes_are_ranked_and_empty_box_counts_as_miss(trial_path):
    result = run_cli_json("evaluate", trial_path)
    assert (result["protocol"], result["questioned"], result["top1"]) == ("role", 4, 0.75)
    assert result["by_amount"]["up to 2 words"]["questioned"] == 2
    assert [(confusion["file"], confusion["first"]) for confusion in result["confusions"]] == [
        ("b-2.png", None)
    ]


def test_table_output_states_population(trial_path):
    output = run_cli("evaluate", trial_path).stdout
    assert "trial.csv: 4 questioned samples" in output
    assert "3 of 4 samples of enrolled writers" in output


def test_renamed_demo_page_is_rejected(trial_path):
    shutil.copy(
        get_demo_manifest_path().with_name("synthetic-writer-a-1.png"),
        trial_path.with_name("a-1.png"),
    )
    result = run_cli("evaluate", trial_path, expected_exit_code=1)
    assert result.stdout == ""
    assert "a-1.png is a synthetic demo page" in result.stderr


@pytest.mark.parametrize(
    ("content", "expected_message"), [(None, "was not found"), (b"text", "was refused")]
)
def test_unreadable_file_aborts_trial(trial_path, content, expected_message):
    page_path = trial_path.with_name("b-1.png")
    page_path.write_bytes(content) if content else page_path.unlink()
    result = run_cli("evaluate", trial_path, expected_exit_code=1)
    assert f"Line 3 of the manifest: b-1.png {expected_message}" in result.stderr


def test_kind_option_applies_to_rows_without_kind(trial_path):
    default_result, kind_result = (
        run_cli_json("evaluate", trial_path, *kind_arguments)
        for kind_arguments in ((), ("--kind", "running writing"))
    )
    assert kind_result["withheld"] < default_result["withheld"]
    assert kind_result["conditions"].startswith("trial.csv, as running writing:")
