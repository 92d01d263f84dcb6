"""Run the command line in this process. A crash or an unexpected exit code fails the test."""

import json

from click.testing import CliRunner

from workbench.cli import workbench


def run_cli(*arguments, expected_exit_code=0):
    """Run `workbench` with `arguments`, and return click's `Result`."""
    result = CliRunner().invoke(workbench, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == expected_exit_code, result.output
    return result


def run_cli_json(*arguments, expected_exit_code=0):
    """Run `workbench` with `arguments` and `--json`, and return the decoded output."""
    return json.loads(run_cli(*arguments, "--json", expected_exit_code=expected_exit_code).stdout)
