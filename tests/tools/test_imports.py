"""Every tool that does not need PyTorch can be imported, and names an existing command."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text("utf-8")
    for path in sorted((ROOT / "tools").rglob("*.py"))
    if "node_modules" not in path.parts
}
# Some tools change the environment or patch classes on import, so they get their own process.
IMPORT_SCRIPT = """
import importlib, sys

for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] not in ("torch", "onnx"):
            raise
    else:
        print(name)
"""


def test_tools_import_without_pytorch():
    command = [sys.executable, "-c", IMPORT_SCRIPT, *SOURCES]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    skipped_names = SOURCES.keys() - set(process.stdout.split())
    assert all(name.startswith("tools.training.") for name in skipped_names)


def test_documented_tool_commands_exist():
    texts = [*SOURCES.values(), *(path.read_text("utf-8") for path in ROOT.glob("docs/**/*.md"))]
    names = {name for text in texts for name in re.findall(r"-m (tools(?:\.\w+)+)\b(?!\.…)", text)}
    assert names
    assert not {name for name in names if not {name, f"{name}.__main__"} & SOURCES.keys()}
