"""Entry point of the `workbench` command."""

__lazy_modules__ = ["workbench.cli"]

import glob
import io
import multiprocessing
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.cli import workbench


def main() -> None:
    """Configure the process and run the command-line interface."""
    multiprocessing.freeze_support()
    # Parallelism is by process. One thread per process also makes floating-point sums reproducible
    # across machines.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    _configure_output_encoding()
    arguments = list(expand_arguments(sys.argv[1:])) if sys.platform == "win32" else sys.argv[1:]
    try:
        workbench(arguments, prog_name="workbench", windows_expand_args=False)
    except KeyboardInterrupt:
        sys.exit("Aborted!")


def expand_arguments(arguments: Iterable[str]) -> Iterator[str]:
    """Expand `~`, `*` and `?` in `arguments`, which Windows shells do not do.

    An existing path is taken literally. So are square brackets, which are common in file names.
    """
    for argument in arguments:
        if os.path.lexists(argument):
            yield argument
            continue
        pattern = f"{Path.home()}{argument[1:]}" if argument[:2] in ("~/", "~\\") else argument
        # Unlike `Path.glob`, `glob.glob` accepts a pattern with a drive and skips hidden files.
        matches = glob.glob(pattern.replace("[", "[[]"), recursive=True)  # noqa: PTH207
        yield from sorted(matches) if matches and ("*" in pattern or "?" in pattern) else [pattern]


def _configure_output_encoding() -> None:
    """Use UTF-8 for redirected output: the Windows code page lacks letters such as Ł."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


if __name__ == "__main__":
    main()
