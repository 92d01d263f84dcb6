"""The runtime environment that results depend on: networks, libraries and platform."""

import hashlib
import platform
import re
from dataclasses import dataclass
from functools import cache
from importlib import metadata

import cv2

from workbench import __version__
from workbench.core.utils.resources import get_resource_path

DISTRIBUTION_NAME = "handwriting-workbench"
# Dependencies that only display or print results. OpenCV is recorded under its own name.
_UNRECORDED_LIBRARIES = {
    *("click", "matplotlib", "pyside6-essentials", "qtawesome", "rich", "typst"),
    "opencv-python-headless",
}
_NETWORK_SUFFIXES = (".npz", ".onnx")
# Excluded from the networks: a case may use a custom model, so a method's version identifies its
# model.
_MODEL_FILE_NAME = "model.npz"


@dataclass(frozen=True)
class Environment:
    """Stored with each run, so the field names must never change."""

    software: str
    networks: dict[str, str]
    """SHA-256 of each bundled network, by file name."""
    libraries: dict[str, str]
    platform: str
    """Operating system, processor and instruction sets, which affect rounding."""

    def list_differences(self, other: Environment) -> list[str]:
        """List this environment's libraries and platform that differ from `other`'s.

        A library is given as its name and version, such as "numpy 2.1".
        """
        libraries = self.libraries.items()
        differences = [
            f"{name} {version}"
            for name, version in libraries
            if other.libraries.get(name) != version
        ]
        return differences + ["another processor or system"] * (self.platform != other.platform)


def list_libraries() -> list[str]:
    """Return the project's runtime dependencies that may decode pages or compute on them."""
    requirements = metadata.requires(DISTRIBUTION_NAME) or ()
    names = {
        re.split(r"[^\w.-]", line)[0].lower() for line in requirements if "extra ==" not in line
    }
    return sorted(names - _UNRECORDED_LIBRARIES)


@cache
def get_environment() -> Environment:
    """Return this installation's environment."""
    networks = {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest()
        for file in sorted(get_resource_path().iterdir(), key=lambda file: file.name)
        if file.suffix in _NETWORK_SUFFIXES and file.name != _MODEL_FILE_NAME
    }
    libraries = {"Python": platform.python_version(), "OpenCV": cv2.__version__}
    libraries |= {name: metadata.version(name) for name in list_libraries()}
    # OpenCV prefixes a set dispatched at run time with "*", and suffixes an unavailable one with
    # "?".
    instruction_sets = (
        name.lstrip("*") for name in cv2.getCPUFeaturesLine().split() if "?" not in name
    )
    machine = f"{platform.system()} on {platform.machine()} ({' '.join(instruction_sets)})"
    return Environment(__version__, networks, libraries, machine)
