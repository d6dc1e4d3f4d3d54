// Reads the part of MessagePack that rtinv writes: all but extension types.

const utf8 = new TextDecoder();

export function unpack(buffer) {
  const view = new DataView(buffer);
  let at = 0;

  const number = (type, size) => Number(view[`get${type}`]((at += size) - size));
  const unsigned = (size) => number(size === 8 ? "BigUint64" : `Uint${8 * size}`, size);
  const signed = (size) => number(size === 8 ? "BigInt64" : `Int${8 * size}`, size);
  const bytes = (length) => buffer.slice(at, (at += length));
  const text = (length) => utf8.decode(bytes(length));
  const list = (length) => Array.from({ length }, value);
  const map = (length) => Object.fromEntries(Array.from({ length }, () => [value(), value()]));

  function value() {
    const tag = unsigned(1);
    if (tag < 0x80) return tag;
    if (tag < 0x90) return map(tag - 0x80);
    if (tag < 0xa0) return list(tag - 0x90);
    if (tag < 0xc0) return text(tag - 0xa0);
    if (tag >= 0xe0) return tag - 0x100;
    if (tag === 0xc0) return null;
    if (tag === 0xc2 || tag === 0xc3) return tag === 0xc3;
    if (tag >= 0xc4 && tag <= 0xc6) return bytes(unsigned(1 << (tag - 0xc4)));
    if (tag === 0xca) return number("Float32", 4);
    if (tag === 0xcb) return number("Float64", 8);
    if (tag >= 0xcc && tag <= 0xcf) return unsigned(1 << (tag - 0xcc));
    if (tag >= 0xd0 && tag <= 0xd3) return signed(1 << (tag - 0xd0));
    if (tag >= 0xd9 && tag <= 0xdb) return text(unsigned(1 << (tag - 0xd9)));
    if (tag === 0xdc || tag === 0xdd) return list(unsigned(2 << (tag - 0xdc)));
    if (tag === 0xde || tag === 0xdf) return map(unsigned(2 << (tag - 0xde)));
    throw new Error(`MessagePack type ${tag} is not supported`);
  }

  return value();
}
