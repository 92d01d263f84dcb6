import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.demo_scans import load_demo_image
from tools.benchmarks import conditions
from workbench.cli import workbench
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.identification.base import IdentificationInput
from workbench.core.io.scan import Scan
from workbench.core.likelihood_ratio import eligibility
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.quality import local_similarity, multiple_writers
from workbench.core.segmentation.layout import Line, Word, join_words
from workbench.core.vocabulary import Kind

FAILING_SCALARS = [
    *({"damage": 0.9}, {"doubtful": 0.9}, {"running": 0}),
    *({"difference": 9}, {"variation": 0.1}, {"mirrored": 0.9}),
]


def compute_lr(method, sample_a, sample_b):
    return method.compare([sample_a], [replace(sample_b, writer="w")]).ratio


def replace_scalars(sample, **scalars):
    features = replace(sample.features, scalars={**sample.features.scalars, **scalars})
    return replace(sample, features=features)


def load_degraded_page(condition, page):
    pixels = np.array(load_demo_image(page))[:600]
    return analyse_page(
        conditions.CONDITIONS[condition](pixels, np.random.default_rng(0))
    ).page_layout


@pytest.mark.parametrize("condition", ["halftone", "dithered", "carbon copy", "shaken"])
def test_shared_degradation_gives_no_false_support(method, create_demo_sample, condition):
    pair = (
        create_demo_sample(load_degraded_page(condition, f"writer-{writer}-1"), kind=Kind.RUNNING)
        for writer in "ac"
    )
    assert (compute_lr(method, *pair).log10 or 0) < 0.3


@pytest.mark.parametrize("condition", ["office scan", "fine fax"])
def test_ordinary_copy_remains_eligible(method, create_demo_sample, condition):
    pair = (
        create_demo_sample(load_degraded_page(condition, f"writer-a-{number}")) for number in (1, 2)
    )
    assert compute_lr(method, *pair).log10 > 1


def test_blur_is_detected_despite_dpi_tag(method, create_demo_sample):
    sharp = np.array(load_demo_image("writer-a-1"))[:600]
    blurred = conditions.simulate_upsampling(sharp, np.random.default_rng(0), dpi=36)
    assert blurred.tagged_dpi == (300, 300)
    likelihood_ratio = compute_lr(
        method,
        create_demo_sample(analyse_page(blurred).page_layout),
        create_demo_sample("writer-a-2"),
    )
    assert likelihood_ratio.reason_code == WithholdReason.DEGRADED


@pytest.mark.parametrize("condition", ["halftone", "dithered"])
def test_screened_copy_is_descreened_and_matches_its_writer(method, create_demo_sample, condition):
    screened = create_demo_sample(load_degraded_page(condition, "writer-a-1"), kind=Kind.RUNNING)
    assert compute_lr(method, screened, create_demo_sample("writer-a-2")).log10 > 1


def test_mirrored_show_through_withholds_lr(method, create_demo_sample):
    front, back = (np.array(load_demo_image(f"writer-{name}-1"))[:600] for name in "ab")
    page = analyse_page(Scan(front, (300, 300))).page_layout
    back_lines = analyse_page(Scan(back, (300, 300))).page_layout.lines
    lines = tuple(
        Line((join_words([*line.words, Word(back_line.box, np.fliplr(back_line.ink))]),))
        for line, back_line in zip(page.lines, back_lines, strict=True)
    )
    sample = create_demo_sample(replace(page, lines=lines), kind=Kind.RUNNING)
    likelihood_ratio = compute_lr(method, sample, create_demo_sample("writer-a-2"))
    assert likelihood_ratio.reason_code == WithholdReason.MIRRORED_WRITING


def test_low_confidence_ink_withholds_lr(method, create_demo_sample, load_demo_layout):
    page = load_demo_layout("writer-a-1")
    lines = (
        Line(tuple(replace(word, confidence=0.55) for word in line.words))
        for line in page.lines[:4]
    )
    low_confidence_sample = create_demo_sample(replace(page, lines=(*lines, *page.lines[4:])))
    assert (
        compute_lr(method, low_confidence_sample, create_demo_sample("writer-a-2")).reason_code
        == WithholdReason.LOW_CONFIDENCE
    )


