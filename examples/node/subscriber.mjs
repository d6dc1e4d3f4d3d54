// Prints where the tongue's tip is. Run `rtinv demo` or `rtinv live`, and then: node subscriber.mjs [ADDRESS]

import { decode } from "@msgpack/msgpack";
import { Subscriber } from "zeromq";

const TIP = 43; // of the bundled model; `rtinv info` lists the landmarks

const socket = new Subscriber();
socket.connect(process.argv[2] ?? "tcp://127.0.0.1:5556");
socket.subscribe();

for await (const [message] of socket) {
  const { time, speech, parts } = decode(message);
  const tongue = new DataView(parts.tongue.buffer, parts.tongue.byteOffset);
  const [x, y] = [0, 4].map((offset) => tongue.getFloat32(8 * TIP + offset, true).toFixed(1));
  if (speech > 0.5) console.log(`${time.toFixed(2)} s: the tip is at (${x}, ${y}) mm`);
}
