"""One step of a stream with chunks of 10 ms, as a torch module with no state of its own."""

import torch
from torch import Tensor, nn

from rtinv.model import Model
from rtinv.network.walls import BACK, REACH_MM, ROOF
from rtinv_trainer.export.features import Features, constant
from rtinv_trainer.export.state import State, packed, pushed, size_of, unpacked
from rtinv_trainer.network import Network, Outputs


class Step(nn.Module):
    def __init__(self, model: Model, lookahead: int) -> None:
        """`lookahead` is in frames."""
        super().__init__()
        shape, walls = model.description.network, model.engine.walls
        self.features, self.network = Features(model), Network.of(model)
        self.delay_steps = self.features.delay_steps + lookahead
        self._shapes = self.features.shapes | {
            "age": (),
            "loud": (self.delay_steps,),
            "heard": (lookahead + 1, shape.input),
            "past": (lookahead + 1, shape.forward),
            "forward1": (2, 1, 1, shape.forward),
            "forward2": (2, 1, 1, shape.forward),
        }
        self.state_size = size_of(self._shapes)
        self.mean, self.sd = constant(model.tensors["contour_mean"]), constant(model.tensors["contour_sd"])
        self.bounds, self.profiles, self.depths = map(constant, walls)
        self._walled_points = len(walls.depths)

    def forward(self, samples: Tensor, vector: Tensor) -> tuple[Tensor, ...]:
        """The next state, the contours (points, 2) and speech, and the phone's index if the model has phones."""
        state = unpacked(vector, self._shapes)
        age, state["age"] = state["age"], (state["age"] + 1).clamp(max=self.delay_steps)
        features, loud = self.features(samples, state, age)
        state["loud"] = pushed(state["loud"], loud)
        outputs = self._outputs(features, state, age)
        contours = outputs.contour.reshape(-1, 2) * self.sd + self.mean
        speech = state["loud"][:1] if outputs.speech is None else outputs.speech.sigmoid()
        phone = () if outputs.phone is None else (outputs.phone.argmax(-1),)
        return packed(state), self._confined(contours) if self._walled_points else contours, speech, *phone

    def _outputs(self, features: Tensor, state: State, age: Tensor) -> Outputs:
        network = self.network

        def forward(name: str, frame: Tensor, begun: Tensor) -> Tensor:
            output, cells = getattr(network, name)(frame.reshape(1, 1, -1), tuple(state[name]))
            state[name] = torch.stack(cells) * begun  # until its first real frame, a layer stays fresh
            return output.reshape(-1)

        heard = network.take_in(features)
        state["heard"] = pushed(state["heard"], heard)
        state["past"] = pushed(state["past"], forward("forward1", heard, age >= self.features.delay_steps))
        backward1, _ = network.backward1(state["heard"].flip(0)[None])
        layer1 = torch.cat([state["past"].flip(0)[None], backward1], -1)
        backward2, _ = network.backward2(layer1)
        forward2 = forward("forward2", layer1[0, -1], age >= self.delay_steps)
        return network.read_out(torch.cat([forward2, backward2[0, -1]])[None], (None, None))

    def _confined(self, contours: Tensor) -> Tensor:
        contours = contours.clamp(self.bounds[0], self.bounds[1])
        x, y = contours[: self._walled_points].unbind(1)
        x = torch.maximum(x, _wall_at(self.profiles[BACK], y))
        y = torch.minimum(y, _wall_at(self.profiles[ROOF], x) - self.depths)
        return torch.cat([torch.stack([x, y], 1), contours[self._walled_points :]])


def _wall_at(profile: Tensor, position_mm: Tensor) -> Tensor:
    position = (position_mm + REACH_MM).clamp(0, 2 * REACH_MM)
    cell = position.floor().clamp(max=2 * REACH_MM - 1)
    low, high = (profile.index_select(0, cell.long() + step) for step in (0, 1))
    return low + (position - cell) * (high - low)
