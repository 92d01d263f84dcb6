"""The word-level features of Saranya and Vijaya, as that paper defines them."""

import cv2
import numpy as np

from workbench.core.features import edges, texture
from workbench.core.features.loops import find_loops
from workbench.core.features.skeleton import compute_skeleton
from workbench.core.features.slant_baseline import estimate_slant
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import Box

# Minimum run length of each bin. Bins widen because one word has few long runs.
_RUN_BIN_STARTS_PX = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 19, 24, 30, 38, 48, 60, 78])
_AUTOCORRELATION_SHIFTS_PX = np.array(
    [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 26, 30, 35, 40, 46, 53, 60]
)
# The paper gives no hinge leg length. This second length captures curves, whereas the short one
# captures corners. It raises word accuracy by 1 to 2% on IAM's fit writers.
_LONG_LEG_LENGTH_PX = 12
# Polynomial degree of each Hu invariant. Taking that root brings them to a common scale.
_MOMENT_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])


def compute_word_features(ink: Mask) -> dict[str, Array]:
    """Return each feature by name as a 1-D array; lengths in pixels, angles in degrees."""
    filtered = edges.apply_median_filter(ink)
    if not filtered.any():
        # The median filter can erase hairlines and specks entirely, and every word needs features.
        filtered = ink
    box = Box(*cv2.boundingRect(edges.mask_to_uint8(filtered)))
    word = filtered[box.slices]
    features = (
        _compute_distribution_features(word)
        | _compute_size_features(word)
        | _compute_skeleton_features(word)
        | _compute_loop_features(word)
    )
    return {name: np.atleast_1d(np.asarray(value, float)) for name, value in features.items()}


def _compute_distribution_features(word: Mask) -> dict[str, object]:
    edge_image = edges.detect_sobel_edges(word)
    upper_triangle = np.triu_indices(edges.HINGE_DIRECTION_COUNT, 1)
    overlaps = texture.count_row_overlaps(word)
    moments = texture.compute_hu_moments(word)
    return {
        **{
            f"edge direction, {bin_count} bins": edges.normalize_histogram(
                edges.count_edge_directions(edge_image, bin_count)
            )
            for bin_count in edges.DIRECTION_BIN_COUNTS
        },
        "edge hinge": edges.normalize_histogram(
            edges.compute_edge_hinges(word).counts[upper_triangle]
        ),
        "edge hinge, long legs": edges.normalize_histogram(
            edges.compute_edge_hinges(word, _LONG_LEG_LENGTH_PX).counts[upper_triangle]
        ),
        **{
            f"runs of {name.replace('_', ' ')}": texture.rebin_run_histogram(
                counts, _RUN_BIN_STARTS_PX
            )
            for name, counts in vars(texture.compute_run_lengths(word)).items()
        },
        "autocorrelation": overlaps[_AUTOCORRELATION_SHIFTS_PX] / overlaps[0],
        "entropy": texture.compute_entropy(word),
        "moment invariants": np.sign(moments) * np.abs(moments) ** (1 / _MOMENT_DEGREES),
    }


def _compute_size_features(word: Mask) -> dict[str, object]:
    height, length = word.shape
    peak_row = int(word.sum(axis=1).argmax())
    return {
        "length": length,
        "height": height,
        "area": length * height,
        "height above the baseline": peak_row,
        "height below the baseline": height - 1 - peak_row,
        # The paper's "first and last non-zero value" of the vertical histogram.
        "ascender line": word[:, 0].sum(),
        "descender line": word[:, -1].sum(),
        "aspect ratio": length / height,
        "slope": np.degrees(np.arctan2(height, length)),
        "slant": estimate_slant(word),
    }


def _compute_skeleton_features(word: Mask) -> dict[str, object]:
    skeleton = compute_skeleton(word)
    junctions = skeleton.junctions[np.argsort(skeleton.junctions[:, 0], kind="stable")]
    dx, dy = np.diff(junctions, axis=0).T
    return {
        "end points": len(skeleton.end_points),
        "junctions": len(junctions),
        "junction position": _compute_mean_position(junctions, word),
        "junction angle": _compute_mean_or_zero(np.degrees(np.arctan2(np.abs(dy), dx))),
        "junction distance": _compute_mean_or_zero(np.hypot(dx, dy)),
    }


def _compute_loop_features(word: Mask) -> dict[str, object]:
    loops = find_loops(word)
    # Axes at 1 and 179 degrees are nearly parallel, so angles are doubled and averaged as unit
    # vectors.
    doubled_angles = np.radians([2 * loop.angle for loop in loops])
    return {
        "loops": len(loops),
        "loop length": _compute_mean_or_zero([loop.perimeter for loop in loops]),
        "loop angle": (
            _compute_mean_or_zero(np.cos(doubled_angles)),
            _compute_mean_or_zero(np.sin(doubled_angles)),
        ),
        "loop position": _compute_mean_position(np.array([loop.center for loop in loops]), word),
        "loop area": _compute_mean_or_zero([loop.area for loop in loops]),
        "loop radius": _compute_mean_or_zero([loop.mean_radius for loop in loops]),
    }


def _compute_mean_or_zero(values: Array | list[float]) -> float:
    return float(np.mean(values)) if len(values) else 0.0


def _compute_mean_position(points: Array, word: Mask) -> Array:
    """Return the centroid of `points` as fractions of the word's size; 0.5 if empty."""
    return points.mean(axis=0) / word.shape[::-1] if len(points) else np.full(2, 0.5)
