"""Texts and measured error rates of the signature method, for results and reports."""

from functools import cache

import msgspec

from workbench.core.identification.method_statement import MethodStatement, ModelArtifact
from workbench.core.identification.methods.signature.calibration import SignatureCalibration
from workbench.core.likelihood_ratio.error_rates import MeasuredRates, MeasuredTrial
from workbench.core.utils.resources import get_resource_path

SIGNATURE_RATES_FILE = "signature_error_rates.json"
GENUINE_PROPOSITION = "“the person’s natural signature”"
ALTERNATIVE_PROPOSITION = "“not the person’s natural signature”"
LR_MEANING_MESSAGE = (
    "A likelihood ratio says how many times more probable the signature’s similarity to the known "
    "ones is if it is that person’s natural signature than if it is not. The alternative was "
    "measured on skilled simulations. It is not the probability that the signature is genuine."
)
LOW_LR_CAUTION = (
    "A low ratio does not show that somebody else wrote the signature: a disguised one, or one "
    "changed by illness, age or haste, looks the same."
)
_VERBAL_SCALE_MESSAGE = (
    "Verbal scale for signatures: a ratio up to 2 supports neither proposition; above 2 the "
    "support is weak, above 10 moderate and above 100 moderately strong. A ratio below 1 supports "
    "the alternative by the same steps (1/2, 1/10 and so on)."
)
_HIGH_LR_CAUTION = (
    "A high ratio does not exclude a copy or a careful tracing of a genuine signature that is not "
    "in the case."
)


def create_statement(calibration: SignatureCalibration) -> MethodStatement:
    artifact = ModelArtifact("Calibration for signatures", calibration.name, calibration.sha256)
    return MethodStatement(
        LR_MEANING_MESSAGE,
        _VERBAL_SCALE_MESSAGE,
        (LOW_LR_CAUTION, _HIGH_LR_CAUTION),
        (artifact,),
        calibration.name,
        (LR_MEANING_MESSAGE, LOW_LR_CAUTION, _HIGH_LR_CAUTION),
    )


@cache
def load_signature_rates(calibration: SignatureCalibration) -> MeasuredRates | None:
    """Return the bundled error rates if they were measured with `calibration`, else None."""
    measured_trial = msgspec.json.decode(
        get_resource_path(SIGNATURE_RATES_FILE).read_bytes(), type=MeasuredTrial
    )
    return measured_trial.rates[0] if measured_trial.model == calibration.sha256 else None
