"""Train the HTR network and save it as resources/reader/network.onnx.

npm install --prefix tools/training/reader

python -m tools.training.reader.train ../shared/data/csafe

It needs PyTorch and the `onnx` package, and uses a GPU if available. The first stage trains on
fonts. Each later stage relabels the CSAFE letters with the current network and also trains on them.
"""

import argparse
import os
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from tools.training.optimizers import HAS_BFLOAT16, Muon
from tools.training.reader.batches import FRAME_COUNT, StripBatch, StripBatchDataset
from tools.training.reader.csafe import extract_glyph_sets, load_prompt_pages
from tools.training.reader.fonts import load_font_glyph_sets
from tools.training.reader.model import HtrNetwork, export_onnx
from workbench.core.htr.charset import BLANK, CHARACTERS, SPACE
from workbench.core.htr.network import FRAME_WIDTH, load_network

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
SEED = 17
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# Number of data loader processes. More than 12 generate batches faster than a GPU uses them.
_WORKER_COUNT = min(max(1, os.cpu_count() - 1), 12)
_WARMUP_STEPS = 40
_MUON_LEARNING_RATE, _ADAM_LEARNING_RATE = 0.015, 0.003


@dataclass(frozen=True)
class TrainingStage:
    """A range of training steps with a linear learning rate schedule."""

    steps: range
    rate_factors: tuple[float, float]
    """Fractions of the base learning rate at the first and last step."""


STAGES = (
    TrainingStage(range(400), (1, 0.8)),
    TrainingStage(range(400, 1200), (0.8, 0.55)),
    TrainingStage(range(1200, 4200), (0.55, 0)),
)


def compute_loss(network: HtrNetwork, batch: StripBatch) -> Tensor:
    """Return CTC loss plus the cross-entropies of frame labels, boundaries and script."""
    images, frame_labels, boundary_targets, labels = (tensor.to(_DEVICE) for tensor in batch[:4])
    with torch.autocast(_DEVICE, torch.bfloat16, enabled=HAS_BFLOAT16):
        features = network.extract_features(images.contiguous(memory_format=torch.channels_last))
        frames, auxiliary_logits = (
            network.head(features)[:, :, 0],
            network.auxiliary_head(features)[:, :, 0],
        )
    class_scores, boundary_logits, non_latin_logits = frames.float().split(
        [len(CHARACTERS), FRAME_WIDTH, 1], dim=1
    )
    latin_count = len(batch.lengths)
    class_scores = class_scores[:latin_count].log_softmax(1)
    ctc_loss = functional.ctc_loss(
        class_scores.permute(2, 0, 1),
        labels,
        [FRAME_COUNT] * latin_count,
        batch.lengths,
        zero_infinity=True,
    )
    # CTC alone would allow a letter to be emitted outside its ink.
    target_scores = class_scores.gather(1, frame_labels[:latin_count, None])[:, 0]
    localization_loss = -torch.logaddexp(target_scores, class_scores[:, BLANK]).mean()
    auxiliary_loss = functional.cross_entropy(
        auxiliary_logits[:latin_count].float(), frame_labels[:latin_count], label_smoothing=0.05
    )
    boundary_loss = functional.binary_cross_entropy_with_logits(
        boundary_logits[:latin_count].mT.flatten(1), boundary_targets
    )
    is_non_latin, ink_weights = (
        torch.ones_like(non_latin_logits[:, 0]),
        frame_labels.ne(SPACE).float(),
    )
    is_non_latin[:latin_count] = 0
    script_loss = functional.binary_cross_entropy_with_logits(
        non_latin_logits[:, 0], is_non_latin, ink_weights
    )
    return ctc_loss + 2 * boundary_loss + 0.5 * (localization_loss + auxiliary_loss + script_loss)


class HtrTrainer:
    """The network and its optimisers: Muon for hidden convolutions, Adam for the rest."""

    def __init__(self) -> None:
        torch.manual_seed(SEED)
        self.network = HtrNetwork().to(_DEVICE, memory_format=torch.channels_last)
        conv_weights = [
            parameter for parameter in self.network.body.parameters() if parameter.ndim == 4
        ]
        other_parameters = [
            parameter
            for parameter in self.network.parameters()
            if not any(parameter is weight for weight in conv_weights)
        ]
        self.optimisers = {
            Muon(conv_weights, _MUON_LEARNING_RATE): _MUON_LEARNING_RATE,
            torch.optim.Adam(
                other_parameters, _ADAM_LEARNING_RATE, fused=True
            ): _ADAM_LEARNING_RATE,
        }

    def train_stage(self, stage: TrainingStage, batches: StripBatchDataset) -> None:
        loader = DataLoader(batches, batch_size=None, num_workers=_WORKER_COUNT)
        rate_factors = np.linspace(*stage.rate_factors, len(stage.steps), endpoint=False).tolist()
        total_loss = torch.zeros((), device=_DEVICE)
        for step, rate_factor, batch in zip(stage.steps, rate_factors, loader, strict=True):
            self.network.zero_grad()
            (loss := compute_loss(self.network, batch)).backward()
            for optimiser, base_rate in self.optimisers.items():
                optimiser.param_groups[0]["lr"] = (
                    base_rate * rate_factor * min(1, (step + 1) / _WARMUP_STEPS)
                )
                optimiser.step()
            total_loss += loss.detach()
            if (step + 1) % 100 == 0:
                print(time.strftime("%X"), step + 1, f"{total_loss / 100:.3f}", flush=True)
                total_loss.zero_()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    bundled_path = SCRIPT_DIRECTORY.parents[2] / "resources" / "reader" / "network.onnx"
    parser.add_argument("csafe", type=Path, help="the directory with CSAFE's pages and pages.csv")
    parser.add_argument(
        "--fonts", type=Path, default=SCRIPT_DIRECTORY, help="where npm installed the fonts"
    )
    parser.add_argument("--output", type=Path, default=bundled_path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    fonts, non_latin_fonts = load_font_glyph_sets(options.fonts, np.random.default_rng(SEED))
    trainer, pages, writers = HtrTrainer(), load_prompt_pages(options.csafe), []
    for stage in STAGES:
        if stage.steps.start:
            writers = extract_glyph_sets(pages, load_network(options.output.read_bytes()))
            print(
                sum(len(glyph_set.words) for glyph_set in writers), "words are labelled", flush=True
            )
        trainer.train_stage(stage, StripBatchDataset(stage.steps, fonts, non_latin_fonts, writers))
        export_onnx(trainer.network, str(options.output))


if __name__ == "__main__":
    main()
