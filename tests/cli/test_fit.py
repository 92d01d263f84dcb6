import json

import pytest

from tests.helpers.cli import run_cli
from tests.helpers.demo_scans import write_demo_crop
from workbench.core.embedding import training as embedding_training
from workbench.core.likelihood_ratio import training


@pytest.fixture
def manifests(tmp_path, monkeypatch):
    """Write two manifests of two writers each, and reduce the model's size to match."""
    monkeypatch.chdir(tmp_path)
    for name, writers in (("learn", "ab"), ("calibrate", "cd")):
        pages = [
            (f"writer-{writer}-{page_number}", writer)
            for writer in writers
            for page_number in (1, 2)
        ]
        rows = [
            f"{write_demo_crop(tmp_path / f'{page}.png', page).name},{writer}"
            for page, writer in pages
        ]
        (tmp_path / f"{name}.csv").write_text("\n".join(["file,writer", *rows]))
    reduced_parameters = {
        "CLUSTER_COUNT": 8,
        "NUISANCE_DIRECTION_COUNT": 5,
        "STYLE_COUNTS": (2, 4, 2, 2, 2),
    }
    for name, value in reduced_parameters.items():
        monkeypatch.setattr(embedding_training, name, value)


def test_fitted_model_is_deterministic_and_usable(manifests, monkeypatch):
    for module in (embedding_training, training):
        monkeypatch.setattr(module, "MIN_WRITER_COUNT", 2)
    options = "--learn", "learn.csv", "--calibrate", "calibrate.csv", "--json"
    first_result, second_result = (
        json.loads(run_cli("fit", output_name, *options).stdout)
        for output_name in ("1.npz", "2.npz")
    )
    assert first_result == second_result and first_result["calibration"] == "calibrate (2 writers)"
    same_writer, different_writer = (
        json.loads(run_cli("compare", "writer-c-1.png", page, "--model", "1.npz", "--json").stdout)
        for page in ("writer-c-2.png", "writer-d-1.png")
    )
    assert same_writer["score"] > different_writer["score"]
    assert all(abs(result["log10_lr"] or 0) < 0.5 for result in (same_writer, different_writer)), (
        "a two-writer calibration must give weak likelihood ratios"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--learn", "learn.csv"), "at least 30 writers"),
        (("--calibrate", "calibrate.csv"), "at least 10 writers"),
        (("--learn", "learn.csv", "--calibrate", "learn.csv"), "is in both manifests"),
    ],
)
def test_too_few_or_overlapping_writers_are_rejected(manifests, tmp_path, options, message):
    result = run_cli("fit", "model.npz", *options, expected_exit_code=1)
    assert message in result.stderr
    assert not (tmp_path / "model.npz").exists()
