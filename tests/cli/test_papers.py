import json

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers.cli import run_cli, run_cli_json
from workbench.core.identification.methods.baselines import published_results


@pytest.fixture(scope="module")
def trial_directory(tmp_path_factory, demo_directory):
    """Crops of four writers' demo pages, and a four-fold trial of three writers' lines."""
    directory = tmp_path_factory.mktemp("papers")
    rows_by_writer = {}
    for writer in "abcd":
        with Image.open(demo_directory / f"synthetic-writer-{writer}-1.png") as page:
            page.crop((0, 0, 1200, 800)).save(directory / f"{writer}.png", dpi=page.info["dpi"])
        (segmented_page,) = run_cli_json("segment", directory / f"{writer}.png")["pages"]
        boxes = (",".join(map(str, line["box"])) for line in segmented_page["lines"][:4])
        rows_by_writer[writer] = [
            f"{writer}.png,{writer},{fold},{box}" for fold, box in enumerate(boxes, 1)
        ]
    for name, writers in ("trial", "abc"), ("pool", "cd"):
        lines = [
            "file,writer,fold,x,y,width,height",
            *(row for writer in writers for row in rows_by_writer[writer]),
        ]
        (directory / f"{name}.csv").write_text("\n".join(lines))
    return directory


def run_paper_tables(*arguments):
    output = run_cli_json("paper", *arguments)
    return [table["rows"] for table in output["tables"]]


def test_porwal_table_has_every_h_and_fold_and_published_average(trial_directory):
    result_rows, _, control_rows = run_paper_tables(
        "porwal", trial_directory / "trial.csv", "--strangers", trial_directory / "pool.csv"
    )
    assert [row[0] for row in result_rows] == ["Baseline", "10", "30", "50", "70", "93"]
    assert (result_rows[0][-1], result_rows[-1][-1]) == (79.14, 81.34)
    assert all(row[5] == pytest.approx(np.mean(row[1:5])) and row[5] > 60 for row in result_rows)
    assert any("strangers" in row[0] for row in control_rows)


def test_saranya_tables_have_every_cell_and_best_scores(trial_directory):
    *grids, best_rows, _ = run_paper_tables("saranya", trial_directory / "trial.csv")
    assert sum(map(len, grids)) == len(published_results.SARANYA_RESULTS) == 42
    assert [row[2] for row in best_rows] == [77.60, 94.27, 92.28]
    assert [row[1] for row in best_rows] == [max(row[-4] for row in grid) for grid in grids]
    assert min(row[1] for row in best_rows) > 60


def test_trial_without_folds_is_rejected(trial_directory):
    (trial_directory / "pairs.csv").write_text("file,writer\na.png,a\nb.png,b\n")
    result = run_cli("paper", "porwal", trial_directory / "pairs.csv", expected_exit_code=1)
    assert "“fold” column" in result.stderr


def test_word_features_include_word_svm_features(trial_directory):
    result = run_cli("features", trial_directory / "a.png", "--line", 2, "--word", 1, "--json")
    output = json.loads(result.stdout)
    length = next(row["value"] for row in output["measurements"] if row["key"] == "word_length")
    assert output["word_svm"]["length"][0] / output["pixels_per_mm"] == pytest.approx(length, 0.1)
    assert np.sum(output["edge_hinge"]) == pytest.approx(1)


def test_features_prints_table_and_rejects_missing_line_or_handwriting(trial_directory):
    assert "Middle zone" in run_cli("features", trial_directory / "a.png").stdout
    assert (
        "no line 99"
        in run_cli("features", trial_directory / "a.png", "--line", 99, expected_exit_code=1).stderr
    )
    run_cli("features", trial_directory / "a.png", "--word", 1, expected_exit_code=2)
    cv2.imwrite(str(trial_directory / "blank.png"), np.full((300, 300), 255, np.uint8))
    result = run_cli("features", trial_directory / "blank.png", expected_exit_code=1)
    assert "blank.png: No handwriting" in result.stderr
