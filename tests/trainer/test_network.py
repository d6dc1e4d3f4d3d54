import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rtinv import RtinvError
from rtinv.model_file import Description
from rtinv.network.shape import Shape
from rtinv_trainer.network import Chunking, Network
from rtinv_trainer.optimiser import muon_with_adam
from rtinv_trainer.training import Training

SMALL = Description({"tongue": 2}, Shape(8, 12, 6, (8,)))


def small_network():
    torch.manual_seed(0)
    return Network(SMALL)


def test_the_published_network_has_its_published_size():
    weights = sum(parameter.numel() for parameter in Network(Description({"tongue": 50})).parameters())
    assert round(weights / 1e6, 1) == 3.9


@given(st.integers(1, 25), st.integers(0, 9), st.integers(1, 20))
def test_padding_changes_nothing(chunk, lookahead, length):
    network, features = small_network(), torch.randn(2, 20, 39)
    padded = network(features, Chunking(chunk, lookahead), torch.tensor([20, length])).contour
    torch.testing.assert_close(
        padded[1, :length], network(features[1:, :length], Chunking(chunk, lookahead)).contour[0]
    )


def test_the_carry_continues_a_sound():
    network, features, chunking = small_network(), torch.randn(2, 20, 39), Chunking(5, 0)
    second = network(features[:, 10:], chunking, carry=network(features[:, :10], chunking).carry)
    torch.testing.assert_close(second.contour, network(features, chunking).contour[:, 10:])


def train(checkpoint, reports, scale=1.0):
    network = small_network()
    features = torch.randn(4, 10, 39)
    training = Training(network, muon_with_adam(network, 0.03, 0.0), checkpoint)

    def losses():
        return {"contour": scale * (network(features, Chunking(1, 2)).contour - features[..., :4]).square().mean()}

    return network, [
        report["contour"] for _, report in zip(range(reports), training.run(losses, 120, 40), strict=False)
    ]


def test_training_learns_and_resumes_to_the_same_weights(tmp_path):
    unbroken, losses = train(tmp_path / "unbroken.pt", 3)
    train(tmp_path / "broken.pt", 1)
    resumed, _ = train(tmp_path / "broken.pt", 3)
    assert losses[-1] < losses[0] / 3
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_a_nan_loss_stops_training_and_spares_the_checkpoint(tmp_path):
    train(tmp_path / "run.pt", 1)
    saved = (tmp_path / "run.pt").read_bytes()
    with pytest.raises(RtinvError, match="not finite at step 40"):
        train(tmp_path / "run.pt", 1, scale=float("nan"))
    assert (tmp_path / "run.pt").read_bytes() == saved
