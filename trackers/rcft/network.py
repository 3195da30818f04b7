"""The one network behind DiMP50, RCFT and the variants between them."""

import copy

import torch
from torch import Tensor, nn

from trackers.rcft.architecture import Architecture
from trackers.rcft.backbone import ResNet
from trackers.rcft.bfn_rep import BlendedNorm, BranchedConv, batch_free
from trackers.rcft.classifier import Features, FilterInitializer, FilterOptimizer, correlate
from trackers.rcft.fusion import Fusion
from trackers.rcft.iou import IoUNet

TRAINING_ITERATIONS = 5


class Network(nn.Module):
    """Built in the form that tracks and is stored, with ordinary convolutions. `branch` gives the form that trains."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.backbone = ResNet()
        self.features = Features()
        self.initializer = FilterInitializer()
        self.optimizer = FilterOptimizer()
        self.fusion = Fusion() if architecture.fusion else None
        self.iou = IoUNet()
        if architecture.norm != "batch":
            for _, name in self.backbone.sites(architecture.stages):
                channels = len(self.backbone.get_parameter(f"{name}.weight"))
                self.backbone.set_submodule(name, batch_free(architecture.norm, channels))

    def branch(self) -> None:
        """Give the backbone its branches, and start a blend wherever a batch norm is to become batch-free."""
        for conv_name, norm_name in self.backbone.sites(self.architecture.stages):
            conv, norm = self.backbone.get_submodule(conv_name), self.backbone.get_submodule(norm_name)
            if self.architecture.branches and isinstance(conv, nn.Conv2d):
                self.backbone.set_submodule(conv_name, BranchedConv(conv))
            if self.architecture.norm != "batch" and isinstance(norm, nn.BatchNorm2d):
                self.backbone.set_submodule(norm_name, BlendedNorm(norm, self.architecture.norm))

    def blend(self, share: float | Tensor) -> None:
        """Set the batch-free norms' share, from 0 to 1. It changes in place, so a CUDA graph sees it."""
        for module in self.backbone.modules():
            if isinstance(module, BlendedNorm):
                module.share.fill_(share)

    def merged(self) -> "Network":
        """A copy in the form that tracks: branches summed into one kernel, and blends completed."""
        network = copy.deepcopy(self)
        for name, module in list(network.named_modules()):
            if isinstance(module, BranchedConv | BlendedNorm):
                network.set_submodule(name, module.merged())
        return network.eval()

    def forward(self, train: Tensor, test: Tensor, boxes: Tensor, proposals: Tensor) -> tuple[Tensor, Tensor]:
        """Learn each of B targets from its train frames, the first of which is the template, and try the test frames.

        `train` is (B, n, 3, S, S) and `test` (B, m, 3, S, S), RGB from 0 to 255. `boxes` is (B, n, 4) and `proposals`
        (B, m, P, 4), in pixels. Returns each filter iterate's scores, (6, B, m, N, N), and the proposals' predicted
        2 * overlap - 1, (B, m, P).
        """
        batch, trains, tests = *train.shape[:2], test.shape[1]
        layers = self.backbone(torch.cat([train.flatten(0, 1), test.flatten(0, 1)]))
        sizes = [batch * trains, batch * tests]
        (train2, test2), (train3, test3) = (layer.split(sizes) for layer in layers)
        samples, search = (part.unflatten(0, (batch, -1)) for part in self.features(layers[1]).split(sizes))

        iterates = self.optimizer(self.initializer(samples, boxes), samples, boxes, TRAINING_ITERATIONS)
        if self.fusion is not None:
            search = self.fusion(search, self.fusion.remember(samples[:, 0]))
        scores = torch.stack([correlate(search, filters) for filters in iterates])

        modulation = self.iou.modulation(train2[::trains], train3[::trains], boxes[:, :1])
        modulation = modulation.expand(-1, tests, -1, -1).flatten(0, 1)[:, None]
        overlaps = self.iou(*self.iou.describe(test2, test3), modulation, proposals.flatten(0, 1))
        return scores, overlaps.float().unflatten(0, (batch, tests))
