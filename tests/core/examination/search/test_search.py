from tests.helpers.examination import (
    create_word_crop,
    get_page_layout,
    get_sample,
    transcribe_words,
)
from tools.benchmarks.search import load_word_labels, matches_box
from workbench.core.case import blind_mode, edits, intake
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.examination import crops, sources
from workbench.core.examination.crops import Crop
from workbench.core.examination.search import shape_search, text_search
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role


def get_captions_by_group(result):
    return {
        group.label: [resolved_crop.caption for resolved_crop in group.crops]
        for group in result.groups
    }


def test_matches_are_grouped_by_writer_with_priority_samples_first(small_case):
    crop, priority_sample = create_word_crop(small_case, "Q1", 2, 2), get_sample(small_case, "K4")
    captions_by_group = get_captions_by_group(
        shape_search.search_by_example(
            small_case, small_case.get_snapshot(), crop, 3, [priority_sample]
        )
    )
    assert list(captions_by_group)[:2] == ["Q1", "Writer C"]
    assert set(captions_by_group) == {"Q1", "U1", "Writer A", "Writer B", "Writer C"}
    assert captions_by_group["Q1"][0] == "Q1, line 2, word 2"
    assert [len(captions_by_group[group_label]) for group_label in ("Q1", "Writer B")] == [4, 3]


def test_blind_mode_hides_names_and_similarity_order(small_case):
    blind_mode.set_blind_mode(small_case, examine_first=True)
    result = shape_search.search_by_example(
        small_case, small_case.get_snapshot(), create_word_crop(small_case, "Q1", 2, 2)
    )
    codes = sorted(small_case.get_snapshot().visibility.codes.values())
    assert list(get_captions_by_group(result)) == ["Q1", "U1", *codes]


def test_marked_region_is_grouped_under_its_writer(small_case):
    page, document = get_page_layout(small_case, "U1"), get_sample(small_case, "U1").document
    outline = crops.convert_to_original(page.transform, page.lines[0].box.expand(5).corners)
    crop = create_word_crop(small_case, "U1", 3, 2)
    edits.mark_sample(
        small_case, document, 0, outline, Role.KNOWN, "Writer Z", reason="Another ink."
    )
    captions_by_group = get_captions_by_group(
        shape_search.search_by_example(small_case, small_case.get_snapshot(), crop, 50)
    )
    assert captions_by_group["Writer Z"] and captions_by_group["U1, the rest"]
    assert all(", line 1," in caption for caption in captions_by_group["Writer Z"])
    assert not any(", line 1," in caption for caption in captions_by_group["U1, the rest"])


def test_blank_query_returns_no_matches_and_explains(small_case):
    blank_crop = Crop(get_sample(small_case, "Q1").document, 0, Box(2, 2, 30, 30).corners)
    result = shape_search.search_by_example(small_case, small_case.get_snapshot(), blank_crop)
    assert result.heading.startswith("Too little handwriting")
    assert [len(group.crops) for group in result.groups] == [1]


def test_text_search_finds_all_typed_occurrences(small_case):
    transcribe_words(small_case, "Q1", {(1, 1): "Mill,", (2, 1): "millers", (2, 2): "lane"})
    transcribe_words(small_case, "K2", {(1, 2): "mill", (3, 1): "“mill”"})
    snapshot = small_case.get_snapshot()

    result = text_search.search_by_text(small_case, snapshot, "MILL")
    assert get_captions_by_group(result) == {
        "Q1": ["Q1, line 1, word 1", "Q1, line 2, word 1"],
        "Writer B": ["K2, line 1, word 2", "K2, line 3, word 1"],
    }
    assert get_captions_by_group(
        text_search.search_by_text(small_case, snapshot, "millers lane")
    ).keys() == {"Q1"}
    assert not text_search.search_by_text(small_case, snapshot, "%").groups
    row = result.to_chart_row("mill", result.groups[1].crops[:1])
    assert (len(row.crops), len(row.found)) == (1, 2)


def test_hit_rate_on_iam_words(real_data, tmp_path):
    case = Case.create(tmp_path / "real.case")
    files = [real_data / "iam" / "pages" / f"a01-{n}u.png" for n in ("000", "003", "007")]
    intake.add(case, [IntakeRequest(file, Role.KNOWN, "One") for file in files])
    snapshot = case.get_snapshot()
    labels, hits = [label for label in load_word_labels(snapshot) if len(label.text) >= 4], []
    for query in labels:
        if relevant_labels := [
            label for label in labels if label.text == query.text and label != query
        ]:
            crop = Crop(query.document, 0, query.box.expand(crops.CROP_MARGIN_PX).corners)
            matches = shape_search.search_by_example(case, snapshot, crop).groups[0].crops[1:]
            hits.append(
                any(
                    matches_box(match.crop, label.document, label.box)
                    for match in matches
                    for label in relevant_labels
                )
            )
    assert len(hits) > 10 and sum(hits) >= 0.85 * len(hits)


def test_full_cache_recomputes_only_excess_pages(small_case, monkeypatch):
    computed_layouts = []
    monkeypatch.setattr(sources, "_COLUMN_FEATURE_CACHE_SIZE", 5)
    monkeypatch.setattr(sources, "compute_column_features", computed_layouts.append)
    for _ in range(2):
        shape_search.precompute_column_features(small_case, small_case.get_snapshot())
    assert len(computed_layouts) == 6 + 2
