import pytest

from workbench.core.case import runs
from workbench.core.errors import WorkbenchError
from workbench.core.identification.methods.baselines import one_vs_rest


@pytest.mark.parametrize(("method", "unit"), [("word-svm", "words"), ("structural", "lines")])
def test_oversized_case_is_rejected_before_any_progress(small_case, monkeypatch, method, unit):
    monkeypatch.setattr(one_vs_rest, "MAX_UNIT_COUNT", 10)
    progress_calls = []
    with pytest.raises(WorkbenchError, match=f"at most 10 {unit}.*Use the default method"):
        runs.identify(
            small_case, method, progress=lambda *arguments: progress_calls.append(arguments)
        )
    assert not progress_calls
