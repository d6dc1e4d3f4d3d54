// Runs on the audio thread, and hands each block of input to the page with the time at which it came.

const BLOCK = 256;
const QUANTUM = 128;

class Capture extends AudioWorkletProcessor {
  samples = new Float32Array(BLOCK);
  filled = 0;

  process([[channel]]) {
    if (channel) this.samples.set(channel, this.filled);
    this.filled += QUANTUM;
    if (this.filled === BLOCK) {
      this.port.postMessage({ samples: this.samples, cameAt: Date.now() }, [this.samples.buffer]);
      [this.samples, this.filled] = [new Float32Array(BLOCK), 0];
    }
    return true;
  }
}

registerProcessor("capture", Capture);
