import { request } from "./api.js";
import { badge, callLink, phoneLink } from "./call-labels.js";
import { element } from "./dom.js";
import { count, moment } from "./format.js";
import { action } from "./panel.js";

const CHANNELS = { email: "Email", webhook: "Webhook" };

/** A message's card. In a list of them, which gives `onChange`, it links to its call. */
export function renderMessage({ id, call_id: callId, at, name, number, words, done, deliveries }, onChange) {
  const problem = element("div");
  const toggle = action("", "The message is unchanged.", problem, async () => {
    ({ done } = await request(`/v1/messages/${encodeURIComponent(id)}`, { json: { done: !done } }));
    showDone();
    onChange?.(done);
  });
  const card = element(
    "article",
    "card entry message",
    element("header", "", element("h3", "", name || "No name given"), element("span", "hint", moment(at))),
    element("p", "", phoneLink(number) || "No number given"),
    element("blockquote", "", words),
    ...deliveries.map(delivery),
    problem,
    element("div", "buttons", toggle, onChange ? callLink(callId, null, "Read the call") : ""),
  );
  function showDone() {
    card.dataset.done = done;
    toggle.textContent = done ? "Done. Open it again" : "Mark as done";
  }
  showDone();
  return card;
}

function delivery({ channel, state, attempts, problem }) {
  const [words, tone] = { sent: ["sent", "good"], pending: ["not sent yet", "warning"], failed: ["failed", "bad"] }[
    state
  ];
  const why = state !== "sent" && problem ? `After ${count(attempts, "attempt")}: ${problem}` : "";
  return element("p", "facts hint", badge(`${CHANNELS[channel] ?? channel} ${words}`, tone), why);
}
