import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.signatures import (
    DEFAULT_SIGNER,
    create_known_signatures,
    create_signature_layout,
    encode_signature,
)
from tools.benchmarks import signature_conditions as conditions
from tools.docs.demo_signatures import compose_signature_sheet, generate_signature
from workbench.core.corrections.correction_types import Include
from workbench.core.corrections.pipeline import analyse_page, apply_correction
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification import messages
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.detection import detect_ink_regions
from workbench.core.identification.methods.signature.feature_extraction import (
    extract_signature_features,
)
from workbench.core.identification.methods.signature.method import SignatureMethod
from workbench.core.identification.methods.signature.registration import register_shapes
from workbench.core.io import read_page
from workbench.core.io.scan import Scan
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.withhold_reasons import SignatureReason
from workbench.core.utils.geometry import Box

GENUINE, SIMULATED = (
    generate_signature(DEFAULT_SIGNER, 20),
    generate_signature(DEFAULT_SIGNER, 20, simulated=True),
)


def rank_signature(image, known_samples=None):
    return SignatureMethod().rank_writers(
        IdentificationInput(known_samples or create_known_signatures(), [encode_signature(image)])
    )[0]


def compute_lr(image, known_samples=None):
    return rank_signature(image, known_samples).candidates[0].ratio


def test_genuine_signature_is_supported_and_simulation_is_not():
    genuine, simulated = rank_signature(GENUINE), rank_signature(SIMULATED)
    assert (genuine.outcome, genuine.supported) == (Outcome.CANDIDATE, "Anna")
    assert simulated.outcome == Outcome.NONE
    assert "does not say who wrote it" in messages.format_outcome(simulated)
    message = messages.format_lr_message(simulated.candidates[0].ratio)
    assert "not the person’s natural signature" in message
    assert "different writers" not in message


@pytest.mark.parametrize("name", ["broad pen", "fine pen", "turned by 15°", "fine fax"])
def test_lr_is_robust_to_pen_rotation_and_fax(name):
    def apply_condition(image):
        scan = conditions.CONDITIONS[name](image, np.random.default_rng(0))
        x_dpi, y_dpi = scan.tagged_dpi
        return cv2.resize(scan.pixels, None, fx=300 / x_dpi, fy=300 / y_dpi)

    assert compute_lr(apply_condition(GENUINE)).log10 > 1
    assert compute_lr(apply_condition(SIMULATED)).log10 < -1


def test_score_is_robust_to_scale_and_orientation():
    baseline_score = rank_signature(GENUINE).candidates[0].score
    for image in (np.rot90(GENUINE), GENUINE[::-1, ::-1]):
        assert rank_signature(image).candidates[0].score == pytest.approx(baseline_score, abs=0.5)
    for scale in (0.7, 2):
        resized = cv2.resize(GENUINE, None, fx=scale, fy=scale)
        assert baseline_score - 1.2 < rank_signature(resized).candidates[0].score < baseline_score


def test_known_count_bounds_lr_and_must_be_at_least_three():
    assert (
        compute_lr(GENUINE, create_known_signatures(2)).reason_code == SignatureReason.TOO_FEW_KNOWN
    )
    impostor = generate_signature(DEFAULT_SIGNER + 1, 0)
    assert 10 ** -compute_lr(impostor, create_known_signatures(3)).log10 <= 30.1
    assert 10 ** -compute_lr(impostor).log10 == pytest.approx(200, rel=0.01)
    assert compute_lr(impostor).capped


def test_duplicate_known_signatures_count_once():
    rescan = encode_signature(
        cv2.resize(generate_signature(DEFAULT_SIGNER, 0), None, fx=1.3, fy=1.3), 7, "Anna"
    )
    assert (
        compute_lr(GENUINE, [*create_known_signatures(2), rescan]).reason_code
        == SignatureReason.TOO_FEW_KNOWN
    )


