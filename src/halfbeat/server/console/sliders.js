/** Range inputs named after the generation parameters that they set. */
export class Sliders {
  #inputs;
  #moved = false;

  constructor(inputs, { onChange }) {
    this.#inputs = inputs;
    for (const input of inputs) {
      input.addEventListener("input", () => showValue(input));
      input.addEventListener("change", () => {
        this.#moved = true;
        onChange();
      });
    }
  }

  /** Null while they are as the server has them. */
  get chosen() {
    return this.#moved ? Object.fromEntries(this.#inputs.map((input) => [input.name, input.valueAsNumber])) : null;
  }

  /** Takes what `chosen` once gave. */
  choose(values) {
    this.#moved = values !== null;
    for (const input of this.#moved ? this.#inputs : []) {
      input.value = values[input.name];
      showValue(input);
    }
  }

  enable(defaults) {
    for (const input of this.#inputs) {
      if (!this.#moved) input.value = defaults[input.name];
      input.disabled = false;
      showValue(input);
    }
  }
}

function showValue(input) {
  const decimals = Number(input.step) < 1 ? 1 : 0;
  input.parentElement.querySelector("output").textContent = input.valueAsNumber.toFixed(decimals);
}
