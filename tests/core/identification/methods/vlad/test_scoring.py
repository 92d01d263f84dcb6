from dataclasses import replace

import numpy as np

from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.base import IdentificationInput


def test_writer_in_another_script_outranks_others_in_the_same_script(method, create_demo_sample):
    """Each of 40 writers has two pages in each of two scripts; every page is its own candidate."""
    rng, template = np.random.default_rng(0), create_demo_sample("writer-a-1").features
    scripts, writers, habits, noise = (rng.normal(size=(count, 3000)) for count in (2, 40, 80, 160))
    scalars = {**template.scalars, "repeatability": 0.45}
    samples = []
    for index in range(160):
        vector = 0.5 * (scripts[index // 2 % 2] + habits[index // 2]) + 0.45 * writers[index // 4]
        vector = (20 * (vector + 0.6 * noise[index])).astype(np.int8)
        features = replace(template, vectors=vector[None], scalars=scalars)
        samples.append(EncodedSample(index, str(index), features, f"{index:03}"))
    (ranking,) = method.rank_writers(IdentificationInput(samples[1:], samples[:1]))
    best, *other_script, impostor = ranking.candidates[:4]
    assert best.writer == "001" and {c.writer for c in other_script} == {"002", "003"}
    assert other_script[1].score > 3 * impostor.score
