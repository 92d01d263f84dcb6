"""Measure time and peak memory of the command line and the GUI. Linux only.

python -m tools.benchmarks.speed DATA [--keep DIRECTORY] [MEASURE...]
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

os.environ.update(QT_QPA_PLATFORM="offscreen", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")
# Allow bytecode caching, as in an installed program.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from tools.benchmarks.speed import alphabet, cases, casework, commands, gui

_COMMAND_HEADINGS = "work", "seconds", "CPU seconds", "MB"
_GUI_HEADINGS = "work", "seconds", "stall, ms", "of that CPU, ms", "MB"
TABLES = {
    ("one page", "figure", "unit"): (commands.measure_form,),
    _COMMAND_HEADINGS: commands.BENCHMARKS,
    _GUI_HEADINGS: (*gui.BENCHMARKS, *casework.BENCHMARKS, alphabet.measure_alphabet_sheet),
}
BENCHMARKS = {
    benchmark.__name__.removeprefix("measure_"): benchmark
    for benchmarks in TABLES.values()
    for benchmark in benchmarks
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of real handwriting")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(BENCHMARKS))
    parser.add_argument("--keep", type=Path, help="keep the generated cases here, for next time")
    options = parser.parse_intermixed_args()
    requested = [BENCHMARKS[name] for name in options.measures or BENCHMARKS]
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = temporary_directory
        directory = (options.keep or Path(temporary_directory)) / cases.compute_cache_key()
        directory.mkdir(parents=True, exist_ok=True)
        for headings, benchmarks in TABLES.items():
            if selected := [benchmark for benchmark in benchmarks if benchmark in requested]:
                print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
            for benchmark in selected:
                # Use a new process, so that each benchmark starts cold and has its own peak memory.
                for task in (cases.build_required_cases, cases.print_rows):
                    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
                        executor.submit(task, benchmark, options.data.resolve(), directory).result()


if __name__ == "__main__":
    main()
