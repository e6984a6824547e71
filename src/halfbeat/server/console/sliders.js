/** Range inputs named after the generation parameters that they set. */
export class Sliders {
  #inputs;

  constructor(inputs, { onChange }) {
    this.#inputs = inputs;
    for (const input of inputs) {
      input.addEventListener("input", () => showValue(input));
      input.addEventListener("change", () => {
        onChange(Object.fromEntries(inputs.map(({ name, valueAsNumber }) => [name, valueAsNumber])));
      });
    }
  }

  enable(parameters) {
    for (const input of this.#inputs) {
      input.value = parameters?.[input.name] ?? input.defaultValue;
      input.disabled = false;
      showValue(input);
    }
  }

  disable() {
    for (const input of this.#inputs) input.disabled = true;
  }
}

function showValue(input) {
  const decimals = Number(input.step) < 1 ? 1 : 0;
  input.parentElement.querySelector("output").textContent = input.valueAsNumber.toFixed(decimals);
}
