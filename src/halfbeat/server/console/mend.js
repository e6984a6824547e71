import { explain, request } from "./api.js";
import { button, create, element, problemBox } from "./dom.js";
import { load, save } from "./saved.js";

/**
 * A button that opens, in its place, the form for writing an answer. With `id`, that answer is replaced.
 * What is typed is kept until it is saved or discarded. `beside` are other buttons for the same row.
 */
export function mendable({ label, questions, answer = "", id = null, beside = [], onSaved = () => {} }) {
  const place = element("div", "mend");
  let draftName = `mend:${id ?? questions[0] ?? ""}`;
  const opener = button(label, open);

  function rest(...notes) {
    place.replaceChildren(...notes, element("div", "buttons", opener, ...beside));
  }

  async function open() {
    try {
      const { editable, reason } = await request("/v1/answers", { query: { limit: 0 } });
      if (editable) return edit().elements[questions.length ? "answer" : "questions"].focus();
      rest(problemBox({ cause: "Answers cannot be edited here.", remedy: reason }));
    } catch (error) {
      rest(problemBox(explain(error, "Answers cannot be edited now.")));
    }
    opener.focus();
  }

  function edit() {
    const form = answerForm(load(draftName) ?? { questions: questions.join("\n"), answer }, {
      onInput: (draft) => save(draftName, draft),
      onCancel: () => close(),
      async onSubmit(json) {
        const saved = await request(id ? `/v1/answers/${encodeURIComponent(id)}` : "/v1/answers", { json });
        ({ id, questions, answer } = saved);
        opener.textContent = "Edit";
        close(receipt(saved));
        draftName = `mend:${id}`;
        onSaved(saved);
      },
    });
    place.replaceChildren(form);
    return form;
  }

  function close(...notes) {
    save(draftName, null);
    rest(...notes);
    (notes[0] ?? opener).focus();
  }

  if (load(draftName)) edit();
  else rest();
  return place;
}

/** A reply from halfbeat itself that has a source is an answer that the operator wrote. */
export const isMended = ({ model, sources }) => model === "halfbeat" && sources.length > 0;

/** For a turn of a call. */
export function mendableTurn(heard, reply) {
  const earlier = create("a", { href: "/console/documents.html" }, "Edit the answer that you wrote");
  return mendable({
    label: reply.declined ? "Write the answer" : "Mend this answer",
    questions: [heard],
    beside: isMended(reply) ? [earlier] : [],
  });
}

function answerForm(draft, { onInput, onCancel, onSubmit }) {
  const field = (name, label, hint, rows) => {
    const box = create("textarea", { name, rows, required: true, value: draft[name] });
    return element("label", "field", element("b", "", label), element("span", "hint", hint), box);
  };
  const wordings = Math.min(Math.max(draft.questions.split("\n").length + 1, 2), 6);
  const [submit, problem] = [element("button", "primary", "Save the answer"), element("div")];
  const form = element(
    "form",
    "",
    field("questions", "When a caller asks", "One wording a line. Each must make sense by itself.", wordings),
    field("answer", "The agent says", "Write whole sentences, since callers will ask in other words.", 3),
    problem,
    element("div", "buttons", submit, button("Discard", onCancel)),
  );
  const typed = () => Object.fromEntries(new FormData(form));
  form.oninput = () => onInput(typed());
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = true;
    const { questions, answer } = typed();
    const lines = questions.split("\n").map((line) => line.trim());
    await onSubmit({ questions: [...new Set(lines.filter(Boolean))], answer }).catch((error) => {
      problem.replaceChildren(problemBox(explain(error, "The answer was not saved.")));
    });
    submit.ariaDisabled = null;
  };
  return form;
}

function receipt({ questions, answer, file, tests, conflicts, problem }) {
  const code = (text) => element("code", "", text);
  const tested = problem ? [] : [" It is also a test in ", code(tests), ", which ", code("halfbeat test"), " runs."];
  const tryIt = create("a", { href: `/#${new URLSearchParams({ ask: questions[0] })}` }, "Try it on a call");
  const warnings = conflicts.map((other) => ({
    cause: "This now answers another test's question too.",
    remedy: `“${other.question}” expects “${other.answer}”. Correct that row of ${tests}, or narrow your wordings.`,
  }));
  if (problem) warnings.push({ cause: "The answer is saved, but its test is not.", remedy: problem });
  return create(
    "div",
    { className: "receipt", role: "status", tabIndex: -1 },
    element("strong", "", "Saved. The next caller hears:"),
    element("blockquote", "", answer),
    element("p", "hint", "It is in ", code(file), ".", ...tested, " ", tryIt),
    ...warnings.map(problemBox),
  );
}
