import csv
import re
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile

from rtinv.audio.decode import read_audio
from rtinv.basis import schematic_basis
from rtinv.model import BUNDLED_SAMPLE
from rtinv.web.access import Access
from tests.practice.sounds import HELD_OUT_SPEAKER, real_vowels, sensor_model
from tests.support import free_port, running_rtinv
from tests.web.browser import CHROMIUM, chromiums, link_of, visiting
from tests.web.serving import eventually, serving

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

# The top of the tongue's colour and its middle, as shares of the picture; null while the tongue is grey.
TONGUE_DRAWN = """async () => {
  const { colour } = await import("./page/canvas.js");
  const { width, height, data } = head.getContext("2d").getImageData(0, 0, head.width, head.height);
  const pixels = new Uint32Array(data.buffer);
  const bytes = Uint8Array.from(`${colour("tongue")}ff`.match(/\\w\\w/g), (hex) => parseInt(hex, 16));
  const [wanted] = new Uint32Array(bytes.buffer);
  let [sum, count] = [0, 0];
  pixels.forEach((pixel, i) => pixel === wanted && ((sum += i % width), count++));
  return count > 20 ? { top: 1 - pixels.indexOf(wanted) / width / height, middle: sum / count / width } : null;
}"""
KEEP_MICROPHONE = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wishes) => (window.microphone = await open(wishes));
"""
KEEP_FRAMES = """
window.received = [];
window.WebSocket = class extends WebSocket {
  constructor(link) {
    super(link);
    this.addEventListener("message", ({ data }) => received.push(data));
  }
};
window.framesSoFar = async () => {
  const { unpack } = await import("./page/msgpack.js");
  return received.map(unpack).filter((message) => !message.news);
};
"""


@pytest.fixture(scope="module")
def launch():
    with chromiums() as launch:
        yield launch


@pytest.fixture(scope="module")
def browser(launch):
    return launch()


@pytest.fixture(scope="module")
def pupils(launch, data, tmp_path_factory):
    """Browsers whose microphones hear one real speaker: her [i], her [a], and a sentence."""
    sentence = read_audio(min((data / HELD_OUT_SPEAKER).glob("*.opus")))[:40_000]
    sounds = {"i": real_vowels(data, "IY"), "a": real_vowels(data, "AA"), "talk": np.r_[sentence, np.zeros(14_000)]}
    folder = tmp_path_factory.mktemp("microphones")
    for name, sound in sounds.items():
        soundfile.write(folder / f"{name}.wav", sound, 16000)
    return {name: launch(folder / f"{name}.wav") for name in sounds}


@pytest.fixture(scope="module")
def link(model):
    with serving(model, basis=schematic_basis(model)) as link:
        yield link


def choose(page, name):
    page.get_by_role("radio", name=name, exact=True).check()


def click(page, name):
    page.get_by_role("button", name=name).click()


def wait_for(page, text):
    page.get_by_text(text).first.wait_for()


def tongue_on(page):
    return eventually(lambda: page.evaluate(TONGUE_DRAWN))


def tongue_moves_on(page, share=0.04):
    tops = []
    return eventually(lambda: tops.append(tongue_on(page)["top"]) or np.ptp(tops) > share)


def picture_of(page, canvas):
    return page.locator(canvas).evaluate("(canvas) => canvas.toDataURL()")


def downloaded(page, button):
    with page.expect_download() as download:
        click(page, button)
    return download.value


def test_the_tongue_moves_with_unprocessed_speech_and_can_be_mirrored(pupils, link):
    with visiting(pupils["talk"], link, KEEP_MICROPHONE) as page:
        wait_for(page, "Not listening")
        assert page.evaluate(TONGUE_DRAWN) is None
        click(page, "Start the microphone")
        assert tongue_moves_on(page)
        settings = page.evaluate("microphone.getAudioTracks()[0].getSettings()")
        assert not any(settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl"))
        wait_for(page, re.compile(r"sound to drawing \d+ ms, .*microphone's own"))
        wait_for(page, "Not speaking")
        wait_for(page, "An estimate")

        assert tongue_on(page)["middle"] < 0.5
        page.get_by_label("Mirror").check()
        eventually(lambda: tongue_on(page)["middle"] > 0.5)


def test_i_hits_and_a_does_not_and_each_pupil_sees_only_their_own_voice(pupils, link):
    with ExitStack() as stack:
        pages = {name: stack.enter_context(visiting(pupils[name], link, KEEP_FRAMES)) for name in "ia"}
        for page in pages.values():
            choose(page, "i")
            click(page, "Start the microphone")
        wait_for(pages["i"], re.compile(r"[3-9] of \d+ hit"))
        eventually(lambda: len(pages["a"].locator("#marks").inner_text()) >= 5)
        assert pages["a"].locator("#score").inner_text().startswith("0 of")
        wait_for(pages["a"], re.compile("Tongue (higher|further forward)"))
        heard = {
            name: page.evaluate("framesSoFar().then((all) => all.map((one) => [one.stream, one.speech, one.practice]))")
            for name, page in pages.items()
        }
    streams = [{stream for stream, _, _ in frames} for frames in heard.values()]
    assert len(streams[0]) == len(streams[1]) == 1 and streams[0] != streams[1]
    i_mm, a_mm = ([verdict["distance"] for _, speech, verdict in frames if speech > 0.9] for frames in heard.values())
    assert np.quantile(i_mm, 0.75) < np.quantile(a_mm, 0.25)


def test_replay_sets_the_last_try_beside_the_teachers(pupils, link):
    with visiting(pupils["talk"], link) as page:
        wait_for(page, "Not listening")
        with page.expect_file_chooser() as chooser:
            click(page, "Teacher's recording")
        chooser.value.set_files(BUNDLED_SAMPLE)
        wait_for(page, "“sample”")
        click(page, "Start the microphone")
        choose(page, "Replay")
        wait_for(page, re.compile("Where it differs most: [A-Z]"))
        click(page, "Microphone")

        scrub = page.get_by_label("Position", exact=True)

        def heads_at(share):
            scrub.fill(str(round(share * int(scrub.get_attribute("max")))))
            page.evaluate("new Promise(requestAnimationFrame)")
            return {picture_of(page, canvas) for canvas in ("#pupil-head", "#teacher-head")}

        assert len(heads_at(0.3) | heads_at(0.6)) == 4

        choose(page, "¼×")
        scrub.press("Home")
        click(page, "Play mine")
        eventually(lambda: int(scrub.input_value()) > 10)
        click(page, "Pause")
        wait_for(page, "Play mine")


def test_tries_download_and_a_label_stays_text(pupils, model, tmp_path):
    label = '=1+1,"<img src=x onerror=alert(1)>é'
    (tmp_path / f"{label}.flac").write_bytes(BUNDLED_SAMPLE.read_bytes())
    with serving(model, lesson=tmp_path) as link, visiting(pupils["i"], link) as page:
        choose(page, label)
        click(page, "Start the microphone")
        wait_for(page, re.compile(r"\d of \d+ hit"))
        assert page.locator("main img").count() == 0
        with downloaded(page, "Download tries").path().open(encoding="utf-8-sig", newline="") as file:
            row = next(csv.DictReader(file))
        assert (row["target"], row["hit"] in "01", float(row["distance_mm"]) > 0) == (f"'{label}", True, True)

        choose(page, "i")
        wait_for(page, "[i] as in")
        wait_for(page, re.compile(r"[2-9] of \d+ hit"))
        best = model.invert(downloaded(page, "Save best try").path())
        assert "IY" in best.phone

        click(page, "Use my best try")
        wait_for(page, "“my try”")
        wait_for(page, re.compile(r"[1-9] of \d+ hit"))
        click(page, "Listen")
        page.locator("#state", has_text="not listening").wait_for()


def test_the_3d_view_changes_with_speech_and_turns(pupils, link):
    with visiting(pupils["talk"], link, viewport={"width": 640, "height": 560}) as page:
        choose(page, "3D")
        wait_for(page, "Schematic")
        pictures = set()

        def shows_something_new():
            picture = picture_of(page, "#volume")
            is_new = len(picture) > 10_000 and picture not in pictures  # a blank one is shorter
            pictures.add(picture)
            return is_new

        eventually(shows_something_new)
        for change in (lambda: page.locator("#volume").press("ArrowLeft"), lambda: choose(page, "Front")):
            change()
            eventually(shows_something_new)
        click(page, "Microphone")
        for _ in range(4):
            eventually(shows_something_new)


def test_a_page_survives_a_restart_with_its_microphone_and_target(pupils):
    words = ("serve", "--port", free_port())
    with running_rtinv(*words) as first, visiting(pupils["i"], link_of(first)) as page:
        choose(page, "i")
        click(page, "Start the microphone")
        wait_for(page, re.compile(r"\d of \d+ hit"))
        first.kill()
        wait_for(page, "rtinv is not answering")
        hits_before = int(page.locator("#score").inner_text().split()[0])
        with running_rtinv(*words):
            eventually(lambda: int(page.locator("#score").inner_text().split()[0]) > hits_before)
            assert page.locator("#problem").is_hidden()


def test_the_demos_page_comes_back_from_a_stall_to_the_present(browser, address):
    with (
        running_rtinv("demo", "--repeat", "--port", 0, "--publish", address) as demo,
        visiting(browser, link_of(demo), KEEP_FRAMES) as page,
    ):
        assert tongue_moves_on(page)
        wait_for(page, "with no device in it")
        began = page.evaluate("() => { const began = Date.now(); while (Date.now() < began + 3000); return began; }")
        since = f"framesSoFar().then((all) => all.map((one) => one.captured - {began / 1000}))"
        times = np.array(eventually(lambda: (times := page.evaluate(since))[-1] > 3 and times))
    assert np.sum((times > 1) & (times < 2.5)) == 0


def test_another_model_is_drawn_alone_and_takes_a_dropped_file(browser, model):
    with serving(sensor_model(model)) as link, visiting(browser, link) as page:
        page.get_by_text("by your own model").click()
        assert page.locator("#targets label").all_inner_texts() == ["None"]
        drop = """([bytes, name]) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
          head.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }"""
        page.evaluate(drop, [list(b"not sound"), "<b>notes</b>.txt"])
        wait_for(page, "<b>notes</b>.txt is not a sound")
        page.evaluate(drop, [list(BUNDLED_SAMPLE.read_bytes()), "sample.flac"])
        assert tongue_moves_on(page, 0.01)


def test_a_tablet_on_the_lan_is_worked_by_keyboard_or_told_that_the_server_is_full(
    browser, model, tmp_path, monkeypatch
):
    monkeypatch.setenv("RTINV_KEYS", str(tmp_path))
    tablet = {"viewport": {"width": 768, "height": 1024}, "color_scheme": "dark", "ignore_https_errors": True}
    with (
        serving(model, access=Access("127.0.0.1", 0, lan=True), capacity=1) as link,
        visiting(browser, link, **tablet) as page,
    ):
        wait_for(page, "Not listening")
        while page.evaluate("document.activeElement.name") != "target":
            page.keyboard.press("Tab")
        page.keyboard.press("ArrowRight")
        wait_for(page, "[i] as in see")
        assert page.evaluate("document.documentElement.scrollWidth") == 768
        assert page.get_by_label("Dark").is_checked()
        with visiting(browser, link, **tablet) as latecomer:
            wait_for(latecomer, "the server is full")
