import numpy as np
import pytest
import torch

from rtinv.model_file import Description
from rtinv.network.shape import Shape
from rtinv_trainer.bundled.playlist import Diet, Playlist
from rtinv_trainer.bundled.tapes import Heard, Tapes
from rtinv_trainer.network import Chunking, Network

DESCRIPTION = Description({"tongue": 1}, Shape(4, 4, 4, ()), cepstra=1)


def features_of_scene(number, frames):
    return np.random.default_rng(number).standard_normal((frames, 1, 3)).astype(np.float16)


def numbered_scene(rng, frames):
    number = int(rng.integers(2**40))
    labels = {"scene": np.full(frames, number), "frame": np.arange(frames), "frames": np.full(frames, frames)}
    return Heard(features_of_scene(number, frames), labels, follows=False)


class MadeHere(Tapes):
    """A spawned process could not import this module."""

    def made_ahead(self, workers):
        return iter(self)


def playlist(network, diet):
    return Playlist([network], MadeHere(numbered_scene, {128: 0.5, 512: 0.5}, seed=0), diet, np.random.default_rng(0))


@torch.no_grad()
def test_a_stretch_goes_on_from_its_scenes_last_and_a_scene_starts_afresh():
    torch.manual_seed(0)
    network = Network(DESCRIPTION)
    network.forward1.bias_hh_l0[4:8] = 5  # so that it remembers for long
    playing, checked = playlist(network, Diet(3072, 1)), set()
    for _ in range(40):
        (outputs,), labels, _ = playing.play()
        assert (labels["scene"] == labels["scene"][:, :1]).all() and (labels["frame"].diff() == 1).all()
        number, last, frames = (labels[name][0, -1].item() for name in ("scene", "frame", "frames"))
        so_far = torch.tensor(features_of_scene(number, frames)[None, : last + 1, 0]).float()
        torch.testing.assert_close(outputs.carry[0][1][0, 0], network(so_far, Chunking(1, 0)).carry[0][1][0, 0])
        checked.add(last)
    assert len(checked) > 3


@pytest.mark.parametrize("replays", [1, 4])
@torch.no_grad()
def test_fresh_scenes_come_at_the_pace_of_the_diet(replays):
    playing, scenes, played = playlist(Network(DESCRIPTION), Diet(8192, replays)), {}, 0
    for _ in range(300):
        labels = playing.play().labels
        scenes |= zip(labels["scene"][:, 0].tolist(), labels["frames"][:, 0].tolist(), strict=True)
        played += labels["scene"].numel()
    first_stock = 8192 // 64 * 2048
    assert 0.5 < (sum(scenes.values()) - first_stock) / (played / replays) <= 1
