const TARGET_RATE = 24000;
const FRAME_SAMPLES = 480; // 20 ms
const SILENCE = new Float32Array(128);

/** Resamples the microphone to 24 kHz and posts it as PCM16 frames. */
class Capture extends AudioWorkletProcessor {
  #frame = new Int16Array(FRAME_SAMPLES);
  #length = 0;
  #sum = 0;
  #covered = 0;

  // Each output sample is the mean of the input it spans, which suits any ratio and damps aliasing.
  // An input sample is TARGET_RATE units wide and an output sample sampleRate, so nothing drifts.
  process([channels]) {
    for (const sample of channels[0] ?? SILENCE) {
      let remaining = TARGET_RATE;
      while (remaining > 0) {
        const share = Math.min(remaining, sampleRate - this.#covered);
        this.#sum += sample * share;
        this.#covered += share;
        remaining -= share;
        if (this.#covered === sampleRate) this.#finishSample();
      }
    }
    return true;
  }

  #finishSample() {
    const mean = Math.max(-1, Math.min(1, this.#sum / sampleRate));
    this.#frame[this.#length++] = Math.round(mean * 32767);
    this.#sum = 0;
    this.#covered = 0;
    if (this.#length === FRAME_SAMPLES) {
      this.port.postMessage(this.#frame);
      this.#length = 0;
    }
  }
}

registerProcessor("capture", Capture);
