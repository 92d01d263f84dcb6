"""The PyInstaller recipe. Run it through packaging/build_bundle.py, which makes the icon first."""

import sys
from pathlib import Path
from pkgutil import iter_modules

import imagecodecs
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from workbench import __version__
from workbench.core.utils.environment import DISTRIBUTION_NAME, list_libraries

NAME = "Handwriting Workbench"
ROOT = Path(SPECPATH).parents[1]
ICON = str(ROOT / "build" / "icon.png")
# The public submodules of imagecodecs are adapters for libraries that are not installed.
CODEC_MODULES = [
    name for _, name, _ in iter_modules(imagecodecs.__path__) if name[0] == "_" and name[1] != "_"
]

analysis = Analysis(
    [str(ROOT / "workbench" / "__main__.py")],
    pathex=[str(ROOT)],
    datas=[
        *((str(ROOT / name), f"workbench/{name}") for name in ("resources", "docs")),
        # Each run records these libraries' versions.
        *(entry for name in (DISTRIBUTION_NAME, *list_libraries()) for entry in copy_metadata(name)),
        # scikit-image finds its modules through its stubs, and PyInstaller misses the new ones.
        *collect_data_files("skimage", includes=["**/*.pyi"]),
        *collect_data_files("_skimage2", includes=["**/*.pyi"]),
    ],
    # Commands, views, codecs and figure formats are loaded by name. A module listed in
    # `__lazy_modules__` still has an ordinary import statement, and needs no entry.
    hiddenimports=[
        *collect_submodules("workbench"),
        *(f"imagecodecs.{name}" for name in CODEC_MODULES),
        *collect_submodules("_skimage2.util"),
        "skimage.morphology._skeletonize",
        "_skimage2.morphology._skeletonize_lee_cy",
        "_skimage2.morphology._skeletonize_various_cy",
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
    ],
    # It finds its templates by a path that leads through its own source folders.
    module_collection_mode={"docx": "pyz+py"},
    hooksconfig={"matplotlib": {"backends": "Agg"}},
    # readline is under the GPL; the rest are never used.
    excludes=["readline", "tkinter", "IPython", "pytest", "hypothesis", "mypy", "setuptools"],
)
# A Python that brings its own libraries, as conda's does, fails with the system's older ones.
own = {file.name: str(file.resolve()) for file in Path(sys.base_prefix).glob("lib/*.so.*")}
binaries = [
    (name, own.get(name, source) if kind == "BINARY" else source, kind)
    for name, source, kind in analysis.binaries
]
code = PYZ(analysis.pure)


def program(name, console):
    return EXE(code, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON)


# Outside Linux, a program either has a console or has none, so there is one of each.
programs = [program("workbench", console=True)]
if sys.platform != "linux":
    programs.append(program(NAME, console=False))
folder = COLLECT(*programs, binaries, analysis.datas, name="handwriting-workbench")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=f"{NAME}.app",
        icon=ICON,
        version=__version__,
        bundle_identifier="handwriting-workbench",
        info_plist={
            "CFBundleExecutable": NAME,
            "LSBackgroundOnly": False,
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": f"{NAME} case",
                    "CFBundleTypeExtensions": ["case"],
                    "CFBundleTypeRole": "Editor",
                }
            ],
        },
    )
