import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtinv import RtinvError
from rtinv.pool import StreamPool
from tests.support import assert_same_frames

PLACES = 6
JOIN = st.tuples(st.sampled_from([8000, 11025, 16000, 16001, 44100, 48000]), st.sampled_from([0, 10, 20, 70, 200]))
# For one place in one round: who joins if it is free, how many ms they say, and whether they then go.
TURN = st.tuples(JOIN, st.sampled_from([None, 0, 3, 10, 10, 25, 140]), st.sampled_from([*["stay"] * 9, "end", "leave"]))


@given(st.lists(st.tuples(*[TURN] * PLACES), min_size=8, max_size=25), st.sampled_from([10, 10, 30]))
def test_each_member_gets_the_frames_of_a_stream_of_its_own(model, speech, rounds, chunk_ms):
    pool, rng = StreamPool(model, PLACES, longest_lookahead_ms=200, chunk_ms=chunk_ms), np.random.default_rng(0)
    pool._memory.work.records[1:] = np.nan  # fresh memory may hold anything
    present = {}
    for turns in rounds:
        sounds, ending, expected = {}, set(), []
        for place, ((rate, lookahead_ms), ms, then) in enumerate(turns):
            if place not in present:
                alone = model.stream(rate=rate, lookahead_ms=lookahead_ms, chunk_ms=chunk_ms)
                present[place] = pool.join(rate, lookahead_ms), alone
            member, alone = present[place] if then == "stay" or ms is None else present.pop(place)
            if ms is not None and then == "leave":
                pool.leave(member)
            elif ms is not None:
                sounds[member] = speech[rng.integers(40_000) :][: ms * alone.rate // 1000]
                ending |= {member} if then == "end" else set()
                expected.append((alone.flush if then == "end" else alone.push)(sounds[member]))
        for frames, own in zip(pool.push(sounds, ending), expected, strict=True):
            assert np.isfinite(frames.points).all()
            assert_same_frames(frames, own)


def test_a_place_holds_under_a_megabyte(model):
    assert StreamPool(model, 100, longest_lookahead_ms=200).bytes_per_place < 1e6


def test_what_does_not_fit_the_pool_is_refused(model, speech):
    pool = StreamPool(model, 1, longest_lookahead_ms=50)
    with pytest.raises(RtinvError, match="at most 50 ms"):
        pool.join(16000, 60)
    member = pool.join(16000, 50)
    with pytest.raises(RtinvError, match="places are taken"):
        pool.join(16000, 0)
    for samples in (speech.astype(float), speech[:, None]):
        with pytest.raises(RtinvError, match="mono float32"):
            pool.push({member: samples})
    [frames] = pool.push({member: speech}, ending=[member])
    assert_same_frames(frames, model.invert(speech, rate=16000, lookahead_ms=50))
    with pytest.raises(RtinvError, match="has left"):
        pool.push({member: speech})
    with pytest.raises(RtinvError, match="no memory"):
        StreamPool(model, 10**12, longest_lookahead_ms=50)
