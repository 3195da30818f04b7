import json
import pickle
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from harness.errors import InputError
from trackers import checkpoint
from trackers.siamese.weights import load_network

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.safetensors"


def test_a_checkpoint_keeps_its_tensors_and_records(tmp_path):
    tensors = {"kernel": torch.randn(8, 4, 3, 3).to(memory_format=torch.channels_last), "count": torch.tensor(3)}
    checkpoint.save(tmp_path / "a", tensors, {"tracker": "siamfc", "trained_on": {"folder": ["é"]}})
    loaded = checkpoint.load(tmp_path / "a")
    torch.testing.assert_close(loaded.tensors, tensors, rtol=0, atol=0)
    assert (loaded.tracker, loaded.trained_on, loaded.recipe) == ("siamfc", {"folder": ["é"]}, {})
    checkpoint.save(tmp_path / "b", {**tensors, "count": torch.tensor(4)}, {"tracker": "siamfc"})
    assert checkpoint.load(tmp_path / "b").digest != loaded.digest


def test_eight_bits_take_a_quarter_of_the_space_and_err_by_half_a_level_of_each_channel(tmp_path):
    kernel = torch.randn(64, 64, 3, 3) * torch.logspace(-3, 1, 64)[:, None, None, None]
    tensors = {"kernel": kernel, "table": torch.randn(1, 100, 1, 1)}
    checkpoint.save(tmp_path / "a", tensors, {}, eight_bit=True)
    loaded = checkpoint.load(tmp_path / "a").tensors
    assert (tmp_path / "a").stat().st_size < 0.27 * kernel.nbytes
    assert ((loaded["kernel"] - kernel).abs().amax((1, 2, 3)) <= kernel.abs().amax((1, 2, 3)) / 253).all()
    assert loaded.keys() == tensors.keys() and torch.equal(loaded["table"], tensors["table"])


def test_a_file_of_format_1_still_gives_the_same_features():
    network, loaded = load_network("siamfrn", FORMAT_1)
    image = (torch.arange(3 * 87 * 87.0) * 7 % 256).view(1, 3, 87, 87)
    assert network.embed(image, True).flatten().tolist() == pytest.approx([-0.591, -2.1657, 1.2643, 0.7485], abs=1e-4)
    assert (loaded.trained_on, loaded.recipe["optimiser"]) == ({"folder": ["video0", "video1", "video2"]}, "adamw")


def test_a_newer_format_is_refused(tmp_path):
    save_file({"a": torch.zeros(1)}, tmp_path / "new", {"tracker-harness": json.dumps({"format": 2})})
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        checkpoint.load(tmp_path / "new")


@pytest.mark.parametrize("name", ["a.safetensors", "a.pth"])
@pytest.mark.parametrize(
    "content", [b"", b"not a checkpoint", FORMAT_1.read_bytes()[:-9]], ids=["empty", "text", "cut"]
)
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        checkpoint.load(tmp_path / name)


def test_a_missing_or_oversized_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no checkpoint"):
        checkpoint.load(tmp_path / "absent")
    with pytest.raises(InputError, match="harness train --tracker other"):
        checkpoint.default_weights("other")
    monkeypatch.setattr(checkpoint, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        checkpoint.load(FORMAT_1)


def test_a_pickle_never_runs_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    torch.save({"weight": torch.zeros(1), "extra": Toucher()}, tmp_path / "a.pth")
    (tmp_path / "b.safetensors").write_bytes(pickle.dumps(Toucher()))
    for name in ("a.pth", "b.safetensors"):
        with pytest.raises(InputError, match=name):
            checkpoint.load(tmp_path / name)
    assert not (tmp_path / "touched").exists()
