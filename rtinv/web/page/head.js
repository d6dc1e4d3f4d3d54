// Draws the head that rtinv/outputs/figure.py describes.

import { blank, dots, facing, fill, line, rounded, stroke, write } from "./canvas.js";

const FIXED = -1;
const SENSOR_MM = 1.4;
const EDGE_MM = 0.35;

/**
 * `points` is x0 y0 x1 y1 … in mm. `target` has `points` too, and a `tolerance` if it is to have a band.
 * A head that is not `speaking` has a grey tongue.
 */
export function drawHead(canvas, figure, { points, speaking, target = null, hit = false, labelled = false }) {
  const { pen, width, height } = blank(canvas);
  const [left, bottom, right, top] = figure.box;
  const mm = Math.min(width / (right - left), height / (top - bottom));
  const place = (among, [anchor, x, y]) => {
    if (anchor !== FIXED) [x, y] = [x + among[2 * anchor], y + among[2 * anchor + 1]];
    return [width / 2 + facing() * mm * (x - (left + right) / 2), height / 2 - mm * (y - (bottom + top) / 2)];
  };
  const pathOf = (among, kind, vertices) => {
    const corners = vertices.map((vertex) => place(among, vertex));
    return kind === "area" ? rounded(corners) : kind === "line" ? line(corners) : dots(corners, SENSOR_MM * mm);
  };

  for (const [part, kind, vertices] of figure.shapes) {
    const paint = part === "tongue" && !speaking ? "resting" : part;
    const path = pathOf(points, kind, vertices);
    if (kind !== "line") fill(pen, path, paint);
    stroke(pen, path, { paint: `${paint}-edge`, width: (kind === "line" ? 3 : 1) * EDGE_MM * mm });
  }
  for (const [part, kind, vertices] of target ? figure.outlines : []) {
    const path = pathOf(target.points, kind, vertices);
    if (target.tolerance && part === "tongue") {
      const reachMm = Math.SQRT2 * target.tolerance; // the tolerance is an RMS over x and y
      stroke(pen, path, { paint: hit ? "hit" : "target", width: 2 * reachMm * mm, opacity: hit ? 0.6 : 0.2 });
    }
    stroke(pen, path, { paint: "target", width: 0.7 * mm, dash: hit ? [] : [1.6 * mm, 1.7 * mm] });
  }
  for (const [name, vertex] of labelled ? Object.entries(figure.labels) : []) {
    write(pen, name, place(points, vertex), { paint: "text", size: Math.min(16, 3.4 * mm) });
  }
}
