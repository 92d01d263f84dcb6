import pytest

from workbench.core.likelihood_ratio.crops import EncodedSpecimen
from workbench.core.likelihood_ratio.training import fit_calibration
from workbench.core.likelihood_ratio.training_pairs import create_training_pairs
from workbench.core.vocabulary import Kind


def create_group(script, writers, prompts=("", "")):
    return [
        EncodedSpecimen(
            str(writer),
            f"{writer} {index}",
            Kind.RUNNING,
            prompt,
            [script.create_page(writer, word_count).features for word_count in (60, 4, 10)],
        )
        for writer in writers
        for index, prompt in enumerate(prompts)
    ]


def test_fit_recovers_the_generating_means(undetected_script):
    mixture = fit_calibration([create_group(undetected_script, range(30))], "test").mixture
    assert mixture.different_mean == pytest.approx(0.35, abs=0.04)
    assert mixture.same_mean == pytest.approx(0.35 + 0.65 * 0.81, abs=0.04)


def test_few_writers_give_narrow_bounds(latin_script):
    calibration = fit_calibration([create_group(latin_script, range(10))], "test")
    assert 10**calibration.min_log10_lr == pytest.approx(1 / 11, rel=0.01)
    assert 20 < 10 ** calibration.max_log10_lrs[-1] <= 10 * 9 / 2
    assert calibration.max_log10_lrs[1] < 1


def test_pairs_never_cross_groups_or_share_a_document(latin_script):
    groups = [create_group(latin_script, writers) for writers in ((1, 2), (3, 4))]
    pairs = create_training_pairs(groups)
    assert pairs.is_same_writer.sum() == 4 * 3**2
    assert (~pairs.is_same_writer).sum() == 2 * 4 * 3**2


def test_one_prompt_pairs_only_aligned_crops(latin_script):
    pairs = create_training_pairs([create_group(latin_script, (1, 2), prompts=("A",))])
    assert pairs.is_same_text.tolist() == [True] * 2**2
