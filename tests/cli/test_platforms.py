import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers.demo_scans import import_files, write_demo_crop
from workbench import __main__ as program
from workbench.core.case.case import Case
from workbench.core.utils import parallel


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("scan[1].png", ["scan[1].png"]),
        ("scan[2].png", ["scan[2].png"]),
        ("scan[1]*", ["scan[1].png"]),
        ("scan?.png", ["scan1.png", "scan2.png"]),
        ("Who?", ["Who?"]),
        ("$PATH", ["$PATH"]),
    ],
)
def test_only_asterisk_and_question_mark_are_wildcards(tmp_path, monkeypatch, argument, expected):
    monkeypatch.chdir(tmp_path)
    for name in ("scan[1].png", "scan1.png", "scan2.png"):
        (tmp_path / name).touch()
    assert list(program.expand_arguments([argument])) == expected


def test_click_argument_expansion_is_disabled(monkeypatch):
    calls = []
    monkeypatch.setattr(program, "workbench", lambda *_, **options: calls.append(options))
    monkeypatch.setattr(program, "_configure_output_encoding", lambda: None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    program.main()
    assert calls[0]["windows_expand_args"] is False


def test_piped_output_is_utf8_regardless_of_code_page(tmp_path):
    case = Case.create(tmp_path / "a.case")
    import_files(case, write_demo_crop(tmp_path / "a.png"), writer="Łukasz")
    command = [sys.executable, "-m", "workbench", "list", case.path]
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert "Łukasz" in subprocess.check_output(command, env=env).decode()


def test_worker_count_is_capped_at_windows_limit(monkeypatch):
    pool_sizes = []
    monkeypatch.setattr(parallel, "get_cpu_count", lambda: 128)
    monkeypatch.setattr(
        parallel,
        "ProcessPoolExecutor",
        lambda size, *_: pool_sizes.append(size) or ThreadPoolExecutor(2),
    )
    assert list(parallel.parallel_map(abs, range(200), 200, parallel.ignore_progress)) == list(
        range(200)
    )
    assert pool_sizes == [61]


# Each worker also imports this script, as "__mp_main__", and is still importing it when SIGINT
# arrives.
SLOW_STARTUP_SCRIPT = """
import sys, time
from workbench.core.utils import parallel

if __name__ == "__main__":
    parallel.get_cpu_count = lambda: 2
    try:
        list(parallel.parallel_map(time.sleep, [0.1] * 99, 99, parallel.ignore_progress))
    except KeyboardInterrupt:
        sys.exit("Aborted!")
else:
    print("loading", flush=True)
    time.sleep(0.5)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a process group to press Ctrl+C in")
def test_sigint_during_worker_startup_prints_no_traceback(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_STARTUP_SCRIPT)
    with subprocess.Popen(
        [sys.executable, tmp_path / "slow.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline().startswith(b"loading")
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b"Aborted!\n"
