"""A light U-Net that predicts, on a grid, a centre score and the rays of the nucleus there."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from moltwin.kernels.stars import RAYS
from moltwin.slides.nuclei.batches import Batches
from moltwin.slides.training.loop import as_input, quick_precision

_BATCH = 8
_RAY_WEIGHT = 0.15
_USUAL_RAY = 5.0  # pixels


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class StarNetwork(nn.Module):
    def __init__(self, fine: int = 32, middle: int = 64, coarse: int = 96) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(3, fine, 4, 2), _layer(fine, fine))
        self.middle = nn.Sequential(_layer(fine, middle, stride=2), _layer(middle, middle))
        self.coarse = nn.Sequential(
            _layer(middle, coarse, stride=2),
            _layer(coarse, coarse),
            _layer(coarse, coarse),
            _layer(coarse, middle, 1),
        )
        self.rising = nn.Sequential(_layer(middle, middle), _layer(middle, fine, 1))
        self.last = nn.Sequential(_layer(fine, fine), _layer(fine, fine))
        self.head = nn.Conv2d(fine, 1 + RAYS, 1)

    def hidden_weights(self) -> list[torch.Tensor]:
        return [m.weight for m in self.modules() if isinstance(m, nn.Conv2d)][1:-1]

    def raw(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logit of the score, and the rays."""
        fine = self.fine(4 * images - 2.4)
        middle = self.middle(fine)
        middle = middle + functional.interpolate(self.coarse(middle), scale_factor=2.0)
        fine = fine + functional.interpolate(self.rising(middle), scale_factor=2.0)
        maps = self.head(self.last(fine)).float()
        return maps[:, :1] - 2, _USUAL_RAY + 2 * maps[:, 1:]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        logits, rays = self.raw(images)
        return torch.cat([logits.sigmoid(), rays], dim=1)

    def loss(self, batches: Batches, rng: np.random.Generator) -> torch.Tensor:
        """Cross-entropy of the depth, plus the rays' error weighted towards centres."""
        images, wanted = batches.draw(_BATCH, rng)
        targets = torch.from_numpy(wanted).permute(0, 3, 1, 2)
        depth = targets[:, :1]
        with quick_precision():
            logits, rays = self.raw(as_input(images))
        ray_error = ((rays - targets[:, 1:]).abs() * depth).sum() / (RAYS * depth.sum() + 1)
        return functional.binary_cross_entropy_with_logits(logits, depth) + _RAY_WEIGHT * ray_error
