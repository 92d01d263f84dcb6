from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.shapes import create_page_layout, draw_parallel_strokes
from workbench.core.features.scope import MeasurementScope, ScopeLevel

PAGE = create_page_layout(
    [[draw_parallel_strokes()] * 3, [draw_parallel_strokes()], [draw_parallel_strokes()] * 2]
)


def test_advance_crosses_lines_and_wraps_around():
    assert MeasurementScope(ScopeLevel.WORD, 0, 0, 2).advance_by(PAGE, 1).line_and_word == (1, 0)
    assert MeasurementScope(ScopeLevel.WORD).advance_by(PAGE, -1).line_and_word == (2, 1)
    assert MeasurementScope(ScopeLevel.LINE, 0, 2, 1).advance_by(PAGE, 1).line_and_word == (0, None)


def test_move_to_point_selects_nearest_word():
    box = PAGE.lines[2].words[1].box
    assert MeasurementScope(ScopeLevel.WORD).move_to_point(
        PAGE, (box.right + 20, box.bottom + 20)
    ).line_and_word == (2, 1)


@given(st.integers(0, 9), st.integers(0, 9), st.integers(-9, 9))
def test_clamped_scope_is_valid_and_advance_is_reversible(line, word, step):
    scope = MeasurementScope(ScopeLevel.WORD, 0, line, word).clamp_to_page(PAGE)
    assert scope.word < len(PAGE.lines[scope.line].words)
    assert scope.advance_by(PAGE, step).advance_by(PAGE, -step) == scope
