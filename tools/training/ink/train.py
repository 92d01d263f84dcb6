"""Train the ink network and save it as resources/ink.onnx.

    npm install --prefix tools/training/ink
    python -m tools.training.ink.train ../shared/data/csafe

Requires PyTorch and the `onnx` package. Pages are generated during training, and each is sampled
a few times.
"""

import argparse
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tools.training.ink.batching import TrainingCrop, sample_batch
from tools.training.ink.canvas import Rng
from tools.training.ink.hard_examples import generate_hard_page
from tools.training.ink.model import (
    CLASS_COUNT,
    ORIENTATION_COUNT,
    InkNetwork,
    export_onnx,
    fuse_batch_norm,
)
from tools.training.ink.page_synthesis import HANDWRITING, TrainingPage, generate_page
from tools.training.ink.word_images import TrainingAssets, load_assets
from tools.training.optimizers import Muon
from workbench.core.imaging.ink_detection.network_input import space_to_depth

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
SEED = 13
# Each step adds new pages to a ring buffer, and samples its batch from that buffer.
_NEW_PAGES_PER_STEP, _PAGE_BUFFER_SIZE = 2, 5000
_WARMUP_STEPS, _DECAY_FRACTION = 100, 0.8


@dataclass(frozen=True)
class TrainingStage:
    """Hyperparameters of one training stage."""

    seed: int
    step_count: int
    generate_page: Callable[[TrainingAssets, Rng], TrainingPage]
    muon_learning_rate: float
    adam_learning_rate: float
    batch_shape: tuple[int, int]
    """(batch size, crop side in pixels)."""
    final_batch_shape: tuple[int, int]
    """The same for the last 20% of steps, which train the network on more context."""


MAIN_STAGE = TrainingStage(SEED, 30_000, generate_page, 0.012, 0.004, (32, 128), (16, 192))
FINE_TUNING_STAGE = TrainingStage(
    SEED + 1, 3500, generate_hard_page, 0.0008, 0.0004, (32, 128), (16, 192)
)


def compute_losses(network: InkNetwork, crops: list[TrainingCrop]) -> Tensor:
    """Return the handwriting, class and orientation cross-entropies and the L1 size loss."""

    def stack_field(name: str) -> Tensor:
        return torch.from_numpy(np.stack([getattr(crop, name) for crop in crops]))

    image = torch.from_numpy(np.stack([space_to_depth(crop.image) for crop in crops]))
    image = image.contiguous(memory_format=torch.channels_last).bfloat16() / 255
    with torch.autocast("cpu", torch.bfloat16):
        class_logits, layout = network(image)
    x, y = stack_field("x").long(), stack_field("y").long()
    flat_indices = ((y // 2) * class_logits.shape[-1] + x // 2) * 4 + (y % 2) * 2 + x % 2
    pixel_logits = class_logits.permute(0, 2, 3, 1).reshape(len(crops), -1, CLASS_COUNT)
    logits = (
        pixel_logits.gather(1, flat_indices[..., None].expand(-1, -1, CLASS_COUNT))
        .float()
        .transpose(1, 2)
    )
    labels, weight = stack_field("labels").long(), stack_field("weight").float()[:, None]
    handwriting_logit = logits[:, HANDWRITING] - logits[:, HANDWRITING + 1 :].logsumexp(1)
    is_handwriting = (labels == HANDWRITING).float()
    handwriting_loss = functional.binary_cross_entropy_with_logits(
        handwriting_logit, is_handwriting, reduction="none"
    )
    class_loss = functional.cross_entropy(logits, labels, reduction="none")
    layout, orientation_mask, size_mask = (
        layout.float(),
        stack_field("orientation_mask"),
        stack_field("size_mask"),
    )
    quarter_turns = stack_field("quarter_turns")[:, None, None].expand_as(orientation_mask)
    orientation_loss = functional.cross_entropy(
        layout[:, :ORIENTATION_COUNT], quarter_turns, reduction="none"
    )
    size_loss = (
        layout[:, ORIENTATION_COUNT] - stack_field("log2_size").float()[:, None, None]
    ).abs()
    return torch.stack([
        (handwriting_loss * weight).mean(),
        (class_loss * weight).mean(),
        (orientation_loss * orientation_mask).sum() / (orientation_mask.sum() + 50),
        (size_loss * size_mask).sum() / (size_mask.sum() + 50),
    ])  # fmt: skip


def train_stage(
    network: InkNetwork, assets: TrainingAssets, stage: TrainingStage, output_path: Path
) -> None:
    """Train `network` for one `stage`, exporting it to `output_path` every 500 steps."""
    rng, step_count = np.random.default_rng(stage.seed), stage.step_count
    network.train().to(memory_format=torch.channels_last)
    hidden_weights = {
        name: weights
        for name, weights in network.named_parameters()
        if weights.ndim == 4 and not name.startswith(("down2.", "classes", "layout"))
    }
    other_parameters = [
        weights for name, weights in network.named_parameters() if name not in hidden_weights
    ]
    optimizers = (
        Muon(list(hidden_weights.values()), stage.muon_learning_rate),
        torch.optim.Adam(other_parameters, stage.adam_learning_rate, fused=True),
    )

    def compute_learning_rate_factor(step: int) -> float:
        return min(
            (step + 1) / _WARMUP_STEPS, 1, (step_count - step) / (_DECAY_FRACTION * step_count)
        )

    schedulers = [
        torch.optim.lr_scheduler.LambdaLR(optimizer, compute_learning_rate_factor)
        for optimizer in optimizers
    ]
    pages = deque((stage.generate_page(assets, rng) for _ in range(200)), _PAGE_BUFFER_SIZE)
    loss_weights, running_losses = torch.tensor([1, 0.4, 0.3, 0.15]), torch.zeros(4)
    for step in range(1, step_count + 1):
        pages.extend(stage.generate_page(assets, rng) for _ in range(_NEW_PAGES_PER_STEP))
        batch_size, side = stage.batch_shape if step < 0.8 * step_count else stage.final_batch_shape
        losses = compute_losses(network, sample_batch(pages, batch_size, side, rng))
        network.zero_grad()
        (losses @ loss_weights).backward()
        for optimizer_or_scheduler in (*optimizers, *schedulers):
            optimizer_or_scheduler.step()
        running_losses += losses.detach()
        if step % 500 == 0 or step == step_count:
            print(
                step,
                f"{time.process_time():.0f} s",
                (running_losses / 500).numpy().round(3),
                flush=True,
            )
            running_losses.zero_()
            export_onnx(network, str(output_path))
            network.train()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("csafe", type=Path, help="the folder with CSAFE's pages and pages.csv")
    parser.add_argument(
        "--fonts", type=Path, default=PACKAGE_DIRECTORY, help="where npm installed the fonts"
    )
    parser.add_argument(
        "--output", type=Path, default=PACKAGE_DIRECTORY.parents[2] / "resources" / "ink.onnx"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    assets = load_assets(options.csafe, options.fonts, np.random.default_rng(SEED))
    torch.manual_seed(SEED)
    network = InkNetwork()
    train_stage(network, assets, MAIN_STAGE, options.output)
    fuse_batch_norm(network)
    train_stage(network, assets, FINE_TUNING_STAGE, options.output)


if __name__ == "__main__":
    main()
