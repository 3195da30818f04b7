"""Frames on their way to a GPU. Without one, CUDA's few calls are stand-ins and everything else is real."""

import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from harness.errors import InputError
from harness.running import engine, stackers
from harness.running.decoding import decode_image
from harness.running.gpu_decoding import GpuDecoder, has_nvjpeg
from harness.running.interface import Traits
from harness.running.protocols import Plan
from harness.suites.model import Footage, Sequence
from tests.running.pictures import DAMAGED, PICTURE, SOUND, encoded
from tests.running.scenes import alive, wait_until

CUDA = torch.cuda.is_available()
DEVICE = "cuda:0" if CUDA else "cpu"
FILES = SOUND | {"larger": encoded(PICTURE.resize((900, 700)))}
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def children(pid=None):
    tasks = Path(f"/proc/{pid or os.getpid()}/task")
    pids = [int(child) for task in tasks.iterdir() for child in (task / "children").read_text().split()]
    return [pid for pid in pids if b"stackers" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@pytest.fixture(autouse=True)
def cuda(monkeypatch):
    monkeypatch.setattr(stackers, "WORTH_STARTING", 1)
    if CUDA:
        return

    def decode_jpeg(files, mode, device):
        return [torch.from_numpy(decode_image(file.numpy().tobytes(), "")).permute(2, 0, 1) for file in files]

    empty = torch.empty
    monkeypatch.setitem(sys.modules, "torchvision.io", mock.Mock(decode_jpeg=decode_jpeg))
    monkeypatch.setattr("harness.running.gpu_decoding._side_stream", mock.Mock())
    monkeypatch.setattr(torch, "cuda", mock.MagicMock(mem_get_info=lambda device: (1 << 30, 1 << 30)))
    monkeypatch.setattr(torch.Tensor, "record_stream", mock.Mock())
    monkeypatch.setattr(torch, "empty", lambda *shape, pin_memory=False, **options: empty(*shape, **options))


@pytest.fixture
def paths(tmp_path):
    for name, data in (FILES | DAMAGED).items():
        (tmp_path / name).write_bytes(data)
    return tuple(str(tmp_path / name) for name in FILES)


@contextlib.contextmanager
def in_processes(name, path):
    """A decoder whose processes are ready, and that fails if this process reads a frame."""
    with contextlib.closing(GpuDecoder(DEVICE, name, 4)) as decoder:
        decoder.images((path,))
        wait_until(lambda: len(decoder._stackers._idle) == 4)
        with mock.patch("harness.running.stacks.read_bytes", side_effect=AssertionError):
            yield decoder


@pytest.mark.parametrize("name", ["libjpeg", "nvjpeg", "libjpeg+nvjpeg"])
def test_every_kind_of_frame_comes_alike_in_any_batch_from_threads_and_processes(tmp_path, paths, name):
    if CUDA and name != "libjpeg" and not has_nvjpeg():
        pytest.skip("needs torchvision")
    alone = [GpuDecoder(DEVICE, name, 1).images((path,))[0] for path in paths]
    for frame, data in zip(alone, FILES.values(), strict=True):
        error = np.abs(frame.cpu().numpy() - decode_image(data, "").astype(int)).mean()
        assert error < 10 if CUDA else error == 0
    for bad in DAMAGED:
        with pytest.raises(InputError, match=bad):
            GpuDecoder(DEVICE, name, 1).images((paths[0], str(tmp_path / bad)))
    assert all(map(torch.equal, GpuDecoder(DEVICE, name, 1).images(paths * 3), alone * 3))
    orders = np.random.default_rng(0).integers(len(paths), size=(24, 12))
    with in_processes(name, paths[0]) as decoder, ThreadPoolExecutor(4) as pool:
        for bad in [*DAMAGED, "missing"]:
            with pytest.raises(InputError, match=bad):
                decoder.images((paths[0], str(tmp_path / bad)))
        batches = pool.map(decoder.images, [tuple(paths[index] for index in order) for order in orders])
        for order, frames in zip(orders, list(batches), strict=True):
            assert all(torch.equal(frame, alone[index]) for index, frame in zip(order, frames, strict=True))
    assert not children()


def test_a_thread_takes_over_from_a_process_that_was_killed(paths, caplog):
    with contextlib.closing(GpuDecoder(DEVICE, "libjpeg", 4)) as decoder:
        expected = decoder.images(paths)
        wait_until(lambda: len(decoder._stackers._idle) == 4)
        for pid in (pids := [each._process.pid for each in decoder._stackers._idle]):
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not any(map(alive, pids)))
        for _ in range(5):
            assert all(map(torch.equal, decoder.images(paths), expected))
    assert caplog.text.count("has ended") == 4


def test_the_processes_end_with_a_parent_that_is_killed():
    script = (
        "import time; from harness.running.stackers import Stackers\n"
        "stackers = Stackers(4); stackers._start(); print(flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        pids = children(parent.pid)
        parent.kill()
    assert len(pids) == 4
    wait_until(lambda: not any(map(alive, pids)))


def test_the_engine_hands_over_each_frame_and_leaves_no_process(paths, monkeypatch):
    class Looking:
        traits = Traits(device=DEVICE)

        def start(self, slots, frames, boxes):
            wait_until(lambda: len(decoders[0]._stackers._idle) == 4)

        def step(self, slots, frames):
            return [[int(frame.sum()), 1, 1, 1] for frame in frames]

    decoders = [GpuDecoder(DEVICE, "libjpeg", 4)]
    monkeypatch.setattr(engine, "make_decoder", lambda *_: decoders[0])
    sequences = [Sequence(name, np.ones((len(paths) * 4, 4)), partial(Footage, paths * 4)) for name in "abc"]
    sums = [decode_image(data, "").sum() for data in FILES.values()] * 4
    found = [
        each.trajectories[0].regions[1:, 0].tolist() for each in engine.track(Looking(), sequences, Plan("one-pass"))
    ]
    assert found == [sums[1:]] * 3
    assert not children()