def test_low_complexity_withholds_lr():
    def draw_tick(seed):
        page = np.full((200, 400), 255, np.uint8)
        corners = [(40, 100), (110, 160), (220, 40), (350, 130)]
        corners += np.random.default_rng(seed).integers(-25, 25, (4, 2))
        return cv2.polylines(page, [corners], False, 0, 4)

    simple_samples = [encode_signature(draw_tick(index), index, "Anna") for index in range(6)]
    assert compute_lr(draw_tick(9), simple_samples).reason_code == SignatureReason.LOW_COMPLEXITY


def test_inconsistent_known_signatures_withhold_lr(real_data):
    paths = (real_data / f"signatures/cedar/{person:02}_g01.png" for person in range(1, 30, 4))
    impostor, *mixed_samples = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)
    mixed_samples = [
        encode_signature(image, index, "Anna") for index, image in enumerate(mixed_samples)
    ]
    assert compute_lr(impostor, mixed_samples).reason_code == SignatureReason.INCONSISTENT_KNOWN


def test_match_to_known_outlier_withholds_lr():
    outlier = encode_signature(generate_signature(8, 0), 7, "Anna")
    assert SignatureMethod().create_signer_model(
        [*create_known_signatures(), outlier]
    ).outliers == [outlier]
    assert (
        compute_lr(generate_signature(8, 2), [*create_known_signatures(), outlier]).reason_code
        == SignatureReason.OUTLIER_MATCH
    )


def test_extraneous_ink_beside_genuine_signature_withholds_lr():
    image_with_date = np.hstack([GENUINE, generate_signature(9, 0, word_lengths=(2,))[:, :330]])
    assert compute_lr(image_with_date).reason_code == SignatureReason.EXTRANEOUS_INK


def test_word_printed_beside_every_signature_gives_no_support():
    def add_printed_word(image):
        return np.vstack([image[:270], generate_signature(7, 0, word_lengths=(4,))[50:]])

    samples_with_print = [
        encode_signature(add_printed_word(generate_signature(DEFAULT_SIGNER, index)), index, "Anna")
        for index in range(6)
    ]
    assert (
        compute_lr(add_printed_word(GENUINE), samples_with_print).reason_code
        == SignatureReason.SHARED_INK
    )
    assert (compute_lr(add_printed_word(SIMULATED), samples_with_print).log10 or 0) < 0.3
    assert SignatureMethod().create_signer_model(samples_with_print).variation_ratio > 4


def test_cropped_genuine_signature_is_not_classified_as_simulation():
    cumulative_ink = (GENUINE < 128).sum(axis=0).cumsum()
    cropped_image = GENUINE[:, : np.searchsorted(cumulative_ink, 0.68 * cumulative_ink[-1])]
    likelihood_ratio = compute_lr(cropped_image)
    assert (
        likelihood_ratio.reason_code in (SignatureReason.CROPPED, SignatureReason.INK_MISMATCH)
        or likelihood_ratio.log10 > 0
    )
    assert (
        SignatureMethod()
        .create_signer_model(create_known_signatures())
        .score_as_cropped(SignatureShape.from_ink(cropped_image < 128))
        > 1
    )


def test_signature_sheet_and_thumbnail_withhold_lr():
    assert (
        compute_lr(
            compose_signature_sheet(
                [generate_signature(DEFAULT_SIGNER, index) for index in range(20, 24)]
            )
        ).reason_code
        == SignatureReason.MULTIPLE_SIGNATURES
    )
    thumbnail = cv2.resize(GENUINE, None, fx=0.12, fy=0.12, interpolation=cv2.INTER_AREA)
    assert compute_lr(thumbnail).reason_code == SignatureReason.DEGRADED


@pytest.mark.parametrize(
    "create_copy", [conditions.simulate_pasted_copy, conditions.simulate_tracing]
)
def test_copy_or_tracing_of_known_signature_withholds_lr(create_copy):
    for seed in range(4):
        copy = create_copy(generate_signature(DEFAULT_SIGNER, seed), np.random.default_rng(seed))
        assert compute_lr(copy.pixels).reason_code == SignatureReason.DUPLICATE


