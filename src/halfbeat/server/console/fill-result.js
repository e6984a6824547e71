import { byId, element } from "./dom.js";
import { percent } from "./format.js";

const LIST = new Intl.ListFormat("en");
const ENDINGS = { length: "The model ran out of tokens.", content_filter: "The endpoint filtered its reply." };

export function showResult(reply) {
  const confidences = new Map(Object.entries(reply.confidences ?? {}));
  const fillers = new Map(Object.entries(reply.filled_by ?? {}));
  const missing = reply.missing ?? [];
  const rows = Object.entries(reply.values ?? {}).flatMap(([name, whole]) =>
    leaves(name, whole).map(([path, value]) => {
      const slot = element("th", "", path);
      slot.scope = "row";
      const filler = element("td", "filler", fillers.get(name) ?? reply.model);
      return element(
        "tr",
        "",
        slot,
        valueCell(value, missing.includes(path), reply.unclear?.[path]),
        confidenceCell(confidences.get(path)),
        filler,
      );
    }),
  );
  byId("slots").replaceChildren(...rows);
  byId("rendered").textContent = reply.text;
  byId("result-title").textContent = reply.refusal ? "What was found" : "Result";
  const { note = "", why_chosen: why = "" } = reply;
  const notes = [ENDINGS[reply.reason], authorship(fillers), note.replace(why, "").trim()];
  byId("note").textContent = notes.filter(Boolean).join(" ");
  byId("why-chosen").textContent = why;
  byId("routing").hidden = !why;
  byId("copy").textContent = "Copy";
  byId("copy").hidden = !reply.text;
  byId("result").hidden = false;
}

/** The worker only copies and chooses. Any other model can write what the input does not say. */
function authorship(fillers) {
  const written = [...fillers].filter(([, model]) => model !== "worker").map(([name]) => name);
  if (written.length) return `A chat model wrote ${LIST.format(written)}. Check that against the input.`;
  return fillers.size ? "Each value was copied from the input, or chosen from your options." : "";
}

/** Each scalar, or empty list or object, with its path, such as `items.0.price`. */
function leaves(path, value) {
  const parts = value && typeof value === "object" ? Object.entries(value) : [];
  return parts.length ? parts.flatMap(([key, part]) => leaves(`${path}.${key}`, part)) : [[path, value]];
}

function valueCell(value, required, unclear) {
  if (unclear) return element("td", "value missing", unclear);
  if (required) return element("td", "value missing", "required, but absent");
  if (value === null) return element("td", "value absent", "absent");
  return typeof value === "object" ? element("td", "value absent", "none") : element("td", "value", String(value));
}

function confidenceCell(confidence) {
  if (confidence === undefined) return element("td", "confidence", "–");
  const [bar, share] = [element("i"), percent(confidence)];
  bar.style.setProperty("--share", share);
  return element("td", "confidence", bar, share);
}

byId("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(byId("rendered").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    // Browsers give no clipboard to a page on plain HTTP, except on loopback.
    getSelection().selectAllChildren(byId("rendered"));
    byId("copy").textContent = "Selected: now copy it";
  }
});
