import { RequestError, request, send, unreachable } from "./api.js";

/** The names of the models that can fill a skeleton. */
export async function fetchModels() {
  const { data } = await request("/v1/models");
  return data.filter((model) => model.supported_features.includes("skeleton")).map((model) => model.id);
}

/** Calls `onDraft` with each draft, and gives the reply's `halfbeat` object with `model`, `text` and `refusal`. */
export async function fill({ model, skeleton, input }, onDraft, signal) {
  const json = { model, skeleton, messages: [{ role: "user", content: input }], stream: true, diffusing: true };
  const response = await send("/v1/chat/completions", { json, signal });
  let [text, refusal] = ["", ""];
  for await (const chunk of chunks(response)) {
    if (chunk.error) throw new RequestError(chunk.error, response.status);
    const [{ delta, finish_reason: reason }] = chunk.choices;
    if (chunk.diffusion_meta?.diffusion_progress < 1) onDraft(delta.content);
    else text = delta.content ?? text;
    refusal += delta.refusal ?? "";
    if (reason) return { ...chunk.halfbeat, model: chunk.model, text, refusal, reason };
  }
  unreachable();
}

async function* chunks(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const { value, done } = await reader.read().catch(unreachable);
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) {
      if (line.startsWith("data: {")) yield JSON.parse(line.slice("data: ".length), keepDigits);
    }
  }
}

// A long integer, such as a tracking number, would be rounded.
function keepDigits(_, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}
