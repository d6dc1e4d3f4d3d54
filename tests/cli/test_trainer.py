import json
import subprocess
import sys

import numpy as np
import pytest

import rtinv
from rtinv.cli import main
from rtinv_trainer.corpus.file import Corpus
from tests.support import free_port, running_rtinv
from tests.trainer.lab import rtinv_here, small_corpus, small_recipe, write_lab, write_take


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="module")
def training(corpus):
    """The words of a short run, but for its output."""
    recipe = small_recipe(corpus.with_name("small.toml"), "paper-mt", "batch = 4\nlearning_rate = 0.003\npatience = 99")
    return ["train", str(corpus), "--recipe", str(recipe), "--steps", "40", "--test", "*[89]", "--device", "cpu"]


@pytest.fixture(scope="module")
def trained(corpus, training):
    path = corpus.with_name("m.safetensors")
    assert main([*training, "-o", str(path)]) == 0
    return path


def test_import_says_what_it_took_and_left_out_and_overwrites_nothing(tmp_path, capsys):
    lab, output = write_lab(tmp_path / "lab", takes=3), tmp_path / "c.h5"
    (lab / "take02.csv").unlink()
    status, out, _ = rtinv_here(capsys, "corpus", "import", lab, "-o", output)
    assert status == 0 and "Takes: 2" in out and "tongue 3" in out and "take02.wav: no track has its name" in out
    assert (tmp_path / "c.h5.png").read_bytes().startswith(b"\x89PNG")
    saved = output.read_bytes()
    status, _, err = rtinv_here(capsys, "corpus", "import", lab, "-o", output)
    assert status == 1 and "exists already" in err and output.read_bytes() == saved


def test_options_override_a_settings_file(tmp_path, capsys):
    points = write_take(tmp_path / "lab" / "take")
    (tmp_path / "palate.txt").write_text("0 1\n2 3\n")
    (tmp_path / "s.toml").write_text(
        'scale = 3\nchannels.tongue = ["tongue3", "tongue1"]\noutlines.palate = "palate.txt"'
    )
    words = ["corpus", "import", tmp_path / "lab", "-o", tmp_path / "c.h5", "--settings", tmp_path / "s.toml"]
    assert rtinv_here(capsys, *words, "--scale", 2)[0] == 0
    with Corpus(tmp_path / "c.h5") as corpus:
        np.testing.assert_allclose(corpus.read(corpus.takes[0].span).points, 2 * points[:, [2, 0]], atol=1e-3)
        assert corpus.anatomy == {"palate": [(0, 2), (4, 6)]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("corpus import {here} -o {here}/c.h5", "no usable pair"),
        ("corpus import {here} -o {here}/c.h5 --rate -5", "rate"),
        ("train {corpus} -o {here}/m --recipe best", "neither a file nor one of the recipes"),
        ("train {corpus} -o {here}/m --recipe {here}/typo.toml", "typo.toml: Object contains unknown field `contxt`"),
        ("train {corpus} -o {corpus}", "exists already"),
        ("train {here}/typo.toml -o {here}/m", "not an rtinv corpus"),
        ("adapt {corpus} --model {corpus} -o {here}/m", "not an rtinv model"),
        ("evaluate {corpus}", "fit the model to it with `rtinv adapt`"),
        ("export -o {here}/m.onnx --lookahead 15", "multiple of 10 ms"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(corpus, tmp_path, capsys, words, cause):
    (tmp_path / "typo.toml").write_text('extends = "live"\ncontxt = 3')
    status, _, err = rtinv_here(capsys, *(word.format(here=tmp_path, corpus=corpus) for word in words.split()))
    assert status == 1 and cause in err and err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["typo.toml"]


def test_evaluate_scores_the_test_set_and_writes_a_report(corpus, trained, tmp_path, capsys):
    status, out, _ = rtinv_here(capsys, "evaluate", corpus, "--model", trained, "--json", "-o", tmp_path / "r.html")
    scores = json.loads(out)
    assert status == 0 and scores["takes"] == ["take08", "take09"]
    assert scores["full_context"]["mean"] < 0.8 * scores["mean_shape"]["mean"] and scores["mean_shape"]["r"] is None
    assert scores["full_context"]["r"] > 0.7 and scores["full_context"]["phones_right"] > 50
    assert {0, 20, 200} < {row["lookahead_ms"] for row in scores["lookahead"]}
    assert scores["noise"][-1]["mean"] > scores["noise"][0]["mean"]
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("<img") == 4


def test_evaluate_owns_up_to_training_takes_and_keeps_names_as_text(corpus, trained, tmp_path, capsys):
    (model := tmp_path / "a&lt;b.safetensors").write_bytes(trained.read_bytes())
    words = ["--model", model, "--takes", "take0[019]", "--lookahead", "--snr", "-o", tmp_path / "r.html"]
    _, out, _ = rtinv_here(capsys, "evaluate", corpus, *words)
    assert "2 of which served in training" in out and "Mean shape" in out
    assert "a&amp;lt;b" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_killed_run_goes_on_to_the_same_model(training, trained, tmp_path, capsys):
    with running_rtinv(*training, "-o", tmp_path / "m") as process:
        next(line for line in process.stderr if line.startswith(b"Step 6"))
    status, _, err = rtinv_here(capsys, *training, "-o", tmp_path / "m")
    assert status == 0 and "Going on from step" in err
    assert rtinv.load(tmp_path / "m").identity == rtinv.load(trained).identity


def test_two_processes_learn_what_one_does(training, trained, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    words = [*torchrun, "--master-port", str(free_port()), "-m", "rtinv", *training, "-o", tmp_path / "m"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0 and result.stderr.count("Wrote") == 1, result.stderr
    alone, together = rtinv.load(trained).weights, rtinv.load(tmp_path / "m").weights
    assert max(np.abs(alone[name] - together[name]).mean() for name in alone) < 1e-3
