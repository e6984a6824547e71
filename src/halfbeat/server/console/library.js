import { byId, element } from "./dom.js";
import { fetchWithKey } from "./key.js";

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Shows which documents are loaded, and their example questions as buttons that call `ask`. */
export async function showLibrary(ask) {
  const library = await fetchLibrary();
  const [name, detail] = describe(library);
  byId("library-name").textContent = name;
  byId("library-detail").textContent = detail;
  const examples = library?.examples ?? [];
  // Pressing one starts a call, which asks for them again. New buttons would lose the keyboard's focus.
  if (byId("examples").textContent === examples.join("")) return;
  byId("examples").replaceChildren(...examples.map((question) => exampleButton(question, ask)));
  byId("suggestions").hidden = examples.length === 0;
}

async function fetchLibrary() {
  try {
    const response = await fetchWithKey("/v1/documents");
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

function describe(library) {
  if (library === null) return ["Unavailable", "The server did not list its documents. Reload to try again."];
  if (library.name === null) return ["None loaded", "Start halfbeat serve with --docs PATH to ask about your files."];
  const details = [count(library.documents, "document"), count(library.passages, "passage")];
  if (library.skipped.length) details.push(`${library.skipped.length.toLocaleString("en")} skipped`);
  if (library.indexing) details.push("still indexing");
  return [library.name, details.join(" · ")];
}

function exampleButton(question, ask) {
  const button = element("button", "example", question);
  button.addEventListener("click", () => ask(question));
  return button;
}
