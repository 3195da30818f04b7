import copy
from dataclasses import replace

import pytest
import torch
from torch import nn

from harness.errors import InputError
from trackers.rcft import frozen
from trackers.rcft.architecture import VARIANTS, Architecture
from trackers.rcft.bfn_rep import BlendedNorm, BranchedConv
from trackers.rcft.network import Network
from trackers.rcft.weights import for_training


def batch():
    images, boxes = 255 * torch.rand(2, 2, 2, 3, 64, 64), 15 + 10 * torch.rand(2, 2, 4)
    return *images, boxes, 15 + 10 * torch.rand(2, 2, 3, 4)


def count(network, kind):
    return sum(isinstance(module, kind) for module in network.modules())


def test_dimp50_has_the_published_number_of_parameters():
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in Network(VARIANTS["dimp50"]).parameters()) == 26_083_567


@pytest.mark.parametrize(
    ("architecture", "branched", "batch_free", "fused"),
    [
        (VARIANTS["dimp50"], 0, 0, False),
        (VARIANTS["dimp-rep"], 13, 0, False),
        (VARIANTS["dimp-bfn"], 13, 13, False),
        (VARIANTS["dimp-ffn"], 0, 0, True),
        (VARIANTS["rep-ffn"], 13, 0, True),
        (VARIANTS["rcft"], 13, 13, True),
        (Architecture(norm="instance", stages=(0, 1, 2)), 8, 8, True),
    ],
)
def test_each_variant_has_its_parts_and_merges_into_the_stored_form(architecture, branched, batch_free, fused):
    network = for_training(architecture, None)
    assert (count(network, BranchedConv), count(network, BlendedNorm)) == (branched, batch_free)
    assert (network.fusion is not None) == fused
    Network(architecture).load_state_dict(network.merged().state_dict())


def test_a_wrong_architecture_is_refused():
    with pytest.raises(InputError, match="Did you mean 'group'"):
        Architecture(norm="grup")
    with pytest.raises(InputError, match="stages"):
        replace(Architecture(), stages=(4,))


def test_every_parameter_gets_a_gradient_under_autocast():
    network = for_training(Architecture(), None)
    with torch.autocast("cpu"):
        scores, overlaps = network(*batch())
    assert (scores.shape, overlaps.shape) == ((6, 2, 2, 5, 5), (2, 2, 3))
    assert scores.dtype == overlaps.dtype == torch.float32
    (scores.square().sum() + overlaps.square().sum()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_merging_and_freezing_keep_what_was_trained():
    network = for_training(Architecture(), None).requires_grad_(False)
    for name, parameter in network.named_parameters():
        if name.endswith(("scales", "output.weight", "bias")):
            parameter += 0.1 * torch.randn_like(parameter)
    network.blend(1.0)
    train, test, boxes, proposals = batch()
    network(train, test, boxes, proposals)  # Moves the batch norms' running statistics.
    scores, overlaps = network.eval()(train, test, boxes, proposals)

    fast = frozen.freeze(copy.deepcopy(network).merged(), torch.device("cpu"), torch.float32)
    assert count(fast, nn.BatchNorm2d | nn.BatchNorm1d | BranchedConv) == 0
    features, modulation, template = frozen.study(fast, train[1:], boxes[1, 0])
    filters = fast.initializer(features, boxes[1:])
    for _ in range(5):
        filters = frozen.learn(fast, filters, features, boxes[1], torch.full((2,), 0.5))
    tracked, _, fine, coarse = frozen.look(fast, test[1, :1], filters, template)
    torch.testing.assert_close(tracked, scores[-1, 1, 0], atol=1e-4, rtol=1e-3)
    refined = frozen.refine(fast, 1, fine, coarse, modulation, proposals[1, 0])
    torch.testing.assert_close(refined[:, 4], overlaps[1, 0], atol=1e-4, rtol=1e-3)


def test_refinement_climbs_the_gradient_scaled_by_the_box():
    class Bowl:
        def iou(self, fine, coarse, modulation, boxes):
            return -0.001 * (boxes - torch.tensor([10.0, 20, 30, 40])).square().sum(-1)

    refined = frozen.refine(Bowl(), 1, torch.zeros(2), None, None, torch.tensor([[0.0, 0, 50, 100]]))
    torch.testing.assert_close(refined, torch.tensor([[1, 4, 48, 88, -4.5]]))
