"""Synthetic writers whose embeddings follow the model that the likelihood ratio assumes."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pytest

from workbench.core.embedding.samples import EncodedSample
from workbench.core.embedding.text_amount import (
    CONTOUR_LENGTH_PER_WORD_PX,
    HALF_RELIABILITY_WORD_COUNT,
)
from workbench.core.vocabulary import Kind

EMBEDDING_SIZE = 4000
SAMPLE_IDS = count(1000)


@pytest.fixture(autouse=True)
def _reset_sample_ids(monkeypatch):
    """Reset the IDs, which seed each page's noise, so that test order has no effect."""
    monkeypatch.setitem(globals(), "SAMPLE_IDS", count(1000))


def sample_direction(*seed):
    return np.random.default_rng(list(seed)).normal(size=EMBEDDING_SIZE) / np.sqrt(EMBEDDING_SIZE)


@dataclass(frozen=True)
class SyntheticScript:
    """Generator of samples whose writers share `shared_fraction` of their signal variance."""

    template: object
    script_family_score: float
    same_script_logit: float
    seed: int = 0
    shared_fraction: float = 0.0

    def create_page(self, writer, word_count=50, signal_gain=1.0, name=None, **scalars):
        """Create a sample; `signal_gain` scales the writer's signal relative to the text noise."""
        sample_id = next(SAMPLE_IDS)
        writer_direction = 0.9 * sample_direction(1, self.seed, writer)
        writer_direction += np.sqrt(1 - 0.9**2) * sample_direction(sample_id)
        signal = np.sqrt(self.shared_fraction) * sample_direction(2, self.seed)
        signal += np.sqrt(1 - self.shared_fraction) * writer_direction
        signal *= np.sqrt(signal_gain * word_count / HALF_RELIABILITY_WORD_COUNT / 2)
        half_a, half_b = (signal + sample_direction(3, sample_id, half) for half in (0, 1))
        vector = (half_a + half_b)[None]
        scalars = {
            **self.template.scalars,
            "amount": word_count * CONTOUR_LENGTH_PER_WORD_PX,
            "distinct_amount": word_count * CONTOUR_LENGTH_PER_WORD_PX,
            "familiarity": self.script_family_score,
            "ordinariness": self.same_script_logit,
            "repeatability": half_a @ half_b / np.sqrt((half_a @ half_a) * (half_b @ half_b)),
            **scalars,
        }
        quantized_embedding = np.round(127 * vector / np.abs(vector).max()).astype(np.int8)
        features = replace(self.template, vectors=quantized_embedding, scalars=scalars)
        return EncodedSample(sample_id, str(sample_id), features, name, Kind.RUNNING)

    def create_known_pages(self, *writers, **page_options):
        return [self.create_page(writer, name=f"W{writer}", **page_options) for writer in writers]

    def create_unlabeled_pages(self, writer_count):
        return [self.create_page(100 + index) for index in range(writer_count)]


@pytest.fixture(scope="session")
def latin_script(create_demo_sample):
    """The script classifier's scores are the medians of the CSAFE pages."""
    return SyntheticScript(create_demo_sample("writer-a-1").features, 0.9998, 3.0)


@pytest.fixture(scope="session")
def undetected_script(latin_script):
    """Another script that the classifier mistakes for the calibrated one."""
    return replace(latin_script, seed=1, shared_fraction=0.35)


@pytest.fixture(scope="session")
def related_script(undetected_script):
    """Another script that the classifier scores like Greek."""
    return replace(undetected_script, seed=3, script_family_score=0.997, same_script_logit=0.0)


@pytest.fixture(scope="session")
def unrelated_script(related_script):
    """Another script that the classifier scores like Arabic."""
    return replace(
        related_script, seed=2, shared_fraction=0.45, script_family_score=0.2, same_script_logit=-2
    )
