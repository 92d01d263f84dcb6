from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.case.cache.feature_cache import create_default_method, encode_samples
from workbench.core.errors import WorkbenchError
from workbench.core.identification import clustering
from workbench.core.vocabulary import Kind


@given(st.lists(st.integers(0, 4), min_size=2, max_size=30), st.integers(0, 99))
def test_any_number_of_separated_writers_is_recovered(writers, seed):
    writers = np.array(writers)
    noise = np.random.default_rng(seed).uniform(-0.4, 0.4, (len(writers),) * 2)
    similarities = np.where(writers[:, None] == writers, 3, -1) + noise + noise.T
    expected_clusters = [np.flatnonzero(writers == writer).tolist() for writer in set(writers)]
    assert sorted(clustering.cluster_average_linkage(similarities, 1)) == sorted(expected_clusters)


def test_one_similar_pair_does_not_merge_two_clusters():
    similarities = np.kron(np.eye(2), np.full((3, 3), 5.0)) - 1
    similarities[2, 3] = similarities[3, 2] = 3
    assert clustering.cluster_average_linkage(similarities, 1) == [[0, 1, 2], [3, 4, 5]]


def test_two_samples_are_merged_unless_one_is_a_signature(small_case):
    snapshot = small_case.get_snapshot()
    method = create_default_method(small_case, snapshot)
    sample_a, sample_b = encode_samples(small_case, snapshot, snapshot.writers["Writer B"], method)
    assert len(clustering.cluster_samples(method, [sample_a, sample_b])) == 1
    assert np.isfinite(clustering.compute_similarity_map(method, [sample_a, sample_b])).all()
    assert (
        len(clustering.cluster_samples(method, [sample_a, replace(sample_b, kind=Kind.SIGNATURE)]))
        == 2
    )


def test_excessive_sample_count_is_rejected_before_clustering():
    with pytest.raises(WorkbenchError, match="The limit is 3,000"):
        clustering.cluster_samples(None, [None] * 3001)
