// Where the sound comes from: the engine, this browser's microphone, or a file.

import { element, pickFile, reported } from "./dom.js";
import { decode } from "./sound.js";

// Each of these reshapes the spectrum that the tongue is read from.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false, latency: 0 };
const STALE_MS = 300;
const CLOCK_BLOCKS = 100;
const FILE_TAIL_MS = 300;
const DEVICE_NOTES = {
  reported: "with the microphone's own as reported",
  unknown: "not counting the device's own, which is unknown",
  none: "with no device in it",
};

export class Input {
  kind = "none"; // or "engine", "microphone", "file"
  #link;
  #engine = null;
  #capture = null; // the browser's own sound: { context, node, and a microphone's track }
  #sent = 0;
  #origins = []; // when sample 0 was sound, by each recent block

  constructor(link) {
    this.#link = link;
    const toggle = (kind) => reported(() => this.use(this.kind === kind ? "none" : kind));
    element("use-engine").onclick = toggle("engine");
    element("use-microphone").onclick = element("start").onclick = toggle("microphone");
    element("use-file").onclick = () => pickFile(reported((file) => this.useFile(file)));
    addEventListener("click", () => this.waiting && this.#capture.context.resume());
  }

  /** On each connection. An engine's input is taken from the start, unless the pupil has chosen another. */
  configure({ engine }) {
    if (!this.#capture && Boolean(engine) !== Boolean(this.#engine)) this.kind = engine ? "engine" : "none";
    this.#engine = engine;
    element("use-engine").hidden = !engine;
    const hasMicrophone = engine?.device_part === "reported";
    element("use-engine").textContent = hasMicrophone ? "rtinv's microphone" : engine?.name;
    element("use-microphone").textContent = hasMicrophone ? "Browser's microphone" : "Microphone";
    this.#announce();
  }

  async use(kind) {
    this.#switchTo(kind, kind === "microphone" ? await this.#openMicrophone() : null);
  }

  async useFile(file) {
    const samples = await decode(file, 48_000);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: 48_000 });
    buffer.copyToChannel(samples, 0);
    const capture = await this.#openCapture();
    const source = new AudioBufferSourceNode(capture.context, { buffer });
    source.connect(capture.node);
    source.connect(capture.context.destination);
    capture.before = this.#capture?.before ?? this.kind;
    const goBack = reported(() => this.#capture === capture && this.use(capture.before));
    source.onended = () => setTimeout(goBack, FILE_TAIL_MS);
    this.#switchTo("file", capture);
    source.start();
  }

  /** A browser keeps sound from starting until the page has been clicked. */
  get waiting() {
    return this.#capture?.context.state === "suspended";
  }

  /** The Unix time in ms of a frame's sound. */
  soundTime(frame) {
    if (!this.#capture) return 1000 * frame.captured;
    return Math.min(...this.#origins) + 1000 * (frame.time - (this.#deviceDelayS ?? 0));
  }

  /** Whether the device's own delay is in that time. */
  get deviceNote() {
    if (this.kind === "microphone") return DEVICE_NOTES[this.#deviceDelayS ? "reported" : "unknown"];
    return DEVICE_NOTES[this.kind === "engine" ? this.#engine.device_part : "none"];
  }

  get #deviceDelayS() {
    return this.#capture?.track?.getSettings().latency;
  }

  async #openMicrophone() {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch((error) => {
      throw new Error(`The microphone did not open (${error.message}). Plug one in, and allow this page to use it.`);
    });
    const capture = { ...(await this.#openCapture()), track: stream.getAudioTracks()[0] };
    capture.source = capture.context.createMediaStreamSource(stream);
    capture.source.connect(capture.node);
    capture.track.onended = reported(async () => {
      await this.use("none");
      throw new Error("The microphone has gone. Plug it in, and start it again.");
    });
    return capture;
  }

  async #openCapture() {
    const context = new AudioContext({ latencyHint: "interactive" });
    await context.audioWorklet.addModule("page/capture.js");
    const node = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
    node.connect(context.destination); // it gives silence, but some browsers run only what leads there
    node.port.onmessage = ({ data }) => this.#capture?.node === node && this.#send(data);
    return { context, node };
  }

  #switchTo(kind, capture) {
    this.#capture?.track?.stop();
    this.#capture?.context.close();
    [this.kind, this.#capture] = [kind, capture];
    this.#announce();
  }

  #announce() {
    [this.#sent, this.#origins] = [0, []];
    if (this.#capture)
      this.#link.order("speak", { rate: this.#capture.context.sampleRate, aloud: this.kind === "file" });
    else this.#link.order(this.kind === "engine" ? "follow" : "rest");
    for (const kind of ["engine", "microphone", "file"]) element(`use-${kind}`).ariaPressed = this.kind === kind;
    element("start").hidden = this.kind !== "none";
  }

  #send({ samples, cameAt }) {
    if (Date.now() - cameAt > STALE_MS || !this.#link.sendSound(samples)) {
      this.#origins = [];
      return;
    }
    this.#sent += samples.length;
    // A block can come late but never early, so the promptest recent one dates the sound.
    this.#origins.push(cameAt - (1000 * this.#sent) / this.#capture.context.sampleRate);
    if (this.#origins.length > CLOCK_BLOCKS) this.#origins.shift();
  }
}
