"""Train resources/damage.npz, which estimates the similarity bias of degraded strokes.

Generate examples: `python -m tools.training.train_degradation examples DATA/csafe examples.npz`

Train (requires PyTorch): `python -m tools.training.train_degradation train examples.npz
resources/damage.npz`

Each group of CSAFE writers receives one random degradation. An example's target is the resulting
increase in its mean cosine to the rest of its group under the bundled model, so retrain after a
substantial model change.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from tools.training.degradations import degrade_ink
from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.pixel_classes import Resolution, ResolutionSource
from workbench.core.quality.degradation import CONVOLUTION_STRIDES, PATCH_SIZE_PX, extract_patches
from workbench.core.segmentation.layout import PageLayout
from workbench.core.segmentation.lines import find_lines
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import PageTransform

SEED = 0
GROUP_COUNT, GROUP_SIZE, PATCH_COUNT = 480, 5, 96
# (height, width) of about four lines of a page.
CROP_SHAPE_PX = 460, 1700
EPOCH_COUNT, BATCH_SIZE, BAG_SIZE = 26, 16, 20
# Loss weight of underestimated degradation, relative to overestimated.
UNDERESTIMATE_WEIGHT = 2.0
CHANNEL_COUNTS, KERNEL_SIZES, HIDDEN_SIZE = (1, 16, 32, 32, 32), (4, 3, 3, 3), 64


def load_darkness_crop(path: Path) -> Array:
    darkness = 255 - cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    top, left = np.percentile(np.argwhere(darkness > 80), 0.5, axis=0).astype(int).clip(20) - 20
    crop = darkness[top:, left:][: CROP_SHAPE_PX[0], : CROP_SHAPE_PX[1]] - np.median(
        darkness[::8, ::8]
    )
    return np.float16(crop / np.percentile(crop[crop > 30], 80))


def create_page_layout(ink: Mask) -> PageLayout:
    transform = PageTransform(np.eye(3), *ink.shape[::-1])
    return PageLayout(
        find_lines(ConnectedComponents.from_mask(ink)),
        transform,
        Resolution(ResolutionSource.UNKNOWN),
    )


def generate_examples(directory: Path, output_path: Path) -> None:
    from workbench.core.identification.registry import create_method

    method, rng = create_method("default"), np.random.default_rng(SEED)

    def embed_pages(pages: list[PageLayout]) -> Array:
        return method.stack_embeddings([method.extract_features([page]) for page in pages])

    paths = {path.name.split("_")[0]: path for path in sorted(directory.glob("*_p[LW]*.png"))}
    crops = [load_darkness_crop(path) for path in paths.values()]
    clean_embeddings = embed_pages([create_page_layout(crop > 0.38) for crop in crops])
    packed_patches, targets = [], []
    for group_index in range(GROUP_COUNT):
        member_indices = rng.choice(len(crops), GROUP_SIZE, replace=False)
        masks = (
            degrade_ink(np.float32(crops[index]), np.random.default_rng((SEED, group_index)), rng)
            for index in member_indices
        )
        pages = [create_page_layout(mask) for mask in masks]
        if all(page.lines for page in pages):
            degraded_embeddings = embed_pages(pages)
            cosine_gains = (
                degraded_embeddings @ degraded_embeddings.T
                - clean_embeddings[member_indices] @ clean_embeddings[member_indices].T
            )
            targets += list(cosine_gains.sum(axis=1) / (GROUP_SIZE - 1))
            packed_patches += [
                np.packbits(extract_patches(page.words, PATCH_COUNT), axis=2) for page in pages
            ]
    np.savez_compressed(output_path, inks=packed_patches, targets=targets)


def train_network(examples_path: Path, output_path: Path) -> None:
    import torch
    from torch import nn

    torch.manual_seed(SEED)
    rng, file = np.random.default_rng(SEED), np.load(examples_path)
    packed_patches, targets = file["inks"], torch.tensor(file["targets"], dtype=torch.float32)
    layer_parameters = zip(
        CHANNEL_COUNTS, CHANNEL_COUNTS[1:], KERNEL_SIZES, CONVOLUTION_STRIDES, strict=False
    )
    convolutions = nn.ModuleList(nn.Conv2d(*parameters) for parameters in layer_parameters)
    batch_norm = nn.BatchNorm1d(sum(CHANNEL_COUNTS[1:]), affine=False)
    hidden, output = nn.Linear(sum(CHANNEL_COUNTS[1:]), HIDDEN_SIZE), nn.Linear(HIDDEN_SIZE, 1)
    nn.init.constant_(output.bias, 0.3)
    layers = nn.ModuleList([convolutions, hidden, output])
    step_count = EPOCH_COUNT * len(packed_patches) // BATCH_SIZE
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, step_count, pct_start=0.1)
    for _ in range(step_count):
        batch_indices = rng.choice(len(packed_patches), BATCH_SIZE)
        bags = np.unpackbits(
            packed_patches[batch_indices[:, None], rng.choice(PATCH_COUNT, (BATCH_SIZE, BAG_SIZE))],
            axis=3,
        )
        # Random rotation and mirroring prevent the network from learning slant or script.
        bags = [np.rot90(bag, rng.integers(4), (1, 2))[:, :: rng.choice([1, -1])] for bag in bags]
        feature_maps, layer_means = (
            torch.tensor(np.array(bags, np.float32)).reshape(-1, 1, PATCH_SIZE_PX, PATCH_SIZE_PX),
            [],
        )
        feature_maps = feature_maps.contiguous(memory_format=torch.channels_last)
        for convolution in convolutions:
            feature_maps = convolution(feature_maps).relu()
            layer_means.append(feature_maps.mean((2, 3)).reshape(BATCH_SIZE, BAG_SIZE, -1).mean(1))
        root_prediction = output(hidden(batch_norm(torch.cat(layer_means, 1))).relu())[:, 0]
        # Small biases matter most, so the loss is computed on a log scale.
        errors = torch.log(root_prediction.relu() ** 2 + 0.1)
        errors = errors - torch.log(targets[batch_indices].clamp(min=-0.03) + 0.1)
        optimiser.zero_grad()
        (
            (errors**2 * torch.where(errors < 0, UNDERESTIMATE_WEIGHT, 1)).mean()
            + ((-root_prediction).relu() ** 2).mean()
        ).backward()
        optimiser.step()
        schedule.step()
    folded_weights = hidden.weight / (batch_norm.running_var + batch_norm.eps).sqrt()
    weights = {
        "hidden": folded_weights,
        "hidden_offsets": hidden.bias - folded_weights @ batch_norm.running_mean,
        "output": output.weight,
        "output_offset": output.bias,
    }
    for layer_index, layer_module in enumerate(convolutions):
        weights |= {
            f"kernels_{layer_index}": layer_module.weight,
            f"offsets_{layer_index}": layer_module.bias,
        }
    np.savez_compressed(
        output_path, **{name: tensor.detach().numpy() for name, tensor in weights.items()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["examples", "train"])
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    {"examples": generate_examples, "train": train_network}[options.step](
        options.source, options.out
    )


if __name__ == "__main__":
    main()
