"""HTR network architecture: residual 2D convolutions, then dilated 1D convolutions."""

import copy

import torch
from torch import Tensor, nn

from workbench.core.htr.charset import CHARACTERS
from workbench.core.htr.line_strips import STRIP_HEIGHT
from workbench.core.htr.network import FRAME_WIDTH

_HIDDEN_CHANNELS = 256


def _create_conv_block(
    input_channels: int, output_channels: int, *conv_arguments: int | tuple[int, int]
) -> nn.Sequential:
    """Return Conv-BatchNorm-ReLU; `conv_arguments` are kernel, stride, padding and dilation."""
    return nn.Sequential(
        nn.Conv2d(input_channels, output_channels, *conv_arguments, bias=False),
        nn.BatchNorm2d(output_channels),
        nn.ReLU(inplace=True),
    )


class _ResidualBlock(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


class HtrNetwork(nn.Module):
    """Maps strips (n, 1, STRIP_HEIGHT, width) to (n, channels, 1, width / FRAME_WIDTH).

    The channels are the logits of `CHARACTERS`, of a boundary at each column of the frame, and of a
    non-Latin script. `auxiliary_head` is used only in training, to predict the character at each
    frame.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 32, 6, 2, 2), nn.ReLU(inplace=True))
        self.body = nn.Sequential(
            _create_conv_block(32, 64, 3, 2, 1),
            _ResidualBlock(_create_conv_block(64, 64, 3, 1, 1)),
            _ResidualBlock(_create_conv_block(64, 64, 3, 1, 1)),
            _create_conv_block(64, 128, 3, (2, 1), 1),
            _ResidualBlock(_create_conv_block(128, 128, 3, 1, 1)),
            _create_conv_block(128, _HIDDEN_CHANNELS, (STRIP_HEIGHT // 8, 1)),
            *(
                _ResidualBlock(
                    _create_conv_block(
                        _HIDDEN_CHANNELS, _HIDDEN_CHANNELS, (1, 3), 1, (0, dilation), (1, dilation)
                    )
                )
                for dilation in (1, 2, 1, 3, 1)
            ),
        )
        self.head = nn.Conv2d(_HIDDEN_CHANNELS, len(CHARACTERS) + FRAME_WIDTH + 1, 1)
        self.auxiliary_head = nn.Conv2d(_HIDDEN_CHANNELS, len(CHARACTERS), 1)

    def extract_features(self, strips: Tensor) -> Tensor:
        return self.body(self.stem(strips))

    def forward(self, strips: Tensor) -> Tensor:
        return self.head(self.extract_features(strips))


def export_onnx(network: HtrNetwork, path: str) -> None:
    """Save `network` as ONNX, with a dynamic strip width."""
    torch.onnx.export(
        copy.deepcopy(network).cpu().eval(),
        (torch.zeros(1, 1, STRIP_HEIGHT, 64),),
        path,
        input_names=["strips"],
        output_names=["frames"],
        dynamic_axes={"strips": {3: "width"}},
        opset_version=17,
        dynamo=False,
    )
