// The replay view: the last utterance with full context, beside the target's recording.

import { chosen, element, setText } from "./dom.js";
import { drawHead } from "./head.js";
import { request, toJson } from "./link.js";
import { unpack } from "./msgpack.js";
import { Timeline } from "./timeline.js";

const FRAME_RATE = 100;
const SCRUB_MS = 140;

export class Replay {
  #player;
  #studio;
  #wanted = null; // the last that was asked for: { sound, target }
  #shown = null; // the same with its analysis and timeline
  #scrub = element("scrub");
  #following = false; // whether the position follows the player

  constructor(player) {
    this.#player = player;
    element("play-pupil").onclick = () => this.#toggle(this.#shown.sound, this.#position);
    element("play-teacher").onclick = () => this.#toggle(this.#shown.target.sound, this.#shown.matched[this.#position]);
    element("speeds").onchange = () => (player.speed = this.#speed);
    element("worst").onclick = () => this.#seek((this.#shown.worst[0] + this.#shown.worst[1]) >> 1);
    this.#scrub.oninput = () => this.#seek(this.#position);
    element("timeline").onpointerdown = element("timeline").onpointermove = ({ buttons, offsetX, target }) => {
      if (buttons) this.#seek((offsetX / target.clientWidth) * this.#scrub.max);
    };
  }

  /** While this is so, a new utterance does not take the place of the one shown. */
  get inUse() {
    return this.#player.sounding || document.activeElement === this.#scrub;
  }

  get #position() {
    return this.#scrub.valueAsNumber;
  }

  get #speed() {
    return Number(chosen(element("speeds")));
  }

  configure(studio) {
    this.#studio = studio;
  }

  async show(sound, target) {
    const wanted = (this.#wanted = { sound, target });
    const body = toJson({ sound, teacher: target?.sound });
    const analysis = unpack(await request("replay", { method: "POST", body }));
    if (wanted !== this.#wanted) return;
    const { pupil, teacher, worst, hint } = analysis;
    this.#shown = { ...wanted, ...analysis, timeline: new Timeline(element("timeline"), analysis) };
    this.#scrub.max = pupil.speech.length - 1;
    this.#scrub.value = worst ? (worst[0] + worst[1]) >> 1 : 0;

    element("replay-empty").hidden = true;
    element("replay-controls").hidden = document.querySelector(".heads").hidden = false;
    for (const id of ["teacher-stage", "teacher-row", "difference-row", "play-teacher", "worst"])
      element(id).hidden = !teacher;
    element("no-teacher").hidden = Boolean(teacher);
    setText(element("teacher-name"), `Target: ${target?.label}`);
    setText(element("worst"), `Where it differs most: ${this.#studio.hints[hint]}`);
  }

  draw() {
    if (!this.#shown) return;
    const { sound, target, pupil, teacher, matched, timeline } = this.#shown;
    const playing = this.#following && this.#player.playing ? this.#player.sound : null;
    const heard = Math.round(this.#player.seconds * FRAME_RATE);
    let teacherFrame = matched?.[this.#position];
    if (playing === sound) {
      this.#scrub.value = heard;
      teacherFrame = matched?.[this.#position];
    } else if (playing && playing === target?.sound) {
      this.#scrub.value = matched.findLastIndex((frame) => frame <= heard);
      teacherFrame = Math.min(heard, teacher.speech.length - 1);
    }
    setText(element("play-pupil"), playing === sound ? "❚❚ Pause" : "▶ Play mine");
    setText(element("play-teacher"), playing && playing !== sound ? "❚❚ Pause" : "▶ Play the target");

    const theirs = teacher && this.#postureAt(teacher, teacherFrame);
    const mine = { ...this.#postureAt(pupil, this.#position), target: theirs ?? target };
    drawHead(element("pupil-head"), this.#studio.figure, mine);
    if (theirs) drawHead(element("teacher-head"), this.#studio.figure, theirs);
    timeline.draw(this.#position);
  }

  #postureAt({ points, speech }, frame) {
    const rowBytes = points.byteLength / speech.length;
    const speaking = speech[frame] > this.#studio.speaking;
    return { points: new Float32Array(points, frame * rowBytes, rowBytes / 4), speaking };
  }

  /** Plays from the start, unless it was paused on the way. */
  #toggle(sound, frame) {
    const resumed = this.#following && this.#player.sound === sound;
    if (resumed && this.#player.playing) return this.#player.pause();
    const from = resumed && !this.#player.ended ? frame / FRAME_RATE : 0;
    this.#following = true;
    this.#player.play(sound, { from, speed: this.#speed });
  }

  #seek(frame) {
    this.#scrub.value = frame;
    this.#following = false;
    this.#player.play(this.#shown.sound, { from: this.#position / FRAME_RATE, forMs: SCRUB_MS });
  }
}
