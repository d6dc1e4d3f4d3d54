// Choosing a target: one of the server's, a teacher's recording, or the pupil's own try.

import { chosen, element, pickFile, reported } from "./dom.js";
import { RATE, decode, toSound } from "./sound.js";

const NONE = { key: "", label: "None" };

export class Targets {
  #link;
  #onReplace;
  #studio = null;
  #brought = new Map(); // by key: the recordings that this page holds
  #key = null;

  /** `onReplace(key)` is called when a recording takes a key. */
  constructor(link, onReplace) {
    [this.#link, this.#onReplace] = [link, onReplace];
    element("targets").onchange = reported(() => this.#choose(chosen(element("targets"))));
    element("load-teacher").onclick = () => pickFile(reported((file) => this.load(file)));
  }

  configure(studio) {
    this.#studio = studio;
    this.#choose(this.#key ?? studio.target ?? NONE.key);
    this.#list();
  }

  async load(file) {
    const [samples, longestS] = [await decode(file, RATE), this.#studio.longest_recording_s];
    if (samples.length > longestS * RATE) throw new Error(`${file.name} is longer than ${longestS} seconds.`);
    this.bring(file.name.replace(/(.)\.[^.]*$/, "$1"), toSound(samples));
  }

  bring(label, sound) {
    const key = `recording/${label}`;
    this.#brought.set(key, { key, label, sound, recorded: true });
    this.#onReplace(key);
    this.#choose(key);
    this.#list();
  }

  /** The server could make no target of this recording. */
  withdraw(key) {
    this.#brought.delete(key);
    if (key === this.#key) this.#choose(NONE.key);
    this.#list();
  }

  #choose(key) {
    this.#key = key;
    const { label, sound } = this.#brought.get(key) ?? {};
    this.#link.order("aim", { key, label, sound });
  }

  #list() {
    const offered = new Map([NONE, ...this.#studio.targets, ...this.#brought.values()].map((one) => [one.key, one]));
    if (!offered.has(this.#key)) this.#key = NONE.key;
    element("targets").replaceChildren(...[...offered.values()].map((target) => this.#chip(target)));
  }

  #chip({ key, label, example, recorded }) {
    const fields = { type: "radio", name: "target", value: key, checked: key === this.#key };
    const chip = document.createElement("label");
    chip.append(Object.assign(document.createElement("input"), fields), label);
    if (key && !recorded) Object.assign(chip, { className: "sound", title: `as in ${example}` });
    return chip;
  }
}
