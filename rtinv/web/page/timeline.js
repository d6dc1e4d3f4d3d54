// The replay's spectrograms, on the pupil's clock, with the difference from the teacher beneath them.

import { blank, colour, line, stroke } from "./canvas.js";

const BINS = 256;
const DIFFERENCE_HEIGHT = 34;
const GAP = 4;

/** A picture with one column for each of these frames; louder is more opaque, so it suits either theme. */
function picture(spectrogram, frames) {
  const [levels, image] = [new Uint8Array(spectrogram), new ImageData(frames.length, BINS)];
  frames.forEach((frame, x) => {
    for (let bin = 0; bin < BINS; bin++) {
      image.data[4 * ((BINS - 1 - bin) * frames.length + x) + 3] = levels[frame * BINS + bin];
    }
  });
  const canvas = new OffscreenCanvas(frames.length, BINS);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export class Timeline {
  #canvas;
  #analysis;
  #rows;

  constructor(canvas, analysis) {
    const { pupil, teacher, matched } = analysis;
    [this.#canvas, this.#analysis] = [canvas, analysis];
    this.#rows = [picture(pupil.spectrogram, [...pupil.speech.keys()])];
    if (teacher) this.#rows.push(picture(teacher.spectrogram, matched));
  }

  draw(position) {
    const { pen, width, height } = blank(this.#canvas);
    const { pupil, distance, worst } = this.#analysis;
    const xOf = (frame) => (width * frame) / pupil.speech.length;
    const rowHeight = (height - (distance ? DIFFERENCE_HEIGHT : 0)) / this.#rows.length;

    pen.imageSmoothingQuality = "high";
    this.#rows.forEach((image, row) => pen.drawImage(image, 0, row * rowHeight, width, rowHeight - GAP));
    Object.assign(pen, { globalCompositeOperation: "source-in", fillStyle: colour("text") });
    pen.fillRect(0, 0, width, height);
    pen.globalCompositeOperation = "source-over";

    if (distance) {
      const tallestMm = Math.max(4, ...distance);
      const curve = distance.map((mm, frame) => [
        xOf(frame + 0.5),
        height - 2 - ((DIFFERENCE_HEIGHT - 4) * mm) / tallestMm,
      ]);
      stroke(pen, line(curve), { paint: "tongue-edge", width: 2 });
      const stretch = new Path2D();
      stretch.roundRect(xOf(worst[0]), 2, xOf(worst[1] - worst[0]), height - 4, 5);
      stroke(pen, stretch, { paint: "hit", width: 4 });
      stroke(pen, stretch, { paint: "text", width: 1, dash: [4, 4] });
    }
    const cursor = [0, height].map((y) => [xOf(position + 0.5), y]);
    stroke(pen, line(cursor), { paint: "accent", width: 2.5 });
  }
}
