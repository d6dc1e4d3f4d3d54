import shutil
import tracemalloc

import h5py
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rtinv
from rtinv import RtinvError
from rtinv.features.mfcc import features_of
from rtinv_trainer.corpus.file import Corpus, CorpusWriter, Excerpt, Span
from rtinv_trainer.corpus.splits import Split, divided, minutes_of, sentences_of
from rtinv_trainer.evaluation.scores import Hearing, mean_shape_trial, run_trial
from rtinv_trainer.fitting.fit import Plan, prepared, train_model
from rtinv_trainer.fitting.statistics import Statistics
from rtinv_trainer.network import Chunking, Network
from rtinv_trainer.recipes import BUILT_IN, load_recipe
from tests.reference import float_contours
from tests.support import rms
from tests.trainer.lab import SMALL_NETWORK, small_corpus, sound

PUBLISHED = {"st": 11, "mt": 11, "st-ae": 11, "mt-ae": 11, "st-1": 1, "st-3": 3, "st-5": 5, "st-7": 7}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    with Corpus(small_corpus(tmp_path_factory.mktemp("fitting"))) as corpus:
        yield corpus


def small(name, **method):
    return load_recipe(name, {"network": SMALL_NETWORK, "method": method})


def trained(corpus, path, recipe, report=lambda _: None, **plan):
    train_model(corpus, Plan(recipe, device="cpu", **plan), path, report)
    return rtinv.load(path)


def copies_of(take, path, names, parts, phones):
    with h5py.File(path, "w") as file:
        writer = CorpusWriter(file)
        for name in names:
            writer.add(name, take, [Span(0, len(take))])
        writer.finish(parts, phones, {})
    return Corpus(path)


def repeated(corpus, path, names):
    """A corpus whose takes, of these names, are all the first of another."""
    return copies_of(corpus.read(corpus.takes[0].span), path, names, corpus.parts, list(corpus.phones))


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_published_variant_trains_and_runs_in_the_engine_as_in_torch(corpus, tmp_path, name):
    model = trained(corpus, tmp_path / "m", small(f"paper-{name}", steps=15, learning_rate=0.01))
    description = model.description
    assert (description.context, bool(description.phones)) == (PUBLISHED[name], "mt" in name)
    assert description.network.decoder[:1] == ((16,) if "ae" in name else ())
    for lookahead_ms, chunking in ((None, Chunking(1000, 0)), (20, Chunking(1, 2))):
        frames = model.invert(sound(), rate=16_000, lookahead_ms=lookahead_ms)
        reference = float_contours(model, sound(), 16_000, chunking)[:, :3]
        assert rms(frames.tongue - reference) < 0.05 < reference.std(0).min() / 5
    assert model.invert(np.r_[np.zeros(8000), sound()], rate=16_000).speech[[10, 90]].round().tolist() == [0, 1]


def test_the_published_recipes_have_the_published_settings():
    recipe = load_recipe("paper-mt")
    assert (recipe.network.input, recipe.network.forward, recipe.network.dense) == (300, 300, (300, 300))
    method = recipe.method
    assert (method.learning_rate, method.batch, method.epochs, method.patience) == (0.001, 10, 300, 5)
    assert (recipe.phone_weight, method.neighbours) == (1, 30)
    assert set(BUILT_IN) == {"live", "adapt", *(f"paper-{name}" for name in PUBLISHED)}


def test_an_epoch_sees_each_sentence_once(corpus):
    *_, course = prepared(corpus, Plan(small("paper-st", batch=3)))
    for epoch in (0, 1):
        seen = [make().source for step in range(3) for make in course.lesson(3 * epoch + step).examples]
        assert sorted(seen) == sentences_of(course.material.sets.train)


def test_local_statistics_serve_the_targets_but_not_the_model(corpus):
    model, _, course = prepared(corpus, Plan(small("paper-st", neighbours=0)))
    train, examples = course.material.sets.train, [make() for make in course.lesson(0).examples]
    for take in train:
        targets = np.concatenate([example.target for example in examples if example.source in take.sentences])
        np.testing.assert_allclose([targets.mean(0), targets.std(0) - 1], 0, atol=1e-3)
    points = [np.concatenate([corpus.read(span).points for span in take.sentences]) for take in train]
    np.testing.assert_allclose(model.tensors["contour_mean"], np.concatenate(points).mean(0), atol=1e-3)
    np.testing.assert_allclose(model.tensors["contour_sd"], np.concatenate(points).std(0), atol=1e-3)
    local = Statistics(corpus, train).local(1)[train[3]]
    np.testing.assert_allclose(local.mean, np.concatenate(points[2:5]).mean(0), atol=1e-3)


