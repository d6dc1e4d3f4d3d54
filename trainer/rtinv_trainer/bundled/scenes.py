"""Composes what a learner's microphone hears: sentences, single words, held sounds, pauses, and other people."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from rtinv.units import HOP
from rtinv_trainer.bundled import edits
from rtinv_trainer.bundled.clip import UNKNOWN, Clip
from rtinv_trainer.bundled.prosody import restyled
from rtinv_trainer.bundled.speech import Speaker, Take
from rtinv_trainer.bundled.voice import Voice
from rtinv_trainer.conditions import Conditions, pick, speech_level
from rtinv_trainer.noises import wander
from rtinv_trainer.postures.targets import VOWEL_FORMANTS
from rtinv_trainer.textgrids import Interval

FIRST_WORD_FRAMES = 128  # a scene this short is one word or vowel, with no voice before it to compare with
SHORT_SCENE_FRAMES, LONG_SCENE_FRAMES = 512, 2048
_EMPTY_SHARE, _LONG_VOWEL_SHARE = 0.04, 0.07
_EMPTY_START_SHARE = 0.11  # with no voice yet to compare with, any noise is as loud as one
_EASING_FRAMES, _ANTICIPATION_FRAMES = 30, 8
_SHORTEST_HELD_FRAMES = 8
_INTRODUCTION_FRAMES = 120  # of the user, before a quieter voice can be known for another's
_VOWELS = [*VOWEL_FORMANTS, *"iaueɛyøœøœ"]  # the corners, and those that English cannot teach, come more often


class _User:
    """A real or synthetic speaker, who reads or drills."""

    def __init__(self, rng: Generator, speaker: Speaker, level_db: float = 0.0, *, drilling: bool = False) -> None:
        self._speaker, self._level_db = speaker, level_db
        self._voice = Voice(rng) if rng.random() < (0.42 if drilling else 0.08) else None
        self._speed = rng.integers(35, 44 if speaker.child else 48) / 40 if rng.random() < 0.7 else 1.0
        # Readers are calm and quick. Learners are not, and a high voice has few harmonics to show its formants.
        self._restyled = not speaker.child and rng.random() < 0.4
        self._log_pitch, self._slowing = rng.uniform(-0.15, 0.7), rng.uniform(0.9, 1.6)
        # Or the network would take only a clear, periodic voice for the user's.
        self._breath_share = rng.random() ** 2 if rng.random() < 0.1 else 0.0
        self.drilling = drilling or self._voice is not None or rng.random() < 0.12

    def utterance(self, rng: Generator) -> Clip:
        return _at_level(self._said(rng), rng.normal(self._level_db, 2))

    def long_vowel(self, rng: Generator, frames: int) -> Clip:
        take = pick(rng, self._speaker.takes)
        if self._voice or self._speaker.child or not (vowels := _holdable(take, edits.VOWELS)):
            return Voice(rng).say(pick(rng, _VOWELS), frames)
        start, stop, _ = pick(rng, vowels)
        held = edits.hold(rng, take.clip.cut(start, stop), (stop - start) // 2, frames, voiced=True)
        return held.faded(10 ** rng.uniform(1, 3), rng.uniform(200, 1600)).sped_up(self._speed)

    def _said(self, rng: Generator) -> Clip:
        take, voice, child = pick(rng, self._speaker.takes), self._voice, self._speaker.child
        if voice:
            return _vowels(rng, voice) if child or rng.random() < 0.4 else _word_around(rng, take, voice)
        say: Callable[[Generator, Take], Clip] = _sentence
        if self.drilling:
            say = _word if child or rng.random() < 0.7 else _held_sound
        clip = say(rng, take)
        if self._restyled and len(clip) > _SHORTEST_HELD_FRAMES:
            melody = rng.uniform(0, 0.33) * wander(rng, len(clip.samples), 5)[::HOP]  # up to a tone language's
            clip = restyled(clip, np.exp(self._log_pitch + melody), self._slowing)
        if self._breath_share and len(clip):
            clip = edits.hoarse(rng, clip, self._breath_share)
        return clip.sped_up(self._speed)


class Scenes:
    def __init__(self, speakers: Sequence[Speaker], conditions: Conditions, *, taking_turns: bool = True) -> None:
        self._speakers, self._conditions, self._taking_turns = speakers, conditions, taking_turns
        minutes = np.array([sum(len(take.clip) for take in speaker.takes) for speaker in speakers], float)
        self._shares = minutes / minutes.sum()

    def draw(self, rng: Generator, frames: int) -> Clip:
        """What one microphone hears from its start."""
        if rng.random() < (_EMPTY_START_SHARE if frames <= FIRST_WORD_FRAMES else _EMPTY_SHARE):
            clips = []
        elif frames <= FIRST_WORD_FRAMES:
            word = _User(rng, self._speaker(rng), drilling=True).utterance(rng)
            clips = [Clip.silence(int(rng.integers(50))), word]
        elif rng.random() < _LONG_VOWEL_SHARE:
            user = _User(rng, self._speaker(rng))
            vowels = (_at_level(user.long_vowel(rng, min(frames, 1000)), 0) for _ in range(1 + frames // 1024))
            clips = [clip for vowel in vowels for clip in (Clip.silence(rng.choice([0, 10, 40])), vowel)]
        else:
            clips = self._conversation(rng, frames)
        scene = Clip.join([*clips, Clip.silence(frames)]).cut(0, frames)
        _ease_to_rest(scene.labels)
        return Clip(self._conditions.degrade(rng, scene.samples), scene.labels)

    def _conversation(self, rng: Generator, frames: int) -> list[Clip]:
        """One user, or a few who take turns, and now and then a voice from further off."""
        user, spoken_frames = _User(rng, self._speaker(rng)), 0
        overheard, shared = rng.random(2) < ([0.45, 0.8] if frames > 1000 else [0.12, 0.3])
        # Some scenes start in the middle of a sound, and some with a long stretch of the room alone.
        clips = [Clip.silence(int(rng.choice([0, 30, 100, 0.7 * frames], p=[0.3, 0.4, 0.22, 0.08]) * rng.random()))]
        while sum(map(len, clips)) < frames:
            utterance = user.utterance(rng)
            spoken_frames += len(utterance)
            clips += [utterance, _pause(rng, user.drilling)]
            if overheard and spoken_frames > _INTRODUCTION_FRAMES and rng.random() < 0.5:
                clips += [self._other_talker(rng), _pause(rng, False)]
            elif self._taking_turns and shared and not overheard and rng.random() < 0.5:
                user = _User(rng, self._speaker(rng), rng.uniform(-9.5, -2))
        return clips

    def _speaker(self, rng: Generator) -> Speaker:
        return self._speakers[rng.choice(len(self._speakers), p=self._shares)]

    def _other_talker(self, rng: Generator) -> Clip:
        talk = _at_level(_sentence(rng, pick(rng, self._speaker(rng).takes)), -13 - rng.exponential(3.5))
        return Clip(talk.samples, Clip.silence(len(talk)).labels).cut(0, int(rng.integers(100, 800)))


def _at_level(clip: Clip, level_db: float) -> Clip:
    return Clip(clip.samples * np.float32(10 ** (level_db / 20) / speech_level(clip.samples)), clip.labels)


def _pause(rng: Generator, drilling: bool) -> Clip:
    longest = 900 if rng.random() < 0.04 else 70 if drilling else 25
    return Clip.silence(int(longest * rng.random()) + (15 if drilling else 0))


def _excerpt(rng: Generator, take: Take, start: int, stop: int, foreign_chance: float) -> Clip:
    clip = take.clip.cut(max(start, 0), stop)
    if rng.random() < foreign_chance and UNKNOWN not in clip.labels["phone"] and len(clip) > _SHORTEST_HELD_FRAMES:
        return edits.with_foreign_vowels(rng, clip)
    return clip


def _sentence(rng: Generator, take: Take) -> Clip:
    """Up to eight seconds of a take, from the start of one word to the end of another."""
    words = take.words or take.phones
    first = rng.integers(len(words)) if words[-1].stop > 800 and rng.random() < 0.7 else 0
    start = words[first].start - (0 if first else int(rng.integers(30)))
    last = max((i for i, word in enumerate(words) if word.stop < start + 800), default=first)
    stop = words[max(last, first)].stop + (int(rng.integers(25)) if last == len(words) - 1 else 0)
    return _excerpt(rng, take, start, max(stop, start + 10), 0.04).faded(80, 160)


def _word(rng: Generator, take: Take) -> Clip:
    words = take.words or take.phones
    # Long words are said clearly. [θ] is rare, and hard to tell from [s] with no voice before it to compare with.
    thetas = {phone.start for phone in take.phones if phone.label == "TH"}
    appeal = np.array([min(word.stop - word.start, 50) ** 2 * (120 if word.start in thetas else 1) for word in words])
    start, stop, _ = words[rng.choice(len(words), p=appeal / appeal.sum())]
    word = _excerpt(rng, take, min(start, len(take.clip) - 10), max(stop, start + 10), 0.35).faded(120, 400)
    return edits.with_sharper_thetas(rng, word) if start in thetas else word


def _holdable(take: Take, labels: Sequence[str]) -> list[Interval]:
    long_enough = (p for p in take.phones if p.start + _SHORTEST_HELD_FRAMES <= p.stop <= len(take.clip))
    return [phone for phone in long_enough if phone.label in labels]


def _held_sound(rng: Generator, take: Take) -> Clip:
    """A sound of an adult's take kept up for seconds, alone or inside its word."""
    if not (holdable := _holdable(take, (*edits.SONORANTS, *edits.FRICATIVES))):
        return _word(rng, take)
    phone = pick(rng, holdable)
    middle = (phone.start + phone.stop) // 2
    start, stop, _ = next((word for word in take.words if word.start <= phone.start < phone.stop <= word.stop), phone)
    fricative = phone.label in edits.FRICATIVES
    word, moment = _excerpt(rng, take, start, stop, 0.25), middle - start
    held = edits.hold(rng, word, moment, _duration(rng, 150 if fricative else 1000), voiced=not fricative)
    if rng.random() < 0.5 and not fricative:
        return held.faded(rng.uniform(40, 800), rng.uniform(200, 1600))
    return Clip.join(
        [word.cut(0, moment).faded(120, 16), held.faded(16, 16), word.cut(moment, len(word)).faded(16, 400)]
    )


