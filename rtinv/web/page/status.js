// What the page says of its input: whether anyone is speaking, how loudly, and how late the picture is.

import { element, setText } from "./dom.js";

const PAUSE_MS = 200; // a shorter silence is part of a word
const DELAY_EVERY_MS = 1000;
const [SILENT_DB, CLIPPING_DB] = [-99, -3];
const SILENT_MS = 3000;

export class Status {
  #input;
  #studio;
  #spokeAt = -Infinity;
  #heardAt = 0;
  #clippedAt = -Infinity;
  #peakDb = SILENT_DB;
  #delaysMs = [];

  constructor(input) {
    this.#input = input;
    setInterval(() => this.#showDelay(), DELAY_EVERY_MS);
  }

  get speaking() {
    return performance.now() - this.#spokeAt < PAUSE_MS;
  }

  configure(studio) {
    [this.#studio, this.#heardAt] = [studio, performance.now()];
    const anatomy = studio.average_anatomy ? "for an average anatomy" : "by your own model";
    setText(element("estimate"), `An estimate from the sound, ${anatomy}; not a scan.`);
  }

  take({ speech, level }) {
    this.#peakDb = Math.max(this.#peakDb, level);
    if (speech > this.#studio.speaking) this.#spokeAt = performance.now();
    if (level > SILENT_DB) this.#heardAt = performance.now();
    if (level > CLIPPING_DB) this.#clippedAt = performance.now();
  }

  /** A frame has just been drawn for the first time. */
  drew(frame) {
    const delayMs = Date.now() - this.#input.soundTime(frame);
    if (Number.isFinite(delayMs)) this.#delaysMs.push(delayMs);
  }

  show({ connected, sounding }) {
    if (!connected || sounding || this.#input.kind === "none") this.#heardAt = performance.now();
    setText(element("state"), this.#state(connected, sounding));
    [element("level").value, this.#peakDb] = [this.#peakDb, SILENT_DB];
  }

  #state(connected, sounding) {
    if (!connected) return "Not connected";
    if (sounding) return "Playing, so not listening";
    if (this.#input.kind === "none") return "Not listening";
    if (this.#input.waiting) return "Click anywhere to start the sound";
    if (performance.now() - this.#clippedAt < DELAY_EVERY_MS) return "Too loud: move back a little";
    if (this.speaking) return "● Speaking";
    return performance.now() - this.#heardAt > SILENT_MS ? "Not speaking. Is the microphone muted?" : "Not speaking";
  }

  #showDelay() {
    const delaysMs = this.#delaysMs.splice(0).sort((a, b) => a - b);
    const medianMs = delaysMs[delaysMs.length >> 1]?.toFixed();
    setText(element("delay"), medianMs ? `Delay from sound to drawing ${medianMs} ms, ${this.#input.deviceNote}` : "");
  }
}
