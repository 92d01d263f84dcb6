"""Builds a PyInstaller bundle of the program and its dependencies, archived in dist/.

Usage: `uv run --locked --extra bundle python packaging/build_bundle.py`
"""

import ast
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

import PyInstaller.__main__
from packaging.requirements import Requirement
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from workbench import __version__

ROOT_DIRECTORY = Path(__file__).resolve().parents[1]
RECIPE_DIRECTORY, BUILD_DIRECTORY, DIST_DIRECTORY = (
    ROOT_DIRECTORY / "packaging" / "bundle",
    ROOT_DIRECTORY / "build",
    ROOT_DIRECTORY / "dist",
)
DISTRIBUTION_NAME = "handwriting-workbench"
_LICENCE_FILE_PATTERN = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_LICENCE_PREFACE = """\
Handwriting Workbench is under the MIT licence (LICENSE). It comes with the libraries below, each
under its own terms. Those under the LGPL, such as Qt, PySide and libheif, are separate files in
the program's folder, which you may replace. Their makers publish their source code; Qt's and
PySide's is at https://download.qt.io/official_releases/. The LGPL and the GPL are printed below.

The HEIC decoder, pillow-heif, comes with x265, which is under the GPL (version 2 or later). This
bundle as a whole is therefore passed on under the GPL, version 3: whoever passes it on must offer
its source code too. The program's own source code stays under the MIT licence.

The models and networks learned from the CSAFE Handwriting Database (Iowa State University) and
CREMMA Wikipedia (Chagué and Clérice, HTR-United), which are under CC BY 4.0.
The manual's model card names the other sources and their terms.
"""


def render_icon() -> None:
    image = QImage(512, 512, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ROOT_DIRECTORY / "resources" / "icon.svg")).render(painter)
    BUILD_DIRECTORY.mkdir(exist_ok=True)
    image.save(str(BUILD_DIRECTORY / "icon.png"))


def collect_dependencies(
    name: str, dependencies: dict[str, Distribution]
) -> dict[str, Distribution]:
    """Add the transitive dependencies of distribution `name` to `dependencies`."""
    for requirement in map(Requirement, distribution(name).requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            library = distribution(requirement.name)
            if library.name not in dependencies:
                dependencies[library.name] = library
                collect_dependencies(library.name, dependencies)
    return dependencies


def collect_licences() -> Iterator[tuple[str, str]]:
    """Yield (title, licence text) for each component of the bundle."""
    python_directories = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    python_licence_files = (
        file for directory in python_directories for file in directory.glob("LICENSE*.txt")
    )
    yield f"Python {platform.python_version()}", _concatenate_files(*python_licence_files)
    yield (
        "The demo's fonts",
        _concatenate_files(ROOT_DIRECTORY / "resources" / "demo" / "CREDITS.md"),
    )
    yield (
        "The reader's word list",
        _concatenate_files(ROOT_DIRECTORY / "resources" / "reader" / "NOTICE.txt"),
    )
    for name, library in sorted(collect_dependencies(DISTRIBUTION_NAME, {}).items()):
        metadata = library.metadata
        declared_licence = metadata.get("License-Expression") or metadata.get("License") or ""
        files = (
            Path(file.locate())
            for file in library.files or ()
            if _LICENCE_FILE_PATTERN.search(str(file))
            and file.suffix not in (".py", ".pyc", ".pyi")
        )
        yield f"{name} {library.version}", f"{declared_licence}\n\n{_concatenate_files(*files)}"
    # Notices that the packages omit, such as Qt's licence and the terms of embedded fonts.
    for notice in sorted((RECIPE_DIRECTORY / "notices").iterdir()):
        yield notice.stem, _concatenate_files(notice)
    if shutil.which("dpkg"):
        yield from _collect_debian_licences()


def _collect_debian_licences() -> Iterator[tuple[str, str]]:
    """Yield (package, licence text) for the system libraries that PyInstaller copied."""
    (entries,) = ast.literal_eval(
        (BUILD_DIRECTORY / "workbench" / "COLLECT-00.toc").read_text("utf-8")
    )
    names = {
        Path(source).name for _, source, _ in entries if source.startswith(("/lib", "/usr/lib"))
    }
    dpkg_output = subprocess.run(["dpkg", "-S", *names], capture_output=True, text=True).stdout
    for package in sorted({line.partition(":")[0] for line in dpkg_output.splitlines()}):
        yield package, _concatenate_files(Path("/usr/share/doc", package, "copyright"))


def _concatenate_files(*files: Path) -> str:
    return "\n\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())


def main() -> None:
    render_icon()
    path_options = [f"--workpath={BUILD_DIRECTORY}", f"--distpath={DIST_DIRECTORY}"]
    PyInstaller.__main__.run(
        [str(RECIPE_DIRECTORY / "workbench.spec"), "--noconfirm", *path_options]
    )
    bundle_directory = DIST_DIRECTORY / DISTRIBUTION_NAME
    if sys.platform == "darwin":
        shutil.rmtree(bundle_directory)
        bundle_directory.mkdir()
        shutil.move(DIST_DIRECTORY / "Handwriting Workbench.app", bundle_directory)
    else:
        shutil.copytree(RECIPE_DIRECTORY / sys.platform, bundle_directory, dirs_exist_ok=True)
    shutil.copy(ROOT_DIRECTORY / "LICENSE", bundle_directory)
    licence_sections = (
        f"\n\n{'=' * 79}\n{title}\n{'=' * 79}\n{text}" for title, text in collect_licences()
    )
    (bundle_directory / "THIRD-PARTY-LICENCES.txt").write_text(
        _LICENCE_PREFACE + "".join(licence_sections), "utf-8"
    )
    archive = (
        DIST_DIRECTORY
        / f"{DISTRIBUTION_NAME}-{__version__}-{platform.system()}-{platform.machine()}".lower()
    )
    print(
        shutil.make_archive(
            str(archive),
            "zip" if sys.platform == "win32" else "gztar",
            DIST_DIRECTORY,
            DISTRIBUTION_NAME,
        )
    )


if __name__ == "__main__":
    main()
