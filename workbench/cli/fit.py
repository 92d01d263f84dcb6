"""Command that trains or calibrates a model on a laboratory's own writers."""

__lazy_modules__ = [
    "workbench.core.case.external.standalone_files",
    "workbench.core.embedding",
    "workbench.core.evaluation.sample_loading",
    "workbench.core.io.manifest",
    "workbench.core.likelihood_ratio",
    "workbench.core.likelihood_ratio.model_file",
    "workbench.core.utils.exports",
]

from pathlib import Path

import click

from workbench.cli.output import (
    PATH_TYPE,
    json_option,
    print_json,
    print_message,
    print_table,
    show_progress,
)
from workbench.core.case.external.standalone_files import read_model
from workbench.core.embedding import specimens
from workbench.core.embedding import training as embedding_training
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation.sample_loading import read_specimens
from workbench.core.io.manifest import ManifestRow, describe_ignored_columns, read_manifest
from workbench.core.likelihood_ratio import training
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.utils.exports import write_file_atomically


@click.command()
@click.argument("out", metavar="OUT.npz", type=PATH_TYPE)
@click.option(
    "--learn", metavar="FILE.csv", type=PATH_TYPE, help="Writing to learn stroke shapes from."
)
@click.option("--like", metavar="FILE.csv", type=PATH_TYPE, help="More styles of the same script.")
@click.option(
    "--near", metavar="FILE.csv", type=PATH_TYPE, help="Like scripts, which get lower ratios."
)
@click.option("--unlike", metavar="FILE.csv", type=PATH_TYPE, help="Unrelated scripts, likewise.")
@click.option(
    "--calibrate", metavar="FILE.csv", type=PATH_TYPE, help="Other writers, for the ratios."
)
@click.option(
    "--model", metavar="FILE", type=PATH_TYPE, help="Calibrate this, not the shipped model."
)
@click.option("--split", metavar="NAME", help="Use only the rows with this split.")
@click.option("--name", help="What reports call the model.  [default: its manifest's name]")
@click.option("--population", help="What they call the calibration's writers.  [default: likewise]")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--overwrite", is_flag=True, help="Replace OUT.npz if it exists.")
@json_option
def fit(
    out: Path,
    learn: Path | None,
    like: Path | None,
    near: Path | None,
    unlike: Path | None,
    calibrate: Path | None,
    model: Path | None,
    split: str | None,
    name: str | None,
    population: str | None,
    seed: int,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Make a model from a laboratory's own writers.

    Each manifest has the columns file and writer. With --calibrate alone, the shipped model gets
    ratios for your population. For another script, also --learn from other writers of it.
    """
    if not (learn or calibrate) or (learn and model):
        raise click.UsageError("Give --calibrate, --learn or both; --model goes with --calibrate.")
    if (like or near or unlike) and not learn:
        raise click.UsageError("--like, --near and --unlike go with --learn.")
    if out.exists() and not overwrite:
        raise WorkbenchError(f"{out.name} already exists. Choose another name, or --overwrite.")
    if not out.parent.is_dir():
        raise WorkbenchError(f"{out.name} cannot be written: its folder does not exist.")
    training_rows, calibration_rows = (
        _read_split_rows(learn, split),
        _read_split_rows(calibrate, split),
    )
    specimens.validate_disjoint_writers(training_rows, calibration_rows)
    if learn:
        with show_progress("Learning") as progress:
            extra_rows = (_read_split_rows(path, split) for path in (like, near, unlike))
            training_set = embedding_training.TrainingSet(
                *(read_specimens(rows, progress) for rows in (training_rows, *extra_rows))
            )
            (encoder,) = embedding_training.fit_encoders(training_set, seed=seed, progress=progress)
        fitted_model = EmbeddingModel.from_encoder(name or learn.stem, encoder)
    else:
        fitted_model = read_model(model)
    if calibrate:
        with show_progress("Calibrating") as progress:
            calibration_specimens = read_specimens(calibration_rows, progress)
            fitted_model = training.calibrate_model(
                fitted_model, calibration_specimens, population or calibrate.stem, progress
            )
    write_file_atomically(out, fitted_model.to_bytes(), overwrite=overwrite)
    result = {
        "model": fitted_model.name,
        "sha256": fitted_model.sha256,
        "calibration": fitted_model.calibration_name,
        "calibration_sha256": fitted_model.calibration_sha256,
    }
    if as_json:
        print_json(result)
    else:
        print_table(("written", out.name), result.items())


def _read_split_rows(manifest_path: Path | None, split: str | None) -> list[ManifestRow]:
    """Return the manifest's rows in `split` (all rows if None); [] without a manifest."""
    if manifest_path is None:
        return []
    rows = [
        row for row in read_manifest(manifest_path) if not split or row.split == split.casefold()
    ]
    if not rows:
        raise WorkbenchError(f"No row of {manifest_path.name} has the split “{split}”.")
    for message in describe_ignored_columns(rows):
        print_message(f"{manifest_path.name}: {message}")
    return rows
