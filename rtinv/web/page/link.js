// The connection to rtinv. It comes back by itself; rtinv/web/pupil.py is its other end.

import { unpack } from "./msgpack.js";

const RETRY_MS = 1000;
const MOST_UNSENT_BYTES = 64_000; // a third of a second of sound
const LOST = "rtinv is not answering. This page carries on when it is back.";

export async function request(path, options) {
  const response = await fetch(`page/${path}`, options).catch(() => Promise.reject(new Error(LOST)));
  if (!response.ok) throw new Error(await response.text());
  return response.arrayBuffer();
}

/** JSON with each ArrayBuffer as Base64. */
export const toJson = (fields) =>
  JSON.stringify(fields, (_, value) => (value instanceof ArrayBuffer ? base64(value) : value));

const base64 = (buffer) => btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(""));

export class Link {
  #socket = null;
  #handlers;
  #parts = [];
  #welcomed = false;

  get open() {
    return this.#welcomed && this.#socket.readyState === WebSocket.OPEN;
  }

  /** `handlers` has `opened(studio)`, `closed(reason)`, `frame(frame)`, and one for each kind of news. */
  connect(handlers) {
    this.#handlers = handlers;
    this.#attempt();
  }

  order(name, fields = {}) {
    if (this.open) this.#socket.send(toJson({ do: name, ...fields }));
  }

  /** Whether it was sent: sound is dropped sooner than queued behind a slow network. */
  sendSound(samples) {
    const sendable = this.open && this.#socket.bufferedAmount < MOST_UNSENT_BYTES;
    if (sendable) this.#socket.send(samples);
    return sendable;
  }

  async #attempt() {
    try {
      const studio = unpack(await request("studio"));
      const socket = new WebSocket(new URL("page/socket", location).href.replace("http", "ws"));
      socket.binaryType = "arraybuffer";
      socket.onmessage = ({ data }) => this.#receive(unpack(data), studio);
      socket.onclose = ({ reason }) => this.#retry(reason ? `${reason}. This page keeps trying.` : LOST);
      [this.#socket, this.#parts] = [socket, studio.parts];
    } catch (error) {
      this.#retry(error.message);
    }
  }

  #retry(reason) {
    this.#welcomed = false;
    this.#handlers.closed(reason);
    setTimeout(() => this.#attempt(), RETRY_MS);
  }

  #receive(message, studio) {
    this.#welcomed = true;
    if (!message.news) this.#handlers.frame(this.#frameOf(message));
    else if (message.news === "welcome") this.#handlers.opened(studio);
    else if (message.news === "question") this.order("answer");
    else this.#handlers[message.news](message);
  }

  /** `points` is x0 y0 x1 y1 … of all parts, end to end. */
  #frameOf(message) {
    const points = this.#parts.flatMap((name) => [...new Float32Array(message.parts[name])]);
    return { ...message, points, weights: message.weights && new Float32Array(message.weights) };
  }
}
