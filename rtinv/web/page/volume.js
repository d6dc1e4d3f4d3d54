// The 3D view: the blended vocal tract, cut open at a slice, beside that slice.

import { facing, fitToScreen } from "./canvas.js";
import { chosen, element, setText } from "./dom.js";
import { Gpu } from "./gpu.js";
import { request } from "./link.js";

const AXES = [0, 1, 2].map((axis) => [0, 1, 2].map((i) => Number(i === axis)));
// For a cut across x, y or z: the axes that run across and up its slice, and the turn that looks into it.
const PLANES = [
  { across: 2, up: 1, yaw: 1.15, pitch: 0.2 },
  { across: 0, up: 2, yaw: 0.3, pitch: 0.95 },
  { across: 0, up: 1, yaw: 0.7, pitch: 0.35 },
];
const KEY_TURNS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
const RADIANS_A_PIXEL = 0.008;
const SOLID_SHARE = 0.62; // of the canvas

const scaled = (vector, factor) => vector.map((value) => value * factor);

export class Volume {
  #canvas = element("volume");
  #volumes = null;
  #loading = null;
  #gpu = null;
  #turn;
  #drawn = "";

  constructor() {
    element("planes").onchange = () => this.#choosePlane();
    this.#canvas.onpointerdown = ({ pointerId }) => this.#canvas.setPointerCapture(pointerId);
    this.#canvas.onpointermove = ({ buttons, movementX, movementY }) => buttons && this.#turnBy(movementX, movementY);
    this.#canvas.onkeydown = (event) => {
      if (!(event.key in KEY_TURNS)) return;
      event.preventDefault();
      this.#turnBy(...KEY_TURNS[event.key]);
    };
  }

  get #axis() {
    return Number(chosen(element("planes")));
  }

  configure({ volumes }) {
    element("volume-tab").hidden = !volumes;
    if (JSON.stringify(volumes) === JSON.stringify(this.#volumes)) return;
    [this.#volumes, this.#loading, this.#gpu, this.#drawn] = [volumes, null, null, ""];
    if (!volumes) return;
    const kind = volumes.schematic
      ? "Schematic: drawn from the outlines, not a scan"
      : "Blended from one speaker's scans";
    setText(element("volume-kind"), kind);
    this.#choosePlane();
  }

  async load() {
    try {
      const sheets = await (this.#loading ??= request("volumes"));
      this.#gpu ??= new Gpu(this.#canvas, this.#volumes, sheets);
    } catch (error) {
      this.#loading = null;
      throw error;
    }
  }

  draw(frame) {
    if (!this.#gpu || this.#gpu.busy) return;
    fitToScreen(this.#canvas, 1);
    const { count } = this.#volumes;
    const weights = frame?.weights ?? new Float32Array(count).fill(1 / count);
    const pictures = this.#pictures();
    const state = JSON.stringify([pictures, Array.from(weights, (weight) => weight.toFixed(2))]);
    if (state !== this.#drawn) this.#gpu.draw(weights, pictures);
    this.#drawn = state;
  }

  #pictures() {
    const { shape, voxel_mm: voxelMm, schematic } = this.#volumes;
    const reachMm = shape.map((voxels, axis) => ((voxels - 1) * voxelMm[axis]) / 2);
    const cut = {
      cutAxis: AXES[this.#axis],
      cutMm: element("slice").value * voxelMm[this.#axis] - reachMm[this.#axis],
    };
    /** A viewport that looks along these directions, and shows at least so many mm each way from its middle. */
    const looking = (viewport, right, up, [wideMm, highMm]) => {
      const [, , width, height] = viewport;
      const mmAPixel = 1.1 * Math.max(wideMm / width, highMm / height);
      return {
        viewport,
        rightMm: scaled(right, facing() * mmAPixel * width),
        upMm: scaled(up, mmAPixel * height),
        ...cut,
      };
    };

    const [{ yaw, pitch }, { sin, cos }, { across, up }] = [this.#turn, Math, PLANES[this.#axis]];
    const solidRight = [cos(yaw), 0, -sin(yaw)];
    const solidUp = [-sin(yaw) * sin(pitch), cos(pitch), -cos(yaw) * sin(pitch)];
    const ahead = [-sin(yaw) * cos(pitch), -sin(pitch), -cos(yaw) * cos(pitch)];
    const [solidViewport, sliceViewport] = this.#viewports();
    return {
      surface: { ...looking(solidViewport, solidRight, solidUp, scaled(reachMm, 1.15)), ahead },
      slice: {
        ...looking(sliceViewport, AXES[across], AXES[up], [reachMm[across], reachMm[up]]),
        window: schematic ? [0.46, 0.54] : [0, 1], // its soft edges are for blending, and are no part of the picture
      },
    };
  }

  /** For the solid and for the slice: side by side, or one above the other on a tall screen. */
  #viewports() {
    const { width, height } = this.#canvas;
    const [x, y] = [Math.round(SOLID_SHARE * width), Math.round((1 - SOLID_SHARE) * height)];
    const solid = width > height ? [0, 0, x, height] : [0, y, width, height - y];
    return [solid, width > height ? [x, 0, width - x, height] : [0, 0, width, y]];
  }

  #choosePlane() {
    const [axis, { shape, middle }] = [this.#axis, this.#volumes];
    element("slice").max = shape[axis] - 1;
    element("slice").value = axis === 2 ? middle : Math.round(0.62 * shape[axis]);
    this.#turn = { ...PLANES[axis] };
  }

  #turnBy(right, down) {
    this.#turn.yaw -= facing() * right * RADIANS_A_PIXEL;
    this.#turn.pitch = Math.max(-1.5, Math.min(1.5, this.#turn.pitch + down * RADIANS_A_PIXEL));
  }
}
