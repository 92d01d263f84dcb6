import hashlib
import io

import cv2
import numpy as np
import pytest

from tests.helpers.demo_scans import load_demo_image
from tests.helpers.releases import RELEASED_DIRECTORY, RELEASES
from workbench.core.case.case import Case
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.embedding.augmentation import Augmentation
from workbench.core.embedding.sample_statistics import encode_lines, stack_embeddings
from workbench.core.embedding.samples import EncodedSample
from workbench.core.embedding.stroke_normalization import extract_strokes
from workbench.core.errors import WorkbenchError
from workbench.core.features.contours import trace_contours
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.registry import create_method
from workbench.core.io.scan import Scan
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.utils.resources import get_resource_path
from workbench.core.vocabulary import Kind


@pytest.fixture
def load_line_masks(load_demo_layout):
    return lambda page: [line.ink for line in load_demo_layout(page).lines[:3]]


def compute_cosines(method, query_masks, *reference_masks):
    embeddings = stack_embeddings(
        [
            encode_lines(method.model.encoder, line_masks)
            for line_masks in (query_masks, *reference_masks)
        ]
    )
    return embeddings[1:] @ embeddings[0]


def test_resampled_circle_has_evenly_spaced_points():
    disc = cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 80, 1, -1).view(bool)
    points = trace_contours(disc).resample(0.5, 2.0).points
    assert np.abs(points - (50 + 50j)) == pytest.approx(40, abs=0.5)
    assert np.abs(np.diff(points)) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("scale", [0.45, 0.65, 1.5, 2.2])
def test_embedding_and_contour_length_are_scale_invariant(method, load_line_masks, scale):
    line_masks = load_line_masks("writer-a-1")
    resized = list(map(Augmentation(scale).apply, line_masks))
    resized_cosine, same_writer_cosine = compute_cosines(
        method, line_masks, resized, load_line_masks("writer-a-2")
    )
    assert resized_cosine > 0.9 * same_writer_cosine > 0.5
    original_length, resized_length = (
        sum(line.contour_length for line in extract_strokes(masks))
        for masks in (line_masks, resized)
    )
    assert resized_length == pytest.approx(original_length, rel=0.15)


@pytest.mark.parametrize(
    ("scale", "dpi_tag"), [(0.45, None), (0.65, (300, 300)), (2.2, (300, 300))]
)
def test_rescaled_note_ranks_true_writer_first(method, create_demo_sample, scale, dpi_tag):
    known = [create_demo_sample(f"writer-{writer}-1", writer) for writer in "abcdef"]
    note = np.array(load_demo_image("writer-c-2").crop((0, 0, 1200, 520)))
    note = cv2.resize(note, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    questioned = create_demo_sample(
        analyse_page(Scan(note, dpi_tag)).page_layout, kind=Kind.RUNNING
    )
    top_candidate, second_candidate = method.rank_writers(IdentificationInput(known, [questioned]))[
        0
    ].candidates[:2]
    assert top_candidate.writer == "c" and top_candidate.score > 2 * second_candidate.score
    assert top_candidate.ratio.log10 is None or top_candidate.ratio.log10 > 1


@pytest.mark.parametrize(
    "augmentation",
    [Augmentation(dilation=2), Augmentation(is_faxed=True), Augmentation(has_rough_edges=True)],
)
def test_shared_augmentation_barely_increases_impostor_similarity(
    method, load_line_masks, augmentation
):
    masks_a, masks_b = load_line_masks("writer-a-1"), load_line_masks("writer-c-1")
    augmented_masks = [
        list(map(augmentation.apply, line_masks)) for line_masks in (masks_a, masks_b)
    ]
    assert (
        compute_cosines(method, *augmented_masks)[0]
        < compute_cosines(method, masks_a, masks_b)[0] + 0.1
    )
    assert compute_cosines(method, masks_a, augmented_masks[0])[0] > 0.3


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (3, 3), (300, 300)])
def test_degenerate_masks_give_finite_features(method, shape):
    features = encode_lines(method.model.encoder, [np.ones(shape, bool)])
    assert np.isfinite(list(features.scalars.values())).all()


def test_scale_factor_is_bounded_for_scattered_specks():
    specks = np.zeros((2000, 2000), bool)
    specks[::400, ::400] = True
    assert extract_strokes([specks])[0].scale < 2


def test_model_hash_matches_file_and_array_keys_are_stable(method):
    data = get_resource_path("model.npz").read_bytes()
    assert EmbeddingModel.from_bytes(data).sha256 == hashlib.sha256(data).hexdigest()
    names = "mean whitening metric directions projections shared first second last format name"
    assert np.load(io.BytesIO(data)).files[:11] == names.split()


@pytest.mark.parametrize("name", ["metric", "directions", "projections", "shared", "second"])
def test_model_with_mismatched_array_shape_is_rejected(name):
    arrays, file = dict(np.load(get_resource_path("model.npz"))), io.BytesIO()
    np.savez(file, **{**arrays, name: arrays[name][..., 1:]})
    with pytest.raises(WorkbenchError, match="not a model"):
        EmbeddingModel.from_bytes(file.getvalue())


def test_legacy_model_round_trips_and_ranks(load_demo_layout):
    case = Case.open(RELEASED_DIRECTORY / "0.1.0.case", read_only=True)
    data = case.read_file(RELEASES["0.1.0"].expected["model"])
    legacy_method = create_method("default", EmbeddingModel.from_bytes(data))
    assert legacy_method.model.format_version == 3 and legacy_method.model.to_bytes() == data
    *known, questioned = (
        EncodedSample(
            index,
            page,
            legacy_method.extract_features([load_demo_layout(f"writer-{page}")]),
            page[0],
        )
        for index, page in enumerate(["a-1", "b-1", "c-1", "b-2"])
    )
    assert (
        legacy_method.rank_writers(IdentificationInput(known, [questioned]))[0].candidates[0].writer
        == "b"
    )
