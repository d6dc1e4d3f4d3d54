// A pupil's tries. They live in this page alone, and are gone when it closes unless they are saved.

const isBetter = (attempt, best) => (attempt.hit === best.hit ? attempt.distance < best.distance : attempt.hit);

/** Quoted, and kept from running as a spreadsheet's formula. */
const textCell = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

export class Tries {
  last = null; // the last utterance, with or without a target
  all = [];
  #best = new Map();

  add(utterance) {
    this.last = utterance;
    const { target, distance, hit } = utterance;
    if (!target) return;
    this.all.push({ time: new Date(), ...target, distance, hit });
    if (!this.best(target) || isBetter(utterance, this.best(target))) this.#best.set(target.key, utterance);
  }

  at(target) {
    return this.all.filter(({ key }) => key === target.key);
  }

  best(target) {
    return this.#best.get(target?.key);
  }

  /** Its distance was to a recording that another of the same name has now replaced. */
  forgetBest(key) {
    this.#best.delete(key);
  }

  csv() {
    const rows = this.all.map(({ time, label, distance, hit }) => [
      time.toISOString(),
      textCell(label),
      distance.toFixed(2),
      Number(hit),
    ]);
    const lines = [["time", "target", "distance_mm", "hit"], ...rows].map((cells) => `${cells.join(",")}\r\n`);
    return new Blob(["\ufeff", ...lines], { type: "text/csv" }); // by that mark Excel knows UTF-8
  }
}
