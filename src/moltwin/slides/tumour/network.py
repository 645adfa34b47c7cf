"""DeepLabV3+ (Chen et al., 2018) on a ResNet-18 encoder (He et al., 2016)."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from moltwin.errors import InputError
from moltwin.slides.tumour.inference import GRID, STRIDE

_RATES = (1, 2, 4)  # wider ones would see only padding in a training crop
# A fixed window stands in for pooling the whole image, so that a mask does not depend on tiling.
_POOL = 15
_IMAGENET_MEAN, _IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _convolution(before: int, after: int, size: int, stride: int = 1, rate: int = 1) -> nn.Conv2d:
    return nn.Conv2d(before, after, size, stride, size // 2 * rate, rate, bias=False)


def _unit(before: int, after: int, size: int = 1, rate: int = 1) -> nn.Sequential:
    convolution = _convolution(before, after, size, rate=rate)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    """Attributes here and in `Encoder` have the names that published weights use."""

    def __init__(self, before: int, after: int, stride: int, rates: tuple[int, int]) -> None:
        super().__init__()
        self.conv1, self.bn1 = (
            _convolution(before, after, 3, stride, rates[0]),
            nn.BatchNorm2d(after),
        )
        self.conv2, self.bn2 = _convolution(after, after, 3, 1, rates[1]), nn.BatchNorm2d(after)
        shortcut = [_convolution(before, after, 1, stride), nn.BatchNorm2d(after)]
        self.downsample = nn.Sequential(*(shortcut if before != after else []))

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return torch.relu_(change + self.downsample(x))


def _stage(before: int, after: int, stride: int, rate: int = 1) -> nn.Sequential:
    first = _Residual(before, after, stride, (1, rate))
    return nn.Sequential(first, _Residual(after, after, 1, (rate, rate)))


class Encoder(nn.Module):
    """ResNet-18, whose last stage is dilated instead of strided."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.width = width
        self.conv1, self.bn1 = _convolution(3, width, 7, 2), nn.BatchNorm2d(width)
        self.layer1, self.layer2 = _stage(width, width, 1), _stage(width, 2 * width, 2)
        self.layer3 = _stage(2 * width, 4 * width, 2)
        self.layer4 = _stage(4 * width, 8 * width, 1, rate=2)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            weights = {k: v for k, v in load_file(path).items() if not k.startswith("fc.")}
            encoder = cls(len(weights["conv1.weight"]))
            encoder.load_state_dict(weights)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{path} holds no ResNet-18. Give a .safetensors file with timm's or torchvision's "
                "names for the weights."
            ) from error
        return encoder

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.layer1(functional.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1))
        return fine, self.layer4(self.layer3(self.layer2(fine)))


class DeepLab(nn.Module):
    """From N x 3 x H x W in 0 to 1, to the log odds of tumour at every `GRID` pixels."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, width = encoder, encoder.width
        # The first filters suit any picture, and their gradients cost the most for their worth.
        for early in (encoder.conv1, encoder.bn1, encoder.layer1):
            early.requires_grad_(False)
        self.mean = nn.Buffer(torch.tensor(_IMAGENET_MEAN)[:, None, None])
        self.sd = nn.Buffer(torch.tensor(_IMAGENET_SD)[:, None, None])
        self.narrow = _unit(8 * width, 2 * width)
        pool = nn.AvgPool2d(_POOL, 1, _POOL // 2, count_include_pad=False)
        self.pyramid = nn.ModuleList([
            _unit(2 * width, width),
            *(_unit(2 * width, width, 3, rate) for rate in _RATES),
            nn.Sequential(pool, _unit(2 * width, width)),
        ])  # fmt: skip
        self.merge = _unit(len(self.pyramid) * width, width)
        self.detail = _unit(width, width // 2)
        self.decoder = nn.Sequential(
            _unit(width + width // 2, width, 3), _unit(width, width, 3), nn.Conv2d(width, 1, 1)
        )

    def forward(self, rgb: Tensor) -> Tensor:
        fine, deep = self.encoder((rgb - self.mean) / self.sd)
        deep = self.narrow(deep)
        context = self.merge(torch.cat([branch(deep) for branch in self.pyramid], 1))
        context = functional.interpolate(context, scale_factor=STRIDE // GRID, mode="bilinear")
        scores: Tensor = self.decoder(torch.cat([context, self.detail(fine)], 1))
        return scores

    def loss(self, rgb: Tensor, masks: Tensor) -> Tensor:
        shares = functional.avg_pool2d(masks[:, None].float(), GRID)
        return functional.binary_cross_entropy_with_logits(self(rgb).float(), shares)
