"""CTC forced alignment of a known text to a line strip, and letter boundary detection."""

from collections.abc import Sequence

import numpy as np

from workbench.core.htr.charset import BLANK, SPACE, merge_letter_cases
from workbench.core.htr.network import FRAME_WIDTH, Emissions
from workbench.core.utils.arrays import Array

UNALIGNED = -1
"""Frame index assigned to a character that is not on the page."""

# Log probabilities: the floor for any letter; that of a frame of handwriting missing from the text;
# and that of each letter of a word missing from the handwriting.
_MIN_LOG_PROBABILITY, _EXTRA_FRAME_LOG_PROBABILITY, _SKIPPED_LETTER_LOG_PROBABILITY = (
    -9.0,
    -3.0,
    -5.0,
)
# Maximum extent of a letter from the centre of its frame, in strip columns.
_MAX_LETTER_HALF_WIDTH = 20


def force_align(
    labels: Sequence[int], log_probabilities: Array, *, allow_skips: bool = False
) -> Array:
    """Return each label's highest-scoring frame on the best CTC path (Viterbi).

    With `allow_skips`, words may be missing from the text or from the handwriting; labels of the
    latter get `UNALIGNED`. Otherwise all labels get `UNALIGNED` if there are too few frames.
    """
    padded_labels = np.array([SPACE, *labels, SPACE])
    scores = np.maximum(merge_letter_cases(log_probabilities), _MIN_LOG_PROBABILITY)
    scores[:, SPACE] = np.maximum(scores[:, SPACE], scores[:, BLANK] + _MIN_LOG_PROBABILITY / 2)
    # CTC states: the labels, interleaved with blanks.
    states = np.insert(padded_labels, np.arange(1, len(padded_labels)), BLANK)
    space_states = np.flatnonzero(states == SPACE)
    path = _find_viterbi_path(scores, states, space_states if allow_skips else space_states[:0])
    frames = np.full(len(states), UNALIGNED)
    frames_by_score = np.argsort(scores[np.arange(len(path)), states[path]], kind="stable")
    frames[path[frames_by_score]] = frames_by_score
    return frames[2:-2:2]


def _find_viterbi_path(scores: Array, states: Array, space_states: Array) -> Array:
    """Return the state per frame; the path may stay in a space state or skip to the next one."""
    state_count = len(states)
    blank_skip_scores = np.full(state_count, -np.inf, np.float32)
    blank_skip_scores[2:][states[2:] != states[:-2]] = 0
    word_skip_scores = _SKIPPED_LETTER_LOG_PROBABILITY * np.diff(space_states) / 2
    # Rows: transitions from the same state, from one and two states back, and from the previous
    # space.
    transition_scores = np.full((4, state_count), -np.inf, np.float32)
    backpointers = np.empty((len(scores), state_count), np.uint8)
    path_scores = np.full(state_count, -np.inf, np.float32)
    path_scores[:2] = 0
    for frame, frame_scores in enumerate(scores):
        transition_scores[0], transition_scores[1, 1:], transition_scores[2, 2:] = (
            path_scores,
            path_scores[:-1],
            path_scores[:-2] + blank_skip_scores[2:],
        )
        transition_scores[3, space_states[1:]] = path_scores[space_states[:-1]] + word_skip_scores
        backpointers[frame] = transition_scores.argmax(axis=0)
        emission_scores = frame_scores[states]
        emission_scores[space_states] = max(
            frame_scores[SPACE], frame_scores[BLANK], _EXTRA_FRAME_LOG_PROBABILITY
        )
        path_scores = transition_scores.max(axis=0) + emission_scores
    state = state_count - 1 - int(path_scores[:-4:-1].argmax())
    if np.isinf(path_scores[state]):
        return np.zeros(0, int)
    previous_space = dict(zip(space_states[1:].tolist(), space_states.tolist(), strict=False))
    path = np.empty(len(scores), int)
    for frame in reversed(range(len(scores))):
        path[frame], transition = state, int(backpointers[frame, state])
        state = previous_space[state] if transition == 3 else state - transition
    return path


def find_letter_boundaries(frames: Array, emissions: Emissions) -> Array:
    """Return the strip columns before, between and after the characters at `frames`."""
    centre_columns = frames * FRAME_WIDTH + FRAME_WIDTH // 2
    starts = np.concatenate([[max(0, centre_columns[0] - _MAX_LETTER_HALF_WIDTH)], centre_columns])
    ends = np.concatenate([centre_columns, [centre_columns[-1] + _MAX_LETTER_HALF_WIDTH]])
    return np.array([
        start + emissions.boundary_logits[start : end + 1].argmax()
        for start, end in zip(starts, ends, strict=True)
    ])  # fmt: skip
