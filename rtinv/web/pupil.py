"""The page's end of the server: one pupil's input, target and tries.

The page sends orders as JSON, and gets frames and news as msgpack. It holds all that must outlast a connection.
"""

import asyncio
from typing import Any

import msgpack
import msgspec

from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.practice import Target, recorded_target
from rtinv.practice.utterances import Utterance, Utterances
from rtinv.web.client import Client, parsed
from rtinv.web.feed import Sound
from rtinv.web.studio import describe_target, from_pcm, key_of, to_pcm
from rtinv.web.voice import Greeting, Rate, Voice
from rtinv.wire import encode


class Order(msgspec.Struct, tag_field="do", tag=str.lower):
    pass


class Follow(Order):
    """Take the engine's input."""


class Speak(Order):
    """Take the float32 sound that follows."""

    rate: Rate
    aloud: bool = False  # the page is also playing it


class Rest(Order):
    """Take no input."""


class Aim(Order):
    """At one of the server's targets, at a sound that the page brings, or at nothing."""

    key: str | None = None
    label: str = ""
    sound: bytes | None = None


class Playing(Order):
    on: bool


class Answer(Order):
    """Only the page's own script can say that it keeps up: a browser answers pings for a frozen page."""


_ORDERS = Follow | Speak | Rest | Aim | Playing | Answer
_QUESTION = msgpack.packb({"news": "question"})


class Pupil(Client):
    _utterances: Utterances | None = None
    _playing = _aloud = False

    async def converse(self) -> None:
        self._tell("welcome")  # a full server opens the socket too, if only to say why it closes it
        try:
            await super().converse()
        finally:
            self._make_sound(playing=False, aloud=False)

    def ask(self) -> None:
        self.line.send([_QUESTION])

    async def obey(self, text: str) -> None:
        order = parsed(text, _ORDERS)
        if self.voice and not isinstance(order, Answer):
            await self.voice.caught_up()  # an order is about the sound that follows it
        match order:
            case Answer():
                self.outbox.answered()
            case Playing(on):
                self._make_sound(playing=on, aloud=self._aloud)
            case Aim():
                await self._aim(order)
            case _:
                self._switch_input(order)

    def _switch_input(self, order: Order) -> None:
        self.drop_input()
        if self._utterances:
            self._report(self._utterances.finish())
        self._utterances = None
        self._make_sound(playing=self._playing, aloud=isinstance(order, Speak) and order.aloud)
        if isinstance(order, Speak):
            self.voice = Voice(self.studio, self.classroom, Greeting(order.rate, "f32le"), self._show)
            self._utterances = Utterances(self.voice.rate)
        elif isinstance(order, Follow) and self.feed:
            self._utterances = Utterances(self.feed.rate)
            self.feed.join(self)

    def _make_sound(self, *, playing: bool, aloud: bool) -> None:
        if playing and not self._playing and self._utterances:
            self._report(self._utterances.finish())
        self._playing, self._aloud = playing, aloud
        if self.feed:
            (self.feed.playing.add if playing or aloud else self.feed.playing.discard)(self)

    async def _aim(self, aim: Aim) -> None:
        target: Target | None = self.studio.targets.get(aim.key or "")
        if aim.sound is not None:
            try:
                target = await asyncio.to_thread(recorded_target, self.studio.model, aim.label, from_pcm(aim.sound))
            except RtinvError as error:
                self._tell("unusable", key=aim.key, cause=str(error))
                return
        if self._utterances:
            self._utterances.abandon()  # it was a try at something else
        self.aim_at(target)
        self._tell("target", target=target and describe_target(target))

    async def hear(self, voice: Voice, data: bytes) -> None:
        for piece in voice.turns(data):
            await voice.hear(piece)

    def follow(self, frames: Frames, sound: Sound) -> None:
        assert self.feed
        self._show(frames[:], sound, self.feed.stream_id)  # its own copy, for its own verdicts

    def _show(self, frames: Frames, sound: Sound, stream_id: str) -> None:
        if self._playing or not self._utterances:
            return
        for samples, position in sound:
            self._utterances.hear(samples, position)
        if len(frames):
            frames.practice = self.coach.judge(frames) if self.coach else None
            self.outbox.offer(encode(frames, stream_id))
            self._report(self._utterances.take(frames))

    def _report(self, utterances: list[Utterance]) -> None:
        target = self.coach and {"key": key_of(self.coach.target), "label": self.coach.target.label}
        for sound, distance_mm, hit in utterances:
            self._tell("utterance", sound=to_pcm(sound), distance=distance_mm, hit=hit, target=target)

    def _tell(self, news: str, **fields: Any) -> None:
        self.outbox.tell(msgpack.packb({"news": news, **fields}))
