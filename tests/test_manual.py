"""The manual's examples run, and its commands, options and link targets exist."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.helpers.cli import run_cli
from tests.helpers.demo_scans import write_demo_crop
from workbench.cli import workbench

ROOT = Path(__file__).parents[1]
MANUAL_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
parametrize_pages = pytest.mark.parametrize("page", MANUAL_PAGES, ids=lambda page: page.name)


def extract_code_blocks(language):
    text = (ROOT / "docs" / "reference/command-line.md").read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, page in (
        ("suspects/Suspect 1/a.png", "writer-a-1"),
        ("suspects/Suspect 2/b.png", "writer-b-1"),
        ("diary.png", "writer-c-1"),
        ("letter.png", "writer-b-2"),
        ("others/u.png", "unlabeled-1"),
    ):
        write_demo_crop(tmp_path / name, page)
    return tmp_path


def test_shell_examples_run(working_directory):
    for line in "".join(extract_code_blocks("sh")).splitlines():
        run_cli(*shlex.split(line)[1:])
    assert (working_directory / "report.pdf").read_bytes().startswith(b"%PDF")


def test_python_example_runs(working_directory):
    (working_directory / "script.py").write_text(*extract_code_blocks("python"))
    process = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "Suspect 2" in process.stdout


@parametrize_pages
def test_documented_commands_and_options_exist(page):
    for line in re.findall(r"(?:^|`| {4})workbench ([a-z][^`\n#]*)", page.read_text("utf-8"), re.M):
        command, tokens = workbench, line.split()
        while isinstance(command, click.Group) and tokens and tokens[0].isalpha():
            command = command.get_command(None, tokens.pop(0))
            assert command, line
        option_names = {
            name
            for parameter in command.params
            for name in (*parameter.opts, *parameter.secondary_opts)
        }
        assert set(re.findall(r"--[a-z-]+", line)) <= {*option_names, "--help"}, line


@parametrize_pages
def test_relative_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]