def test_training_stops_after_five_epochs_without_gain_and_keeps_the_best(corpus, tmp_path):
    model = trained(corpus, tmp_path / "m", small("paper-st-1", learning_rate=0.03))
    log = EventAccumulator(str(tmp_path / "m.work")).Reload().Scalars("validation/loss")
    best = min(log, key=lambda event: event.value)
    assert model.description.recipe["steps"] == best.step + 5
    shorter = trained(corpus, tmp_path / "shorter", small("paper-st-1", learning_rate=0.03, steps=best.step))
    assert shorter.identity == model.identity


def test_without_phones_a_multi_task_recipe_is_its_single_task_one(tmp_path):
    with Corpus(small_corpus(tmp_path, takes=3, labelled=False)) as corpus:
        models = [trained(corpus, tmp_path / name, small(name, steps=3)) for name in ("paper-st", "paper-mt")]
    assert models[0].identity == models[1].identity


def test_live_learns_the_tongue_and_speech_and_takes_the_smallest_lookahead(corpus, tmp_path):
    model = trained(corpus, tmp_path / "m", small("live", steps=120, batch=8, frames=60, learning_rate=0.01))
    sets, own = divided(corpus, Split()), model.description.lookahead_ms

    def error(takes, lookahead_ms):
        return run_trial(model, corpus, sentences_of(takes), Hearing(lookahead_ms)).tongue.mean

    assert error(sets.test, 20) < 0.5 * mean_shape_trial(model, corpus, sentences_of(sets.test)).tongue.mean
    limit = 1.1 * error(sets.validate, None)
    assert error(sets.validate, own) <= limit and (own == 0 or error(sets.validate, own - 10) > limit)
    assert model.stream().lookahead_ms == own and set(model.shapes) == {"sil", "a", "s"}
    speech = model.invert(np.r_[sound(), np.zeros(16_000)], rate=16_000, lookahead_ms=20).speech
    assert speech[20:80].mean() > 0.7 and speech[130:].mean() < 0.3


def test_adapting_keeps_what_was_learned_and_takes_the_corpus_own_parts(corpus, model, tmp_path):
    adapted = trained(corpus, tmp_path / "m", load_recipe("adapt", {"method": {"steps": 20, "batch": 2}}), base=model)
    description = adapted.description
    assert description.parts == corpus.parts and not description.walls and not description.anatomy
    before, after = (each.weights["forward1.weight_ih_l0"].ravel() for each in (model, adapted))
    assert 0.9 < np.corrcoef(before, after)[0, 1] < 1
    test = sentences_of(divided(corpus, Split()).test)
    assert run_trial(adapted, corpus, test, Hearing()).tongue.mean < mean_shape_trial(adapted, corpus, test).tongue.mean


def test_an_adapted_network_starts_by_hearing_what_its_base_does(corpus, model):
    untrained, network, _ = prepared(corpus, Plan(load_recipe("adapt", {"context": 3}), base=model))
    heard = [
        each.take_in(torch.tensor(features_of(owner.engine.front, sound()))).detach().numpy().ravel()
        for each, owner in ((network, untrained), (Network.of(model), model))
    ]
    assert np.corrcoef(heard)[0, 1] > 0.85


def numbered(path, frames):
    """A corpus of one take of noise, whose tongue's coordinates are the frame's number."""
    audio = np.random.default_rng(0).uniform(-0.1, 0.1, 160 * frames)
    points = np.arange(frames)[:, None, None] * np.ones((2, 2))
    take = Excerpt(audio, points, np.zeros(frames, int), np.ones(frames, bool))
    return copies_of(take, path, ["take"], {"tongue": 2}, ["a"])


@pytest.mark.parametrize("shuffled", [0, 1])
def test_a_stretch_keeps_each_sound_with_its_tongue_and_masks_the_jumps(tmp_path, shuffled):
    recipe = small("live", shuffled=shuffled, degraded=0, feature_noise=0, batch=40, frames=120)
    with numbered(tmp_path / "c.h5", 120) as corpus:
        *_, course = prepared(corpus, Plan(recipe))
        plain, stretches = course.material.sentence(Span(0, 120)), [make() for make in course.lesson(0).examples]
    jumps = 0
    for stretch in stretches:
        known = np.flatnonzero(np.isfinite(stretch.target[:, 0]))
        sources = np.searchsorted(plain.target[:, 0], stretch.target[known, 0])
        assert len(stretch.features) == 120 and stretch.speech[known].all() and len(set(sources)) == len(sources)
        inner = (sources > 10) & (sources < 116)  # the others hear any pause
        np.testing.assert_allclose(stretch.features[known[inner]], plain.features[sources[inner]], atol=0.2)
        assert (np.diff(sources)[np.diff(known) == 1] == 1).all()
        jumps += (np.diff(sources) < 0).sum()
    assert jumps > 40 if shuffled else jumps == 0
    assert 0 < sum(not stretch.speech.all() for stretch in stretches) < 20


