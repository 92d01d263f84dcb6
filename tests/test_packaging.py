"""The lock file and licence notices of the bundle match the dependencies."""

import re
import tomllib
from importlib.metadata import files
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_lock_file_satisfies_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    locked_packages = tomllib.loads((ROOT / "uv.lock").read_text("utf-8"))["package"]
    extras = [
        specifier
        for requirements in project["optional-dependencies"].values()
        for specifier in requirements
    ]
    for requirement in map(Requirement, project["dependencies"] + extras):
        versions = [
            package["version"]
            for package in locked_packages
            if package["name"] == canonicalize_name(requirement.name)
        ]
        assert versions and all(version in requirement.specifier for version in versions), (
            requirement
        )


def test_lock_file_uses_only_pypi():
    hosts = re.findall(r'(?:url|registry) = "(.*?[^:/])/', (ROOT / "uv.lock").read_text("utf-8"))
    assert set(hosts) == {"https://pypi.org", "https://files.pythonhosted.org"}


def test_every_icon_font_has_licence_notice():
    notice = (ROOT / "packaging" / "bundle" / "notices" / "Fonts.txt").read_text("utf-8")
    fonts = {
        re.match("[a-z]+", file.name)[0] for file in files("qtawesome") if file.suffix == ".ttf"
    }
    assert fonts and not [name for name in fonts if f"  {name} " not in notice]
