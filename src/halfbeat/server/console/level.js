import { element } from "./dom.js";

const BARS = 22;
const FLOOR_DB = -60;
const CEILING_DB = -12;

/** Shows the loudness of the latest microphone frames, newest on the right. */
export class LevelMeter {
  #bars = Array.from({ length: BARS }, () => element("i"));
  #levels = Array(BARS).fill(0);

  constructor(container) {
    container.append(...this.#bars);
  }

  push(samples) {
    const power = samples.reduce((sum, sample) => sum + (sample / 32768) ** 2, 0) / samples.length;
    const level = (10 * Math.log10(power) - FLOOR_DB) / (CEILING_DB - FLOOR_DB);
    this.#levels = [...this.#levels.slice(1), Math.max(0, Math.min(1, level))];
    this.#bars.forEach((bar, index) => bar.style.setProperty("--level", this.#levels[index].toFixed(2)));
  }
}