def test_each_part_of_a_network_learns_at_its_own_pace(corpus, model, tmp_path):
    recipe = load_recipe("adapt", {"method": {"steps": 3, "batch": 2, "pace": {"first_lstm": 0}}})
    adapted = trained(corpus, tmp_path / "m", recipe, base=model)
    kept = {name for name, weight in adapted.weights.items() if np.array_equal(weight, model.weights.get(name))}
    first_lstm = {f"{way}1.weight_{kind}_l0" for way in ("forward", "backward") for kind in ("ih", "hh")}
    assert kept == {"input.weight", *first_lstm}


def interrupt_from(step):
    def report(line):
        if line.startswith("Step") and int(line.split()[1].rstrip(":")) >= step:
            raise KeyboardInterrupt

    return report


@pytest.mark.parametrize(("name", "method"), [("live", {"batch": 3, "frames": 50}), ("paper-mt-ae", {"batch": 4})])
def test_a_resumed_run_gives_the_same_model_and_another_seed_does_not(corpus, tmp_path, name, method):
    recipe, lines = small(name, steps=20, **method), []
    with pytest.raises(KeyboardInterrupt):
        trained(corpus, tmp_path / "broken", recipe, interrupt_from(8))
    reseeded = load_recipe(name, {"network": SMALL_NETWORK, "method": {"steps": 20, **method}, "seed": 1})
    with pytest.raises(RtinvError, match="from a run with other data or settings"):
        trained(corpus, tmp_path / "broken", reseeded)
    resumed = trained(corpus, tmp_path / "broken", recipe, lines.append)
    assert "Going on from step 6" in lines
    assert resumed.identity == trained(corpus, tmp_path / "whole", recipe).identity
    assert resumed.identity != trained(corpus, tmp_path / "reseeded", reseeded).identity


def test_a_nan_loss_names_the_corpus_and_writes_no_model(corpus, tmp_path):
    with pytest.raises(RtinvError, match=r"lab\.h5: .*not finite at step .* learning rate"):
        trained(corpus, tmp_path / "m", small("paper-st", learning_rate=1e6, batch=1))
    assert not (tmp_path / "m").exists()


def test_a_corpus_with_values_that_are_not_finite_names_the_take(corpus, tmp_path):
    with h5py.File(shutil.copy(corpus.path, tmp_path), "r+") as file:
        file["points"][350, 0, 0] = np.inf
    with Corpus(tmp_path / "lab.h5") as spoilt, pytest.raises(RtinvError, match="damaged corpus: take03"):
        trained(spoilt, tmp_path / "m", small("paper-st"), split=Split(test=["*9"], validate=["*8"]))


def test_memory_does_not_hold_the_corpus(corpus, tmp_path):
    recipe, split = small("paper-st-1", steps=2), Split(validate=["0"])
    trained(corpus, tmp_path / "warm", recipe)
    with repeated(corpus, tmp_path / "large.h5", map(str, range(600))) as large:
        tracemalloc.start()
        trained(large, tmp_path / "m", recipe, split=split)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < large.path.stat().st_size / 4


def test_splits_keep_takes_and_speakers_whole(corpus, tmp_path):
    with repeated(corpus, tmp_path / "c.h5", [f"s{n // 4}/text{n % 4}" for n in range(40)]) as many:
        for by in ("recording", "speaker"):
            sets = divided(many, Split(by))
            assert [len(takes) for takes in sets] == [32, 4, 4] and set().union(*sets) == set(many.takes)
        assert [len({take.speaker for take in takes}) for takes in sets] == [8, 1, 1]
        by_text = divided(many, Split(validate=["text2"], test=["TEXT3"], minutes=0.11))
        assert [{take.name[-1] for take in takes} for takes in by_text] == [{"0", "1"}, {"2"}, {"3"}]
        assert minutes_of(by_text.train) == pytest.approx(0.1)
        with pytest.raises(RtinvError, match="fits both"):
            divided(many, Split(validate=["s1/*"], test=["text3"]))
        with pytest.raises(RtinvError, match=r"no take of .* fits 'text9'"):
            divided(many, Split(test=["text9"]))
    with pytest.raises(RtinvError, match="too few speakers"):
        divided(corpus, Split("speaker"))
