// The practice view. Every verdict in it comes from rtinv/practice; this only shows them at a pace fit to read.

import { Chart } from "./chart.js";
import { download, element, reported, setText } from "./dom.js";
import { drawHead } from "./head.js";
import { wav } from "./sound.js";
import { Targets } from "./targets.js";
import { Tries } from "./tries.js";

const ADVICE_FRAMES = 40;
const HIT_SHOWN_MS = 900;
const FAR_MM = 8;
const MARKS = 10;

export class Practice {
  target = null;
  tries = new Tries();
  targets;
  #studio;
  #chart = null;
  #verdicts = []; // of the last frames of speech
  #lastHit = null;
  #ended = false;
  #pictures = 0;

  constructor(link, player) {
    this.targets = new Targets(link, (key) => this.tries.forgetBest(key));
    const best = () => this.tries.best(this.target);
    element("listen").onclick = () => player.play(this.target.sound);
    element("capture").onclick = reported(() => this.targets.bring("my try", (best() ?? this.tries.last).sound));
    element("save-best").onclick = () => download(`${this.target.label}.wav`, wav(best().sound));
    element("save-tries").onclick = () => download("tries.csv", this.tries.csv());
  }

  configure(studio) {
    this.#studio = studio;
    this.#chart = studio.chart && new Chart(element("chart"), studio);
    element("chart-card").hidden = !studio.chart;
    setText(element("hit"), `★ ${studio.hints.good}`);
    this.targets.configure(studio);
  }

  aimAt(target) {
    [this.target, this.#verdicts, this.#lastHit] = [target, [], null];
    const name = target?.recorded ? `“${target.label}”` : `[${target?.label}] as in ${target?.example}`;
    setText(element("aim"), target ? name : "Choose a target to practise, or just talk.");
    setText(element("note"), this.#studio.hints[target?.note] ?? "");
    element("note").hidden = !target?.note;
    element("scoring").hidden = element("hint").hidden = !target;
    element("listen").hidden = !target?.sound;
    this.#showTries();
  }

  take({ points, speech, practice }) {
    const speaking = speech > this.#studio.speaking;
    this.#chart?.add(points, speaking);
    if (!speaking || !practice) return;
    if (this.#ended) [this.#verdicts, this.#ended] = [[], false];
    this.#verdicts = [...this.#verdicts.slice(1 - ADVICE_FRAMES), practice];
    if (practice.hit) this.#lastHit = { ...practice, at: performance.now() };
  }

  finish(utterance) {
    this.tries.add(utterance);
    this.#ended = true;
    if (utterance.hit) this.#verdicts = [{ distance: utterance.distance, hint: "good" }];
    this.#showTries();
  }

  draw(frame, speaking) {
    const { figure } = this.#studio;
    const [points, hit] = [frame?.points ?? figure.rest.flat(), speaking && frame?.practice?.hit];
    drawHead(element("head"), figure, { points, speaking, target: this.target, hit, labelled: true });
    if (++this.#pictures % 2) this.#chart?.draw(this.target);
  }

  showAdvice() {
    const [{ hints }, hit] = [this.#studio, performance.now() - this.#lastHit?.at < HIT_SHOWN_MS];
    element("hit").hidden = !hit;
    const { hint = "speak", distance } = (hit ? this.#lastHit : this.#advice()) ?? {};
    setText(element("hint"), hints[hint]);
    setText(element("distance"), distance === undefined ? "– mm away" : `${distance.toFixed(1)} mm away`);
    element("closeness").value = 1 - (distance ?? FAR_MM) / FAR_MM;
  }

  /** A verdict with the commonest recent hint. It stays up in silence, to be read after speaking. */
  #advice() {
    const counts = new Map();
    for (const { hint } of this.#verdicts) counts.set(hint, (counts.get(hint) ?? 0) + 1);
    const most = Math.max(...counts.values());
    const agreeing = this.#verdicts.filter(({ hint }) => counts.get(hint) === most);
    return agreeing[agreeing.length >> 1];
  }

  #showTries() {
    const tries = this.target ? this.tries.at(this.target) : [];
    const [hits, best] = [tries.filter(({ hit }) => hit).length, this.tries.best(this.target)];
    const marks = tries.slice(-MARKS).map(({ hit }) => (hit ? "★" : "○"));
    setText(element("marks"), marks.join(""));
    setText(element("score"), tries.length ? `${hits} of ${tries.length} hit` : "No tries yet");
    setText(element("capture"), best ? "Use my best try" : "Use my last try");
    element("capture").disabled = !this.tries.last;
    element("save-best").disabled = !best;
    element("save-tries").disabled = !this.tries.all.length;
  }
}
