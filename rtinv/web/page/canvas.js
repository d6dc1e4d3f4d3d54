// What every picture shares: its size, the theme's colours, and the way that the head faces.

import { element } from "./dom.js";

const colours = new Map();
const { fontFamily } = getComputedStyle(document.body);

export function colour(name) {
  const root = document.documentElement;
  const key = `${root.className} ${name}`;
  if (!colours.has(key)) colours.set(key, getComputedStyle(root).getPropertyValue(`--${name}`));
  return colours.get(key);
}

/** 1 with the tongue's tip on the right, -1 when mirrored. */
export const facing = () => (element("mirror").checked ? -1 : 1);

export function fitToScreen(canvas, density = devicePixelRatio) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * density));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

/** A cleared context that draws in CSS pixels, and its size. */
export function blank(canvas) {
  fitToScreen(canvas);
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  pen.clearRect(0, 0, width, height);
  Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  return { pen, width, height };
}

export function stroke(pen, path, { paint, width, dash = [], opacity = 1 }) {
  pen.save();
  Object.assign(pen, { strokeStyle: colour(paint), lineWidth: width, globalAlpha: opacity });
  pen.setLineDash(dash);
  pen.stroke(path);
  pen.restore();
}

export function fill(pen, path, paint, opacity = 1) {
  Object.assign(pen, { fillStyle: colour(paint), globalAlpha: opacity });
  pen.fill(path);
  pen.globalAlpha = 1;
}

export function write(pen, text, [x, y], { paint = "faint", size = 13, align = "center", weight = 400 } = {}) {
  const font = `${weight} ${size}px ${fontFamily}`;
  Object.assign(pen, { font, fillStyle: colour(paint), textAlign: align, textBaseline: "middle" });
  pen.fillText(text, x, y);
}

export function line(corners) {
  const path = new Path2D();
  for (const [x, y] of corners) path.lineTo(x, y);
  return path;
}

export function dots(centres, radius) {
  const path = new Path2D();
  for (const [x, y] of centres) {
    path.moveTo(x + radius, y);
    path.arc(x, y, radius, 0, 2 * Math.PI);
  }
  return path;
}

/** A closed curve through the middle of each side, with the corners rounded off. */
export function rounded(corners) {
  const middle = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const path = new Path2D();
  path.moveTo(...middle(corners.at(-1), corners[0]));
  corners.forEach((corner, i) => path.quadraticCurveTo(...corner, ...middle(corner, corners[i + 1] ?? corners[0])));
  return path;
}
