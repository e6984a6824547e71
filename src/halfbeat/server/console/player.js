// A chunk scheduled in the audio thread's past would start late and overlap the next one.
const START_MARGIN_SECONDS = 0.01;

/** Plays chunks of audio back to back. `onChange` fires when playing starts or ends. */
export class Player {
  #rate = 24000;
  #context = null;
  #queued = new Set();
  #nextFrame = 0;
  #onChange;

  constructor({ onChange }) {
    this.#onChange = onChange;
  }

  get playing() {
    return this.#queued.size > 0;
  }

  setRate(rate) {
    if (rate === this.#rate) return;
    this.stop();
    this.#rate = rate;
    this.#context?.close();
    this.#context = null;
  }

  /** Call from a click or key press: browsers demand one, and the output is then open before the reply. */
  wake() {
    // At the stream's own rate, chunks are not resampled one by one, which would click at the seams.
    this.#context ??= new AudioContext({ sampleRate: this.#rate, latencyHint: "interactive" });
    if (this.#context.state !== "running") this.#context.resume();
  }

  play(samples) {
    if (samples.length === 0) return;
    this.wake();
    const context = this.#context;
    const buffer = context.createBuffer(1, samples.length, this.#rate);
    buffer.copyToChannel(samples, 0);
    const chunk = new AudioBufferSourceNode(context, { buffer });
    chunk.connect(context.destination);
    chunk.onended = () => {
      if (this.#queued.delete(chunk) && !this.playing) this.#onChange();
    };
    if (this.#nextFrame <= context.currentTime * this.#rate) {
      this.#nextFrame = Math.ceil((context.currentTime + context.baseLatency + START_MARGIN_SECONDS) * this.#rate);
    }
    chunk.start(this.#nextFrame / this.#rate);
    this.#nextFrame += samples.length;
    this.#queued.add(chunk);
    if (this.#queued.size === 1) this.#onChange();
  }

  stop() {
    for (const chunk of this.#queued) chunk.stop();
    this.#queued.clear();
    this.#nextFrame = 0;
    this.#onChange();
  }
}
