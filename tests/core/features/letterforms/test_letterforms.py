import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.features.letterforms import clustering, descriptors
from workbench.core.features.letterforms.letter_pixels import LetterPixels
from workbench.core.htr.results import RecognizedLetter
from workbench.core.segmentation.layout import Word
from workbench.core.utils.geometry import Box


def draw_word(strokes, size=(100, 120)):
    image = np.zeros(size, np.uint8)
    cv2.polylines(image, [np.array(stroke, np.int32) for stroke in strokes], False, 1, 3)
    return Word(Box(0, 0, *size[::-1]), image.view(bool))


def segment_letters(word, text, cuts, shear=0.0):
    letters = [
        RecognizedLetter(character, word.box, *cuts[index : index + 2], shear, 1)
        for index, character in enumerate(text)
    ]
    return LetterPixels.from_word(word, letters)


def compute_descriptor(strokes, scale=1):
    word = draw_word([np.array(stroke) * scale for stroke in strokes], (100 * scale, 120 * scale))
    return descriptors.compute_letter_descriptors(
        [(word.ink, segment_letters(word, "l", (0, 999)))]
    )[0]


def sample_cluster(axis, count, seed=0):
    """Return `count` unit vectors with about the spread of one form."""
    mean = (
        np.full(descriptors.DESCRIPTOR_SIZE, 0.05) + 0.8 * np.eye(descriptors.DESCRIPTOR_SIZE)[axis]
    )
    vectors = mean + np.random.default_rng(seed).normal(
        0, 0.02, (count, descriptors.DESCRIPTOR_SIZE)
    )
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def run_clustering(vectors, confirmed_indices=(), other_letter_means=(), ink_areas=1):
    sizes = np.ones((len(vectors), 3))
    sizes[:, 0] = ink_areas
    return clustering.cluster_forms(
        vectors, sizes, np.isin(range(len(vectors)), confirmed_indices), other_letter_means
    )


def summarize_clusters(*arguments, **options):
    clusters = run_clustering(*arguments, **options)
    return [len(form) for form in clusters.forms], sorted(clusters.outliers)


def test_descender_under_previous_letter_is_assigned_to_its_own_letter():
    n_stroke = [(10, 50), (10, 20), (40, 20), (40, 50)]
    g_stroke = [(100, 50), (70, 50), (70, 20), (100, 20), (100, 95), (30, 95)]
    n_box, g_box = segment_letters(draw_word([n_stroke, g_stroke]), "ng", (0, 55, 120)).boxes
    assert n_box.bottom < 55
    assert g_box.x < 30 and g_box.bottom > 95


def test_dot_is_assigned_to_i_but_not_to_n():
    word = draw_word([[(20, 40), (20, 80)], [(20, 10), (21, 10)]])
    assert segment_letters(word, "i", (0, 120)).boxes[0].y < 10
    assert segment_letters(word, "n", (0, 120)).boxes[0].y > 35


def test_unrecognized_punctuation_is_unassigned():
    t_strokes = [(60, 10), (60, 90)], [(45, 35), (75, 35)]
    word = draw_word([[(5, 60), (20, 60)], *t_strokes, [(105, 88), (106, 88)]])
    (box,) = segment_letters(word, "t", (0, 120)).boxes
    assert 38 < box.x < 46 and 74 < box.right < 82


@given(st.lists(st.floats(-50, 200), min_size=4, max_size=4), st.floats(-1, 1))
def test_each_pixel_is_assigned_to_at_most_one_letter(cuts, shear):
    word = draw_word([[(5, 90), (30, 10), (50, 90), (80, 10), (115, 90)]])
    letter_pixels = segment_letters(word, "ill", cuts, shear)
    assert (
        len(set(zip(letter_pixels.x, letter_pixels.y, strict=True)))
        == len(letter_pixels.x)
        == letter_pixels.starts[-1]
    )
    assert word.ink[letter_pixels.y, letter_pixels.x].all()
    assert np.isfinite(descriptors.compute_letter_descriptors([(word.ink, letter_pixels)])).all()


