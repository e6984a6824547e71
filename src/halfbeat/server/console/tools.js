import { byId, element, passFocus } from "./dom.js";

const EXAMPLE = [
  {
    type: "function",
    name: "book_table",
    description: "Book a table at the restaurant.",
    parameters: {
      type: "object",
      properties: { people: { type: "integer", description: "How many people the table is for" } },
      required: ["people"],
    },
  },
];

/** The functions that the page offers to the agent. Whoever is at the page plays their part. */
export class Toolbox {
  tools = null; // until some are given
  #editor;
  #problem;
  #onChange;

  constructor({ editor, exampleButton, problem, onChange }) {
    [this.#editor, this.#problem, this.#onChange] = [editor, problem, onChange];
    editor.addEventListener("change", () => this.#read());
    // The example never takes the place of the user's own.
    editor.addEventListener("input", () => (exampleButton.hidden = Boolean(editor.value.trim())));
    exampleButton.addEventListener("click", () => {
      editor.focus();
      this.write(JSON.stringify(EXAMPLE, null, 2));
    });
  }

  write(text) {
    if (!text) return;
    this.#editor.value = text;
    this.#editor.dispatchEvent(new Event("input"));
    this.#read();
  }

  refuse(problem) {
    this.#problem.textContent = problem;
    this.#editor.ariaInvalid = true;
    this.#editor.closest("details").open = true;
  }

  #read() {
    try {
      this.tools = [JSON.parse(this.#editor.value.trim() || "[]")].flat();
    } catch (error) {
      return this.refuse(`This is not JSON, so the tools are unchanged. ${error.message}`);
    }
    this.#problem.textContent = "";
    this.#editor.ariaInvalid = null;
    this.#onChange();
  }
}

/** A call and its result. With `onResult`, it asks for the result. */
export function renderToolCall({ name, arguments: given, output }, onResult) {
  const signature = element("p", "", element("b", "", name), " ", element("code", "", given));
  const result = (text) => element("p", "result", element("code", "", text));
  if (!onResult) return element("div", "tool", signature, result(output ?? "no result"));
  const input = Object.assign(element("input"), { placeholder: "Type its result", required: true });
  input.setAttribute("aria-label", `The result of ${name}`);
  const form = element("form", "", input, element("button", "", "Return"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    passFocus(form, byId("question"));
    form.replaceWith(result(input.value));
    onResult(input.value);
  });
  return element("div", "tool", signature, form);
}
