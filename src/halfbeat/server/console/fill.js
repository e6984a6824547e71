import { explain } from "./api.js";
import { button, byId, element, passFocus } from "./dom.js";
import { addDraft, clearDrafts } from "./fill-drafts.js";
import { EXAMPLES } from "./fill-examples.js";
import { fetchModels, fill } from "./fill-request.js";
import { showResult } from "./fill-result.js";
import { milliseconds } from "./format.js";
import { keep } from "./saved.js";

const [form, skeleton, input, model] = ["request", "skeleton", "input", "model"].map(byId);
let running = null;
let setAside = []; // The user's own texts, each kept when another took its place.

async function start() {
  clearOutput();
  const { signal } = (running = new AbortController());
  const began = performance.now();
  const elapsed = () => performance.now() - began;
  showProgress("Filling", `with ${model.value}`, true);
  byId("output").scrollIntoView({ block: "nearest" });
  try {
    const request = { model: model.value, skeleton: skeleton.value, input: input.value };
    const reply = await fill(request, (text) => signal.aborted || addDraft(text, elapsed()), signal);
    if (signal.aborted) return;
    const passes = reply.passes ? `in ${reply.passes} ${reply.passes === 1 ? "pass" : "passes"} ` : "";
    showProgress(milliseconds(elapsed()), `${passes}by ${reply.model}`);
    showResult(reply);
    if (reply.refusal) showProblem({ cause: "A required value is absent", remedy: reply.refusal });
  } catch (error) {
    if (signal.aborted) return;
    showProgress("Not filled");
    if (error.code === "invalid_skeleton") pointAt(error.message);
    else showProblem(explain(error, "The request failed"));
  }
}

function stop() {
  if (byId("stop").hidden) return;
  running.abort();
  showProgress("Stopped");
}

function clearOutput() {
  running?.abort();
  passFocus(byId("output"), byId("fill"));
  clearDrafts();
  showProgress();
  byId("result").hidden = byId("problem").hidden = true;
  skeleton.ariaInvalid = null;
}

function showProgress(headline, detail = "", busy = false) {
  byId("progress").replaceChildren(...(headline ? [element("b", "", headline), ` ${detail}`] : []));
  byId("progress").dataset.busy = busy;
  if (!busy) passFocus(byId("stop"), byId("fill"));
  byId("stop").hidden = !busy;
}

function showProblem({ cause, remedy }, below = byId("progress")) {
  below.after(byId("problem"));
  byId("problem").hidden = false;
  byId("problem-title").textContent = cause;
  byId("problem-detail").textContent = remedy;
}

/** Puts the caret at the end of the faulty line, if one is named. Selected text would be typed over. */
function pointAt(message) {
  showProblem({ cause: "The skeleton cannot be used", remedy: message }, skeleton);
  skeleton.ariaInvalid = true;
  skeleton.parentElement.scrollIntoView({ block: "nearest" });
  const number = Number(message.match(/\bline (\d+)/i)?.[1]);
  if (!number) return;
  const before = skeleton.value.split("\n").slice(0, number).join("\n").trimEnd();
  skeleton.setSelectionRange(before.length, before.length);
  skeleton.focus({ preventScroll: true });
  // Lines wrap, so a copy that holds only the text above shows how far down the caret is.
  const copy = Object.assign(skeleton.cloneNode(), { value: before });
  skeleton.after(copy);
  skeleton.scrollTop = copy.scrollHeight > copy.clientHeight ? copy.scrollHeight - skeleton.clientHeight / 2 : 0;
  copy.remove();
}

const shown = () => ({ skeleton: skeleton.value, input: input.value });
const same = (one) => (other) => one.skeleton === other.skeleton && one.input === other.input;

function load(text) {
  const current = shown();
  if ((current.skeleton || current.input) && ![...EXAMPLES, ...setAside].some(same(current))) setAside.push(current);
  setAside = setAside.filter((own) => own !== text);
  show(text);
  clearOutput();
}

function show(text) {
  [skeleton.value, input.value] = [text.skeleton, text.input];
  byId("own-texts").replaceChildren(...setAside.map(restoreButton));
}

function restoreButton(own, index) {
  const restore = () => {
    load(own);
    skeleton.focus();
  };
  const control = button("Back to your text", restore, "example");
  control.append(element("small", "", (own.skeleton || own.input).trim().split("\n")[0]));
  if (index === 0) control.id = "restore";
  return control;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") stop();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!event.repeat) form.requestSubmit();
});
byId("stop").addEventListener("click", stop);
byId("own-texts").before(...EXAMPLES.map((example) => button(example.name, () => load(example), "example")));

const before = keep("fill", () => ({ ...shown(), model: model.value, setAside }));
if (before) {
  setAside = before.setAside;
  show(before);
}
fetchModels().then(
  (names) => model.replaceChildren(...names.map((name) => new Option(name, name, false, name === before?.model))),
  (error) => showProblem(explain(error, "The models could not be listed")),
);
