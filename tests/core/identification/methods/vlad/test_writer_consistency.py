import numpy as np

from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.identification.methods.vlad import writer_consistency
from workbench.core.identification.methods.vlad.method import DefaultMethod


def test_nearest_writer_is_independent_of_batch_size(monkeypatch):
    rng = np.random.default_rng(0)
    # Entries n and n + 5 are the same writer.
    vectors = np.tile(rng.normal(size=(5, 1, 64)), (2, 1, 1)) + rng.normal(0, 0.2, (10, 1, 64))
    writers = [
        [EncodedSample(index, str(index), SampleFeatures(vector))]
        for index, vector in enumerate(vectors)
    ]
    monkeypatch.setattr(writer_consistency, "_SAMPLE_BATCH_SIZE", 3)
    monkeypatch.setattr(writer_consistency, "_WRITER_BATCH_SIZE", 2)
    nearest_indices = writer_consistency.find_nearest_writers(
        DefaultMethod.from_model(None), writers, [0, 3, 4, 7, 9]
    )
    assert list(nearest_indices) == [5, 8, 9, 2, 4]
