"""Propositions, cautions and measured error rates of the numerals method."""

from functools import cache

import msgspec

from workbench.core.identification.messages import VERBAL_SCALE_MESSAGE
from workbench.core.identification.method_statement import MethodStatement, ModelArtifact
from workbench.core.identification.methods.numerals.model import NumeralsModel
from workbench.core.likelihood_ratio.error_rates import MeasuredTrial
from workbench.core.utils.resources import get_resource_path

RATES_PATH = get_resource_path("numerals", "error_rates.json")
_LR_MEANING = (
    "A likelihood ratio for numerals says how many times more probable the shapes of the digits "
    "are if one person wrote both samples than if two people of the reference population did, each "
    "in their natural hand. It is not the probability that someone wrote them."
)
_CAUTIONS = (
    "Only digits that both samples contain are compared, and the ratio depends on their labels. "
    "Digits are simple to imitate or disguise, so a high ratio does not show that an entry is "
    "genuine.",
    "The reference population learned to write in the United States. Two people taught elsewhere "
    "may share forms, such as a crossed 7, that are rare in it, which makes the ratio too high.",
)


def create_statement(model: NumeralsModel) -> MethodStatement:
    return MethodStatement(
        _LR_MEANING,
        VERBAL_SCALE_MESSAGE,
        _CAUTIONS,
        (ModelArtifact("Model for numerals", model.population, model.sha256),),
        model.population,
        (_LR_MEANING, *_CAUTIONS),
    )


@cache
def load_measured_trial() -> MeasuredTrial:
    """Return the bundled rates. Their `least_words` is a number of different digits."""
    return msgspec.json.decode(RATES_PATH.read_bytes(), type=MeasuredTrial)