def test_registration_recovers_rotation_scale_and_shift():
    matrix = cv2.getRotationMatrix2D((400, 150), 20, 0.8) + np.array([[0, 0, 30], [0, 0, 150]])
    transformed_image = cv2.warpAffine(GENUINE, matrix, (900, 600), borderValue=255)
    registration = register_shapes(
        SignatureShape.from_ink(GENUINE < 128), SignatureShape.from_ink(transformed_image < 128)
    )
    assert registration.rotation_degrees == pytest.approx(-20, abs=0.3)
    assert abs(registration.factor) == pytest.approx(0.8, abs=0.01)
    assert registration.factor * (400 + 150j) + registration.shift == pytest.approx(
        430 + 300j, abs=1.5
    )
    rigid_registration = register_shapes(
        SignatureShape.from_ink(GENUINE < 128),
        SignatureShape.from_ink(transformed_image < 128),
        scaling=False,
    )
    assert abs(rigid_registration.factor) == pytest.approx(1)


def test_sheet_yields_one_region_per_signature_in_reading_order():
    regions = detect_ink_regions(
        compose_signature_sheet([generate_signature(DEFAULT_SIGNER, index) for index in range(6)])
        < 128
    )
    assert [(region.box.y // 330, region.box.x // 830) for region in regions] == [
        divmod(index, 2) for index in range(6)
    ]


@given(st.integers(0, 10_000), st.integers(1, 60), st.integers(1, 60))
def test_random_ink_gets_finite_score_and_no_lr(seed, height, width):
    image = np.random.default_rng(seed).choice(np.array([0, 255], np.uint8), (height, width))
    image[0, 0] = 0
    assert create_signature_layout(image).lines
    candidate = rank_signature(image, create_known_signatures(3)).candidates[0]
    assert np.isfinite(candidate.score) and candidate.ratio.reason_code in SignatureReason


def test_bundled_error_rates_match_bundled_calibration():
    rates = SignatureMethod().get_error_rates(
        create_known_signatures()[0].features, compute_lr(GENUINE)
    )
    assert "disguised" in rates.conditions and len(rates.rows) == 8


@pytest.mark.parametrize("name", ["cedar/01_s05", "cedar/33_s21", "dutch/046_g09", "dutch/066_g09"])
def test_signature_with_long_flourishes_is_detected_as_ink(real_data, name):
    scan = read_page((real_data / "signatures" / f"{name}.png").read_bytes(), 0)
    detected_area = sum(word.area for word in analyse_page(scan).page_layout.words)
    assert detected_area > 0.8 * np.count_nonzero(scan.pixels < 128)


def compute_page_lr(page):
    questioned = EncodedSample(1, "1", extract_signature_features([page.page_layout]))
    return SignatureMethod().compare([questioned], create_known_signatures()).ratio


def test_stamp_over_genuine_signature_gives_no_contrary_support():
    apply_stamp = conditions.CONDITIONS["across a black stamp"]
    scans = (
        apply_stamp(generate_signature(DEFAULT_SIGNER, 20 + index), np.random.default_rng(index))
        for index in range(4)
    )
    assert all((compute_page_lr(analyse_page(scan)).log10 or 0) > -0.3 for scan in scans)
    page = analyse_page(apply_stamp(SIMULATED, np.random.default_rng(0)))
    assert compute_page_lr(page).reason_code == SignatureReason.CLUTTER
    corrected_page = apply_correction(
        page, Include(Box(0, 0, *page.scan.pixels.shape[::-1]).corners)
    )
    assert extract_signature_features([corrected_page.page_layout]).scalars["clutter"] == 0


def test_non_overlapping_printed_label_does_not_withhold_lr():
    image = np.pad(SIMULATED, ((0, 80), (0, 0)), constant_values=255)
    cv2.putText(image, "Account holder", (250, 340), cv2.FONT_HERSHEY_DUPLEX, 1.3, 0, 3)
    assert compute_page_lr(analyse_page(Scan(image, (300, 300)))).log10 < -1