def _vowels(rng: Generator, voice: Voice) -> Clip:
    count = rng.choice([1, 2, 3], p=[0.7, 0.22, 0.08])
    return voice.say("".join(rng.choice(_VOWELS, count)), _duration(rng, 1000) + 30 * (count - 1))


def _word_around(rng: Generator, take: Take, voice: Voice) -> Clip:
    """A synthetic vowel between an adult's real consonants, as in a word of another language."""
    places = [i for i, phone in enumerate(take.phones[1:-1], 1) if phone.label[0] in "AEIOU"]
    if not places:
        return _vowels(rng, voice)
    place = pick(rng, places)
    before, old, after = (take.clip.cut(start, stop) for start, stop, _ in take.phones[place - 1 : place + 2])
    new = voice.say(pick(rng, _VOWELS), int(rng.integers(12, 45)))
    word = Clip.join([before.faded(120, 40), Clip(new.samples * old.samples.std(), new.labels), after.faded(40, 300)])
    word.labels["posture"], word.labels["held"] = gaussian_filter1d(word.labels["posture"], 2, axis=0), 0
    return word


def _duration(rng: Generator, longest: int) -> int:
    """Mostly short, since a second's worth of one sound teaches no more than its start."""
    return int(rng.uniform(20, longest if rng.random() < 0.1 else 120))


def _ease_to_rest(labels: np.ndarray) -> None:
    """The tongue cannot be known in silence: after speech it eases to rest, and it leaves rest just before."""
    frame, speaking = np.arange(len(labels)), labels["speech"] > 0
    last = np.maximum.accumulate(np.where(speaking, frame, -len(labels)))
    upcoming = np.minimum.accumulate(np.where(speaking, frame, 2 * len(labels))[::-1])[::-1]
    fading, rising = (
        0.5 + 0.5 * np.cos(np.pi * np.minimum(distance, 1))[:, None]
        for distance in ((frame - last) / _EASING_FRAMES, (upcoming - frame) / _ANTICIPATION_FRAMES)
    )
    postures = labels["posture"]
    before, after = postures[np.maximum(last, 0)], postures[np.minimum(upcoming, len(labels) - 1)]
    labels["posture"] = rising * after + (1 - rising) * fading * before
