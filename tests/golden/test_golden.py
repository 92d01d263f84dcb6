"""A stored run records its version, so each version must always give the same output."""

import json

import pytest

from tests.golden.outputs import (
    GOLDEN_PATH,
    VERSION_BUMP_MESSAGE,
    compute_outputs,
    create_golden_case,
    diff_outputs,
)


def test_output_changes_only_with_version(tmp_path):
    expected, actual = (
        json.loads(GOLDEN_PATH.read_text()),
        compute_outputs(create_golden_case(tmp_path)),
    )
    versions = [
        {name: outputs[name]["version"] for name in outputs} for outputs in (expected, actual)
    ]
    assert versions[0] == versions[1], "Renew the record: python -m tests.golden.outputs"
    for method in actual:
        assert not diff_outputs(expected[method], actual[method]), (
            f"{method}: {VERSION_BUMP_MESSAGE}"
        )


@pytest.mark.parametrize(
    ("actual_values", "difference_count"),
    [({"Q1 log10": 2.05}, 0), ({"Q1 log10": 2.2}, 1), ({"Q1 log10": None}, 1), ({}, 1)],
)
def test_changed_or_missing_value_is_a_difference(actual_values, difference_count):
    differences = diff_outputs({"facts": {"Q1 log10": 2.0}}, {"facts": actual_values})
    assert len(differences) == difference_count
