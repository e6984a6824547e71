import { explain, request } from "./api.js";
import { button, byId } from "./dom.js";
import { count, dotted, number } from "./format.js";

/** Shows which documents are loaded, and their example questions as buttons that call `ask`. */
export async function showLibrary(ask) {
  let examples = [];
  try {
    const library = await request("/v1/documents");
    show(...describe(library));
    examples = library.examples;
  } catch (error) {
    show("Unavailable", explain(error, error.message).cause);
  }
  // Pressing one starts a call, which asks for them again. New buttons would lose the keyboard's focus.
  if (byId("examples").textContent === examples.join("")) return;
  byId("examples").replaceChildren(...examples.map((question) => button(question, () => ask(question), "example")));
  byId("suggestions").hidden = examples.length === 0;
}

function show(name, detail) {
  byId("library-name").textContent = name;
  byId("library-detail").textContent = detail;
}

function describe({ name, documents, skipped, indexing }) {
  if (name === null) return ["None loaded", "Start halfbeat serve with --docs PATH to ask about your files."];
  const left = skipped.length && `${number(skipped.length)} skipped`;
  return [name, dotted(count(documents, "document"), left, indexing && "still indexing")];
}
