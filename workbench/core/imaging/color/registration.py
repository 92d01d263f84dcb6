"""Registration of another picture of a page, such as an infrared one, on its scan."""

import cv2
import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, PageTransform, Polygon

MIN_POINT_PAIRS = 2
# Longer side to which both images are reduced for feature matching.
_MATCHING_SIZE_PX = 1800
_MAX_KEYPOINTS = 6000
# Lowe's ratio test, and RANSAC's tolerance in pixels of the reduced scan.
_MAX_DISTANCE_RATIO, _MAX_REPROJECTION_ERROR_PX = 0.8, 3.0
_MIN_INLIERS = 15
# Range of plausible scan pixels per picture pixel.
_SCALE_RANGE = (1 / 200, 50)


def compute_scale(transform: PageTransform) -> float:
    """Return the source pixels per working pixel at the centre of the page, to three decimals."""
    centre = np.array([transform.width, transform.height]) / 2
    jacobian = transform.to_original(centre + np.eye(2)) - transform.to_original(centre)
    return round(float(np.sqrt(abs(np.linalg.det(jacobian)))), 3)


def compute_index_homography(matrix: Array, source_box: Box, target_box: Box) -> Array:
    """Convert `matrix`, a homography between two images, to pixel indices of a crop of each."""
    from_source, to_target = np.eye(3), np.eye(3)
    from_source[:2, 2] = np.add(source_box[:2], 0.5)
    to_target[:2, 2] = -np.add(target_box[:2], 0.5)
    return to_target @ matrix @ from_source


def register_by_points(picture_points: Polygon, scan_points: Polygon) -> Array:
    """Return the least-squares similarity transform, 3 x 3, from the picture to the scan."""
    if len(picture_points) < MIN_POINT_PAIRS:
        raise WorkbenchError(f"Mark at least {MIN_POINT_PAIRS} points on both pictures.")
    source, target = (np.array(points) @ (1, 1j) for points in (picture_points, scan_points))
    design = np.column_stack([source, np.ones_like(source)])
    (factor, shift), _, rank, _ = np.linalg.lstsq(design, target)
    if rank < 2 or not _SCALE_RANGE[0] < abs(factor) < _SCALE_RANGE[1]:
        raise WorkbenchError("Those points are too close together. Mark points that lie far apart.")
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]]
    )


def register_by_features(picture: Pixels, scan: Pixels) -> Array | None:
    """Return the affine transform, 3 x 3, from `picture` to `scan`, or None if none is reliable.

    It matches SIFT keypoints. The picture is also tried inverted, as luminescent ink is light.
    """
    scan_points, scan_descriptors, scan_step = _detect_keypoints(scan)
    for pixels in (picture, cv2.bitwise_not(picture)):
        points, descriptors, _ = _detect_keypoints(pixels)
        if min(len(points), len(scan_points)) < _MIN_INLIERS:
            continue
        # One match per scan keypoint, so that a repeated pattern cannot collapse onto one point.
        matches = {
            nearest.trainIdx: nearest.queryIdx
            for nearest, second in cv2.BFMatcher().knnMatch(descriptors, scan_descriptors, k=2)
            if nearest.distance < _MAX_DISTANCE_RATIO * second.distance
        }
        if len(matches) < _MIN_INLIERS:
            continue
        matrix, is_inlier = cv2.estimateAffine2D(
            points[list(matches.values())],
            scan_points[list(matches)],
            ransacReprojThreshold=_MAX_REPROJECTION_ERROR_PX * scan_step,
        )
        if matrix is None or is_inlier.sum() < _MIN_INLIERS:
            continue
        if _SCALE_RANGE[0] ** 2 < np.linalg.det(matrix[:, :2]) < _SCALE_RANGE[1] ** 2:
            return np.vstack([matrix, (0, 0, 1)])
    return None


def _detect_keypoints(pixels: Pixels) -> tuple[Array, Array, float]:
    """Return the keypoints' coordinates in `pixels`, their descriptors, and the sampling step."""
    step = max(1.0, max(pixels.shape[:2]) / _MATCHING_SIZE_PX)
    size = [max(1, round(side / step)) for side in pixels.shape[1::-1]]
    gray = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    gray = cv2.normalize(
        gray if gray.ndim == 2 else cv2.cvtColor(gray, cv2.COLOR_RGB2GRAY),
        None,
        0,
        255,
        cv2.NORM_MINMAX,
    )
    sift = cv2.SIFT.create(_MAX_KEYPOINTS, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute(gray, None)
    points = np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2)
    return (points + 0.5) * np.divide(pixels.shape[1::-1], size), descriptors, step
