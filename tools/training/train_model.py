"""Rebuild resources/model.npz: the encoder, and its calibration by cross-fitting.

    npm install --prefix tools/training/fitting_fonts
    python -m tools.training.train_model DATA [FONT_DIRECTORY]

Only the `fit` writers of sittings/, csafe/ and cremma/ under DATA are used, with generated pages.
"""

import csv
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tools.page_cache import CACHE_DIRECTORY, load_page_layout
from tools.training.generate_script_pages import write_script_pages
from workbench.core.embedding.specimens import Specimen
from workbench.core.embedding.training import TrainingSet, fit_encoders
from workbench.core.likelihood_ratio.crops import EncodedSpecimen, encode_crops
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.likelihood_ratio.training import fit_calibration
from workbench.core.utils.parallel import ignore_progress, parallel_map
from workbench.core.utils.resources import get_resource_path

MODEL_NAME = "CSAFE and CREMMA stroke shapes"
POPULATION_NAME = "CSAFE Handwriting Database and CREMMA, English and French"
SCRIPT_PAGE_DIRECTORY = CACHE_DIRECTORY.with_name("script-pages")
FOLD_COUNT = 3
MAX_CALIBRATION_PAGES_PER_WRITER = 6


def read_fit_specimens(*manifests: Path) -> list[Specimen]:
    """Read the `fit` rows, keeping one page of each prompt in each sitting.

    The pages of one sitting count as one document, so that calibration never pairs them.
    """
    specimens = {}
    for manifest in manifests:
        with manifest.open(encoding="utf-8", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["split"] == "fit"]
        for row in rows:
            document = f"{row['writer']} {row.get('sitting', row['file'])}"
            prompt = row.get("prompt", "")
            if (document, prompt) not in specimens:
                page_layout = load_page_layout(manifest.parent / row["file"])
                specimens[document, prompt] = Specimen(
                    row["writer"], document, [page_layout], prompt=prompt
                )
    return [specimen for specimen in specimens.values() if specimen.lines]


def read_training_set(data_directory: Path) -> TrainingSet:
    collections = (data_directory / name / "pages.csv" for name in ("sittings", "csafe", "cremma"))
    generated = (SCRIPT_PAGE_DIRECTORY / f"{name}.csv" for name in ("like", "near", "unlike"))
    return TrainingSet(read_fit_specimens(*collections), *map(read_fit_specimens, generated))


def split_writers(specimens: Sequence[Specimen]) -> list[list[str]]:
    """Deal the writers into folds, stratified by collection and page count."""
    page_counts = Counter((bool(specimen.prompt), specimen.writer) for specimen in specimens)
    keys = sorted(page_counts, key=lambda key: (key[0], page_counts[key], key[1]))
    return [[writer for _, writer in keys[fold::FOLD_COUNT]] for fold in range(FOLD_COUNT)]


def encode_held_out_writers(
    model: EmbeddingModel, specimens: Sequence[Specimen], writers: Sequence[str]
) -> Iterator[list[EncodedSpecimen]]:
    """Yield the crops of `writers`, as one group for each collection (CSAFE has prompts)."""
    rng, groups = np.random.default_rng(0), defaultdict(list)
    for writer in writers:
        pages = [specimen for specimen in specimens if specimen.writer == writer]
        indices = rng.permutation(len(pages))[:MAX_CALIBRATION_PAGES_PER_WRITER]
        groups[bool(pages[0].prompt)] += [pages[index] for index in indices]
    for group in groups.values():
        task = partial(encode_crops, model.encoder)
        yield list(parallel_map(task, enumerate(group), len(group), ignore_progress))


def main() -> None:
    data_directory = Path(sys.argv[1])
    font_directory = Path(sys.argv[2] if len(sys.argv) > 2 else "/usr/share/fonts")
    if not (SCRIPT_PAGE_DIRECTORY / "unlike.csv").exists():
        write_script_pages(SCRIPT_PAGE_DIRECTORY, data_directory / "csafe", font_directory)
    training_set = read_training_set(data_directory)
    folds = split_writers(training_set.specimens)
    model, *fold_models = (
        EmbeddingModel.from_encoder(MODEL_NAME, encoder)
        for encoder in fit_encoders(training_set, [(), *folds])
    )
    groups = [
        group
        for fold_model, writers in zip(fold_models, folds, strict=True)
        for group in encode_held_out_writers(fold_model, training_set.specimens, writers)
    ]
    model = model.with_calibration(fit_calibration(groups, POPULATION_NAME))
    get_resource_path("model.npz").write_bytes(model.to_bytes())


if __name__ == "__main__":
    main()
