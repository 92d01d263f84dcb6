"""Report texts of the default method."""

from workbench.core.identification import messages
from workbench.core.identification.method_statement import MethodStatement, ModelArtifact
from workbench.core.likelihood_ratio import eligibility
from workbench.core.likelihood_ratio.model_file import EmbeddingModel

_CAUTIONS = (
    "Little writing, poor images, and writing of different kinds or dates all make an error of "
    "the program more likely.",
)


def create_statement(model: EmbeddingModel) -> MethodStatement:
    """Return the default method's statement for `model`."""
    artifacts = (
        ModelArtifact("Model", model.name, model.sha256),
        ModelArtifact("Calibration", model.calibration_name, model.calibration_sha256),
    )
    lr_meaning = f"{messages.LR_MEANING_MESSAGE} {eligibility.PROPOSITIONS_MESSAGE}"
    return MethodStatement(
        lr_meaning,
        messages.VERBAL_SCALE_MESSAGE,
        _CAUTIONS,
        artifacts,
        model.calibration_name,
        (eligibility.PROPOSITIONS_MESSAGE,),
    )
