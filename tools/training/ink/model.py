"""The ink network: a small U-Net (Ronneberger et al. 2015) with two heads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASS_COUNT = 4
ORIENTATION_COUNT = 4


def _create_conv_block(
    in_channels: int, out_channels: int, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, 3, stride, dilation, dilation, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


def _upsample_2x(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class InkNetwork(nn.Module):
    """Takes a batch of `space_to_depth` inputs, from images with sides divisible by 16.

    The number in a layer's name is its stride. Nothing is computed at full resolution: each
    stride-2 cell outputs the logits of its four pixels (sub-pixel convolution; Shi et al. 2016).
    """

    def __init__(self) -> None:
        super().__init__()
        self.down2 = nn.Sequential(nn.Conv2d(8, 16, 2), nn.ReLU(inplace=True))
        self.down4 = nn.Sequential(_create_conv_block(16, 32, 2), _create_conv_block(32, 32))
        self.down8 = nn.Sequential(_create_conv_block(32, 48, 2), _create_conv_block(48, 48))
        self.down16 = _create_conv_block(48, 80, 2)
        self.context = nn.ModuleList(
            _create_conv_block(80, 80, dilation=step) for step in (1, 2, 3)
        )
        self.from16, self.up8 = nn.Conv2d(80, 48, 1), _create_conv_block(48, 48)
        self.from8, self.up4 = nn.Conv2d(48, 32, 1), _create_conv_block(32, 32)
        self.from4 = nn.Conv2d(32, 16, 1)
        self.up2 = nn.Sequential(nn.Conv2d(16, 16, 3, 1, 1), nn.ReLU(inplace=True))
        self.classes = nn.Conv2d(16, 4 * CLASS_COUNT, 1)
        self.layout = nn.Conv2d(80, ORIENTATION_COUNT + 1, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the class logits at stride 2 and the layout output at stride 16.

        Class channel 4 * (2 * row + column) + class belongs to that pixel of the cell. The layout
        holds four orientation logits followed by the log2 letter size.
        """
        features2 = self.down2(image)
        features4 = self.down4(features2)
        features8 = self.down8(features4)
        features16 = self.down16(features8)
        for layer in self.context:
            features16 = features16 + layer(features16)
        features8 = self.up8(features8 + _upsample_2x(self.from16(features16)))
        features4 = self.up4(features4 + _upsample_2x(self.from8(features8)))
        features2 = self.up2(features2 + _upsample_2x(self.from4(features4)))
        return self.classes(features2), self.layout(features16)


def fuse_batch_norm(network: InkNetwork) -> None:
    """Fuse each batch normalisation into its convolution, as in the exported network."""
    for block in network.eval().modules():
        if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = nn.utils.fuse_conv_bn_eval(block[0], block[1]), nn.Identity()


def export_onnx(network: InkNetwork, path: str) -> None:
    """Save `network` to `path` as ONNX, with dynamic height and width."""
    dynamic_axes = {2: "height", 3: "width"}
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 8, 33, 33),),
        path,
        input_names=["image"],
        output_names=["classes", "layout"],
        dynamic_axes={"image": dynamic_axes},
        opset_version=17,
        dynamo=False,
    )
