"""Random changes of light, colour and sharpness, for batches of images on any device."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


def chance(probability: Tensor | float, like: Tensor) -> Tensor:
    """(B,) ones with that probability, else zeros. `like` is any (B,) float tensor."""
    return (torch.rand_like(like) < probability).float()


def normal(spread: Tensor, *shape: int) -> Tensor:
    """(B, *shape) normal values, with the standard deviation in the (B,) `spread`."""
    return torch.randn(len(spread), *shape, device=spread.device) * spread.view(-1, *[1] * len(shape))


@dataclass(frozen=True, eq=False)
class Look:
    """How one camera renders one moment, for each of B images."""

    colour: Tensor
    """(B, 3, 3) mixes the channels."""
    offset: Tensor
    """(B, 3) is added to them."""
    blur: Tensor
    """(B, 2) Gaussian spread along x and y, in pixels."""
    grain: Tensor
    """(B,) standard deviation of the noise, in grey levels."""

    def apply(self, images: Tensor) -> Tensor:
        """(B, 3, S, S) floats from 0 to 255, changed."""
        cells = torch.arange(images.shape[-1], device=images.device)
        bands = (-0.5 * ((cells[:, None] - cells) / self.blur[:, :, None, None]) ** 2).softmax(-1)
        images = bands[:, 1:] @ images @ bands[:, :1].mT
        images = torch.baddbmm(self.offset[:, :, None], self.colour, images.flatten(2)).view_as(images)
        return torch.addcmul(images, torch.randn_like(images), self.grain[:, None, None, None]).clamp_(0, 255)


def looks(strength: Tensor, count: int) -> list[Look]:
    """`count` moments of B cameras. A camera's channel order, greyness and resolution hold for all its moments.

    `strength` is (B,): 1 for the usual amount of change, 0 for none.
    """
    identity = torch.eye(3, device=strength.device)
    order = F.one_hot(normal(strength, 3).argsort(), 3).float()
    palette = torch.lerp(identity, order, chance(0.3 * strength, strength)[:, None, None])
    palette = torch.lerp(palette, torch.full_like(palette, 1 / 3), chance(0.2 * strength, strength)[:, None, None])
    coarse = chance(0.45 * strength, strength) * (0.5 + 1.5 * torch.rand_like(strength))
    moments = []
    for _ in range(count):
        brightness, contrast = normal(0.18 * strength, 2, 1).exp().unbind(1)
        tint = normal(0.04 * strength, 3).exp()
        smear = normal(2.0 * chance(0.25 * strength, strength), 2).abs()
        moments.append(
            Look(
                colour=palette * (brightness * contrast * tint)[:, None],
                offset=(110 * brightness * (1 - contrast)).expand(-1, 3),
                blur=torch.hypot(smear, coarse[:, None]).clamp(min=0.05),
                grain=4 * strength * torch.rand_like(strength),
            )
        )
    return moments
