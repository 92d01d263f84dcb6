"""Smoke test of an installed program or bundle: from the demo case to a report.

Usage: `python packaging/try_installed.py dist/handwriting-workbench/workbench`

Each step needs a library or resource file that a wheel or bundle could omit unnoticed.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image

LETTER_PATH = Path(__file__).resolve().parents[1] / "resources/demo/synthetic-questioned-letter.png"
# A shell could parse the brackets as a glob, and no Western code page contains Ł.
CASE_NAME, WRITER_NAME = "Smith [2].case", "Łukasz"


def run_smoke_test(program: Path, directory: Path) -> None:
    """Run `program` in `directory`, and raise at the first step that fails."""

    def run_command(*arguments: str) -> bytes:
        print("workbench", *arguments[:2], flush=True)
        return subprocess.check_output([program, *arguments], cwd=directory)

    def run_json_command(*arguments: str) -> Any:
        return json.loads(run_command(*arguments, "--json"))

    run_command("demo", CASE_NAME)
    assert run_json_command("identify", CASE_NAME)["results"][0]["candidates"][0]["log10_lr"] > 2
    for report_name, magic_bytes in (("report.pdf", b"%PDF"), ("report.docx", b"PK")):
        run_command("report", CASE_NAME, report_name)
        assert (directory / report_name).read_bytes().startswith(magic_bytes)
    run_command("verify", CASE_NAME, "--rerun")

    pillow_heif.register_heif_opener()
    with Image.open(LETTER_PATH) as letter:
        top_crop = letter.crop((0, 0, 1200, 520)).convert("L")
    for scan_name in ("scan[1].heic", "scan[2].pdf"):
        top_crop.save(directory / scan_name, resolution=300)
        run_command("add", CASE_NAME, "--writer", WRITER_NAME, scan_name)
    assert WRITER_NAME in run_command("list", CASE_NAME).decode()

    # imagecodecs imports each codec by name, which a bundle's import analysis cannot follow.
    top_crop.save(directory / "scan.jp2")
    top_crop.save(directory / "scan.tif", compression="jpeg")
    (directory / "scan.jxl").write_bytes(imagecodecs.jpegxl_encode(np.asarray(top_crop), effort=1))
    for scan_name in ("scan.jp2", "scan.tif", "scan.jxl"):
        assert run_json_command("segment", scan_name)["pages"][0]["lines"]

    run_command("features", "scan[2].pdf")
    (page,) = run_json_command("read", "scan[2].pdf")["pages"]
    assert any(word["text"] for line in page["lines"] for word in line["words"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_smoke_test(Path(sys.argv[1]).resolve(), Path(temporary_directory))
