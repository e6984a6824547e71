import { request } from "./api.js";
import { badge, callLink, outcomeBadge } from "./call-labels.js";
import { byId, element } from "./dom.js";
import { moment, number } from "./format.js";
import { mendable } from "./mend.js";
import { action, fillPanel, pagedList, placeholder, settle } from "./panel.js";

const PAGE = 20;
const TONES = { declined: "bad", rejected: "bad", unsure: "warning" };

function render(group, setListed) {
  const problem = element("div");
  const dismiss = action("Dismiss", "It was not dismissed.", problem, async () => {
    await request(`/v1/unanswered/${group.id}`, { method: "DELETE" });
    setListed(false);
    settle(card, `“${group.question}” is dismissed. It comes back if another caller gets no answer.`);
  });
  const reasons = Object.keys(TONES)
    .filter((kind) => group[kind])
    .map((kind) => badge(`${number(group[kind])} ${kind}`, TONES[kind]));
  const mend = mendable({
    label: "Write the answer",
    questions: wordings(group),
    beside: [dismiss],
    onSaved() {
      card.dataset.done = dismiss.hidden = true;
      setListed(false);
    },
  });
  const card = element(
    "article",
    "card gap",
    element("p", "times", element("b", "", number(group.count)), group.count === 1 ? " time" : " times"),
    element(
      "div",
      "entry",
      element("h3", "", group.question),
      element("p", "facts hint", ...reasons, `Last asked ${moment(group.last_at)}`),
      element(
        "details",
        "",
        element("summary", "hint", "What callers said and heard"),
        element("ol", "examples", ...group.examples.map(example)),
      ),
      mend,
      problem,
    ),
  );
  return card;
}

function wordings({ question, examples }) {
  const { compare } = new Intl.Collator("en", { sensitivity: "base", ignorePunctuation: true });
  const all = [question, ...examples.map((one) => one.question)].map((words) => words.replace(/\s+/g, " "));
  return all.filter((words, index) => all.findIndex((other) => compare(words, other) === 0) === index);
}

function example({ call_id: callId, turn, at, question, said, outcome }) {
  const facts = element("p", "facts hint", outcomeBadge(outcome), callLink(callId, turn, moment(at)));
  return element("li", "", element("p", "", element("b", "", question)), element("p", "", said), facts);
}

fillPanel(byId("unanswered"), () =>
  pagedList({
    fetchPage: ({ offset }) => request("/v1/unanswered", { query: { offset, limit: PAGE } }),
    render,
    empty: () =>
      placeholder(
        "Nothing is unanswered",
        "A question appears here when the agent declines it or is unsure, or when a caller rejects the answer.",
      ),
  }),
);
