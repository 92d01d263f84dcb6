import numpy as np
import pytest

from workbench.core.embedding.augmentation import Augmentation
from workbench.core.embedding.sample_statistics import SampleStatistics, encode_lines
from workbench.core.segmentation.layout import join_words


def encode_statistics(method, line_masks):
    return SampleStatistics.from_features([encode_lines(method.model.encoder, line_masks)])[0]


@pytest.mark.parametrize("writer", "abc")
def test_prose_is_not_repeated(method, load_demo_layout, writer):
    lines = load_demo_layout(f"writer-{writer}-1").lines
    statistics = encode_statistics(method, [line.ink for line in lines])
    assert statistics.distinct_word_count == statistics.word_count


def test_repeated_phrase_counts_once(method, load_demo_layout):
    phrase = join_words(load_demo_layout("writer-a-1").lines[1].words[:4]).ink
    copies = [Augmentation(shear=shear).apply(phrase) for shear in np.linspace(-0.1, 0.1, 5)]
    statistics = encode_statistics(method, copies)
    assert statistics.distinct_word_count == pytest.approx(statistics.word_count / 5, rel=0.3)