def test_descriptor_is_scale_invariant_and_shape_sensitive():
    plain_strokes = [[(60, 10), (60, 90), (75, 85)]]
    looped_strokes = [[(35, 90), (75, 40), (60, 10), (45, 40), (60, 90), (75, 85)]]
    assert (
        np.linalg.norm(compute_descriptor(looped_strokes) - compute_descriptor(looped_strokes, 2))
        < 0.25
    )
    assert (
        np.linalg.norm(compute_descriptor(looped_strokes) - compute_descriptor(plain_strokes)) > 0.5
    )


def test_each_cluster_becomes_one_form():
    assert summarize_clusters(sample_cluster(0, 40)) == ([40], [])
    assert summarize_clusters(np.vstack([sample_cluster(0, 30), sample_cluster(1, 4)])) == (
        [30, 4],
        [],
    )
    assert clustering.is_rare(4, 34) and not clustering.is_rare(1, 2)


def test_outlier_becomes_form_only_when_confirmed():
    vectors = np.vstack([sample_cluster(0, 20), sample_cluster(1, 1)])
    assert summarize_clusters(vectors) == ([20], [20])
    assert summarize_clusters(vectors, confirmed_indices=[20]) == ([20, 1], [])


def test_cluster_near_another_letter_is_not_a_form():
    vectors = np.vstack([sample_cluster(0, 20), sample_cluster(1, 3)])
    assert summarize_clusters(
        vectors, other_letter_means=[sample_cluster(1, 9, seed=1).mean(axis=0)]
    ) == (
        [20],
        [20, 21, 22],
    )


def test_rare_cluster_with_excess_ink_is_not_a_form():
    vectors = np.vstack([sample_cluster(0, 20), sample_cluster(1, 3)])
    assert summarize_clusters(vectors) == ([20, 3], [])
    assert summarize_clusters(vectors, ink_areas=[1] * 20 + [1.5] * 3) == ([20], [20, 21, 22])


def test_size_outliers_are_missegmented_unless_confirmed():
    ink_areas = [0.2, 2] + [1] * 10
    assert sorted(run_clustering(sample_cluster(0, 12), ink_areas=ink_areas).missegmented) == [0, 1]
    assert sorted(
        run_clustering(
            sample_cluster(0, 12), confirmed_indices=[1], ink_areas=ink_areas
        ).missegmented
    ) == [0]
    assert (
        not run_clustering(sample_cluster(0, 1), ink_areas=0.2).forms
        and run_clustering(sample_cluster(0, 1), ink_areas=2).forms
    )


@given(st.lists(st.integers(1, 9), min_size=1, max_size=9))
def test_clusters_partition_the_occurrences(counts):
    vectors = np.vstack([sample_cluster(index, count, index) for index, count in enumerate(counts)])
    clusters = run_clustering(
        vectors, ink_areas=np.random.default_rng(0).lognormal(0, 0.4, len(vectors))
    )
    all_indices = np.concatenate([*clusters.forms, clusters.outliers, clusters.missegmented])
    assert sorted(all_indices) == list(range(len(vectors)))
    assert len(clusters.forms) <= 4 and all(map(len, clusters.forms))


def test_letter_distance_is_relative_to_known_variance():
    low_variance_known, high_variance_known = (
        sample_cluster(0, 20),
        np.vstack([sample_cluster(axis, 4, axis) for axis in (0, 2, 3, 4, 5)]),
    )
    assert (
        abs(clustering.compute_letter_distance(sample_cluster(0, 8, seed=1), low_variance_known))
        < 0.2
    )
    questioned = sample_cluster(1, 8, seed=1)
    assert (
        clustering.compute_letter_distance(questioned, low_variance_known)
        > 3 * clustering.compute_letter_distance(questioned, high_variance_known)
        > 0
    )
