import pytest

from workbench.core.utils.text import format_list


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("K1 K2 K3 K4", "K1, K2, K3 and K4"),
        ("Q1 K2 K3 K4 K5 K6 K8", "Q1, K2 to K6 and K8"),
        ("K8 K9 K10 K11 K12 K01", "K8 to K12 and K01"),
        ("K5 K4 K3 K2 K1", "K5, K4, K3, K2 and K1"),
        ("a b c d e f K1 K2 K3 K4 K5", "a, b, c, d, e and 6 more"),
    ],
)
def test_format_list_abbreviates_consecutive_labels(names, expected):
    assert format_list(names.split(), 5) == expected
