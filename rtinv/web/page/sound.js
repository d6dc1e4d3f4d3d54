// Whole sounds. They are held, and sent to rtinv, as an ArrayBuffer of 16-bit samples at 16 kHz.

export const RATE = 16_000;
const LARGEST_FILE_MB = 100;
const ECHO_MS = 400; // for the loudspeaker's delay and the room's echo

/** A file's loudest channel, since two may cancel when mixed. */
export async function decode(file, rate) {
  if (file.size > LARGEST_FILE_MB * 1e6) throw new Error(`${file.name} is larger than ${LARGEST_FILE_MB} MB.`);
  const decoded = await new OfflineAudioContext(1, 1, rate)
    .decodeAudioData(await file.arrayBuffer())
    .catch(() => Promise.reject(new Error(`${file.name} is not a sound that this browser can read. Try WAV or MP3.`)));
  const channels = Array.from({ length: decoded.numberOfChannels }, (_, i) => decoded.getChannelData(i));
  const power = (samples) => samples.reduce((sum, sample) => sum + sample * sample, 0);
  return channels.reduce((loudest, channel) => (power(channel) > power(loudest) ? channel : loudest));
}

export const toSound = (samples) => Int16Array.from(samples, (x) => 32767 * Math.max(-1, Math.min(1, x))).buffer;

export function wav(sound) {
  const [pcmMono, twoBytes16Bits] = [0x1_0001, 0x10_0002];
  const words = (...values) => new Uint32Array(values);
  const format = words(16, pcmMono, RATE, 2 * RATE, twoBytes16Bits);
  const size = sound.byteLength;
  return new Blob(["RIFF", words(36 + size), "WAVEfmt ", format, "data", words(size), sound], { type: "audio/wav" });
}

/** Plays one sound at a time, at its own pitch whatever the speed, and has rtinv ignore the input meanwhile. */
export class Player {
  sound = null;
  sounding = false;
  #audio = new Audio();
  #link;
  #timer;

  constructor(link) {
    this.#link = link;
    this.#audio.onpause = () => this.#audio.paused && this.#after(ECHO_MS, () => this.#setSounding(false));
  }

  get playing() {
    return !this.#audio.paused;
  }

  get ended() {
    return this.#audio.ended;
  }

  get seconds() {
    return this.#audio.currentTime;
  }

  set speed(speed) {
    this.#audio.playbackRate = speed;
  }

  play(sound, { from = 0, speed = 1, forMs = null } = {}) {
    clearTimeout(this.#timer);
    this.#setSounding(true);
    if (sound !== this.sound) {
      URL.revokeObjectURL(this.#audio.src);
      [this.sound, this.#audio.src] = [sound, URL.createObjectURL(wav(sound))];
    }
    Object.assign(this.#audio, { currentTime: from, playbackRate: speed });
    this.#audio.play().catch(this.#audio.onpause);
    if (forMs) this.#after(forMs, () => this.pause());
  }

  pause() {
    this.#audio.pause();
  }

  announce() {
    this.#link.order("playing", { on: this.sounding });
  }

  #setSounding(sounding) {
    this.sounding = sounding;
    this.announce();
  }

  #after(ms, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, ms);
  }
}