def test_shared_printed_lines_withhold_lr_as_local_similarity(
    method, create_demo_sample, load_demo_layout
):
    printed_lines = load_demo_layout("writer-b-1").lines

    def create_form_sample(name):
        page = load_demo_layout(name)
        lines = (
            printed_lines[0],
            *page.lines[:2],
            printed_lines[1],
            *page.lines[2:4],
            printed_lines[2],
            page.lines[4],
        )
        return replace_scalars(create_demo_sample(replace(page, lines=lines)), difference=0)

    sample_a, sample_b = create_form_sample("writer-a-1"), create_form_sample("writer-c-1")
    policy = eligibility.EligibilityPolicy([sample_b], np.array([0]), sample_a.kind)
    assert policy.get_withhold_reasons(sample_a, np.array([3.0])) == [
        WithholdReason.LOCAL_SIMILARITY.create()
    ]
    page_layout = replace(load_demo_layout("writer-b-1"), lines=printed_lines[:1] * 8)
    assert (
        len(
            local_similarity.compute_part_outlines(
                [page_layout], eligibility.find_local_similarity(sample_a, sample_b)[0]
            )
        )
        == 3
    )


@given(
    st.sampled_from(FAILING_SCALARS),
    st.booleans(),
)
def test_quality_failure_withholds_lr_for_both_roles_and_all_entry_points(
    method, create_demo_sample, failing_scalars, is_known
):
    pair = [
        replace_scalars(create_demo_sample("writer-a-1"), **failing_scalars),
        create_demo_sample("writer-a-2"),
    ]
    reason = eligibility.get_quality_reason(pair[0])
    sample_a, sample_b = pair[::-1] if is_known else pair
    (ranking,) = method.rank_writers(
        IdentificationInput([replace(sample_b, writer="w")], [sample_a])
    )
    assert reason and ranking.candidates[0].ratio.reason == reason
    assert compute_lr(method, sample_a, sample_b).reason == reason
    assert np.isnan(method.compare_all_pairs(pair).log10_lrs[0, 1])


def test_ineligible_known_sample_is_excluded_from_pooling(method, create_demo_sample):
    eligible_sample, questioned = (
        create_demo_sample("writer-a-1", "w"),
        create_demo_sample("writer-a-2"),
    )
    ineligible_sample = replace_scalars(create_demo_sample("writer-c-1", "w"), difference=9)
    pooled_lr = method.compare([questioned], [eligible_sample, ineligible_sample]).ratio
    assert pooled_lr.log10 == pytest.approx(
        compute_lr(method, questioned, eligible_sample).log10, abs=0.01
    )


def run_compare_command(*arguments):
    result = CliRunner().invoke(
        workbench, ["compare", *map(str, arguments), "--json"], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_standalone_files_get_lr_once_kind_is_stated(tmp_path):
    for number in (1, 2):
        load_demo_image(f"writer-b-{number}").crop((0, 100, 620, 260)).save(
            tmp_path / f"{number}.png"
        )
    files = tmp_path / "1.png", tmp_path / "2.png"
    assert run_compare_command(*files)["withheld_code"] == WithholdReason.UNCERTAIN_KIND
    result_with_kind = run_compare_command(*files, "--kind", "running writing")
    assert (
        result_with_kind["log10_lr"] is not None
        and eligibility.PROPOSITIONS_MESSAGE in result_with_kind["notes"]
    )


def test_real_pairs_sharing_only_paper_or_copier_get_no_support(real_data):
    for path_a in sorted((real_data / "scans/pairs").glob("*-a.*")):
        if path_a.stem == "no-writing-a":
            continue  # Refused, as it has no handwriting.
        result = run_compare_command(path_a, path_a.with_name(path_a.name.replace("-a.", "-b.")))
        assert result["log10_lr"] is None or result["log10_lr"] < 0, path_a.name


def test_repeated_sentences_are_not_multiple_writers(create_demo_sample, load_demo_layout):
    page = load_demo_layout("writer-b-1")
    repeated_sample = create_demo_sample(
        replace(page, lines=page.lines[:1] * 4 + page.lines[1:2] * 4)
    )
    assert (
        repeated_sample.features.scalars["difference"]
        < multiple_writers.MAX_SINGLE_WRITER_DISSIMILARITY
    )
