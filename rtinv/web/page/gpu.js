// Blends a basis's volumes on the GPU, and draws the result.

import { BLEND, COVER, MOST_BLENDED, SLICE, SURFACE } from "./shaders.js";

export class Gpu {
  #gl;
  #volumes;
  #programs;
  #sheetSize;
  #blended;
  #lastWork = null;

  /** `volumes` describes the `sheets`, which are sent once. */
  constructor(canvas, volumes, sheets) {
    const gl = (this.#gl = canvas.getContext("webgl2", { antialias: false, preserveDrawingBuffer: true }));
    if (!gl) throw new Error("The 3D view needs WebGL 2, which this browser does not offer.");
    this.#volumes = volumes;
    this.#programs = { blend: this.#link(BLEND), slice: this.#link(SLICE), surface: this.#link(SURFACE) };
    this.#sheetSize = volumes.grid.map((tiles, axis) => tiles * volumes.shape[axis]);

    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    this.#texture(gl.TEXTURE_2D_ARRAY);
    const size = [...this.#sheetSize, volumes.count];
    gl.texImage3D(gl.TEXTURE_2D_ARRAY, 0, gl.R8, ...size, 0, gl.RED, gl.UNSIGNED_BYTE, new Uint8Array(sheets));
    const texture = this.#texture(gl.TEXTURE_2D);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.R8, ...this.#sheetSize);
    this.#blended = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#blended);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  }

  /** A slow GPU skips frames; queueing them would leave it ever further behind the voice. */
  get busy() {
    const gl = this.#gl;
    return this.#lastWork !== null && gl.getSyncParameter(this.#lastWork, gl.SYNC_STATUS) === gl.UNSIGNALED;
  }

  /** `pictures` maps "surface" and "slice" to a `viewport` and that program's own uniforms. */
  draw(weights, pictures) {
    const gl = this.#gl;
    const terms = [...weights.entries()].filter(([, weight]) => weight > 0);
    const heaviest = terms.sort((a, b) => b[1] - a[1]).slice(0, MOST_BLENDED);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#blended);
    this.#run("blend", [0, 0, ...this.#sheetSize], { terms: [...heaviest.flat(), 0, 0], count: heaviest.length });

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    const { shape, voxel_mm: voxelMm, grid, white, surface } = this.#volumes;
    for (const [name, { viewport, ...uniforms }] of Object.entries(pictures)) {
      this.#run(name, viewport, { shape, voxelMm, grid, white, surface, ...uniforms });
    }
    gl.deleteSync(this.#lastWork);
    this.#lastWork = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
  }

  #run(name, viewport, values) {
    const [gl, { program, uniforms }] = [this.#gl, this.#programs[name]];
    gl.useProgram(program);
    for (const { key, location, size } of uniforms) gl[`uniform${size}fv`](location, [values[key]].flat());
    gl.viewport(...viewport);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  #link(fragmentSource) {
    const [gl, program] = [this.#gl, this.#gl.createProgram()];
    for (const type of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER]) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, type === gl.VERTEX_SHADER ? COVER : fragmentSource);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      throw new Error(`The 3D view does not run on this device: ${gl.getProgramInfoLog(program)}`);
    }
    // Samplers are left out: each program has one, on texture unit 0.
    const sizes = { [gl.FLOAT]: 1, [gl.FLOAT_VEC2]: 2, [gl.FLOAT_VEC3]: 3 };
    const length = gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS);
    const uniforms = Array.from({ length }, (_, i) => gl.getActiveUniform(program, i))
      .filter(({ type }) => type in sizes)
      .map(({ name, type }) => ({
        key: name.split("[")[0],
        location: gl.getUniformLocation(program, name),
        size: sizes[type],
      }));
    return { program, uniforms };
  }

  #texture(kind) {
    const [gl, texture] = [this.#gl, this.#gl.createTexture()];
    gl.bindTexture(kind, texture);
    gl.texParameteri(kind, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    return texture;
  }
}
