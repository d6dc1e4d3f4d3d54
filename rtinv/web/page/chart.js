// The vowel chart: where the tongue is highest, as on the IPA's chart, among the model's own vowels.

import { blank, dots, facing, fill, line, stroke, write } from "./canvas.js";

const TRAIL_FRAMES = 70;
const SUMMIT_MM = 2; // points this much lower still count, so that the place moves smoothly
const BARE_REACH_MM = 12; // for a model that knows no vowels

export class Chart {
  #canvas;
  #tongue;
  #vowels;
  #box;
  #trail = []; // a place for each frame, or null in silence

  constructor(canvas, { chart, figure }) {
    [this.#canvas, this.#tongue] = [canvas, chart.points];
    this.#vowels = Object.entries(chart.vowels).map(([vowel, points]) => [vowel, this.#placeOf(points)]);
    const rest = this.#placeOf(figure.rest.flat());
    const around = [-BARE_REACH_MM, BARE_REACH_MM].map((mm) => rest.map((value) => value + mm));
    const corners = this.#vowels.length > 2 ? this.#vowels.map(([, place]) => place) : around;
    this.#box = [0, 1].map((axis) => [Math.min, Math.max].map((extreme) => extreme(...corners.map((at) => at[axis]))));
  }

  add(points, speaking) {
    this.#trail.push(speaking ? this.#placeOf(points) : null);
    if (this.#trail.length > TRAIL_FRAMES) this.#trail.shift();
  }

  draw(target) {
    const { pen, width, height } = blank(this.#canvas);
    const toScreen = (place) => {
      const [x, y] = this.#box.map(([low, high], axis) => (place[axis] - low) / (high - low) - 0.5);
      const within = (share) => Math.max(-0.47, Math.min(0.47, share));
      return [width * (0.5 + facing() * within(0.56 * x)), height * (0.5 - within(0.6 * y))];
    };

    const area = line(this.#vowels.map(([, place]) => toScreen(place)));
    area.closePath();
    fill(pen, area, "page");
    stroke(pen, area, { paint: "line", width: 1.5 });
    const sides = facing() > 0 ? ["back", "front"] : ["front", "back"];
    write(pen, sides[0], [14, height - 15], { align: "left" });
    write(pen, sides[1], [width - 14, height - 15], { align: "right" });
    write(pen, "Vowel chart", [14, 18], { paint: "text", align: "left", weight: 700 });
    write(pen, "high", [width / 2, 13]);
    write(pen, "low", [width / 2, height - 15]);
    for (const [vowel, place] of this.#vowels) {
      fill(pen, dots([toScreen(place)], 12), "card");
      write(pen, vowel, toScreen(place), { paint: "text", size: 19 });
    }
    if (target) {
      stroke(pen, dots([toScreen(this.#placeOf(target.points))], 16), { paint: "target", width: 2.5, dash: [4, 6] });
    }

    this.#trail.forEach((place, i) => {
      const [before, freshness] = [this.#trail[i - 1], i / this.#trail.length];
      if (!place || !before) return;
      const step = line([toScreen(before), toScreen(place)]);
      stroke(pen, step, { paint: "tongue", width: 1 + 4 * freshness, opacity: freshness });
    });
    if (this.#trail.at(-1)) fill(pen, dots([toScreen(this.#trail.at(-1))], 7), "tongue-edge");
  }

  #placeOf(points) {
    const top = Math.max(...this.#tongue.map((i) => points[2 * i + 1]));
    let [x, total] = [0, 0];
    for (const i of this.#tongue) {
      const weight = Math.exp((points[2 * i + 1] - top) / SUMMIT_MM);
      [x, total] = [x + weight * points[2 * i], total + weight];
    }
    return [x / total, top];
  }
}
