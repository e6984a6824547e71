import { request, send, unreachable } from "./api.js";
import { badge, callLink, endingOf, lineOf, options } from "./call-labels.js";
import { button, byId, create, element } from "./dom.js";
import { count, dotted, duration, moment, number } from "./format.js";
import { action, fillPanel, pagedList, placeholder } from "./panel.js";

const PAGE = 25;
const TYPING_MS = 300;
const form = byId("filters");
let typing = null;
let shown = null;

const filters = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

function show() {
  clearTimeout(typing);
  const query = filters();
  const search = String(new URLSearchParams(query));
  if (search === shown && byId("calls").dataset.state === "ready") return;
  shown = search;
  history.replaceState(null, "", search ? `?${search}` : location.pathname);
  const fetchPage = ({ after }) => request("/v1/calls", { query: { ...query, after, limit: PAGE } });
  fillPanel(byId("calls"), () =>
    pagedList({ fetchPage, render: row, empty: search ? noMatch : noCalls, className: "card rows" }),
  );
}

function row(call) {
  const badges = [
    call.unanswered ? badge(`${number(call.unanswered)} unanswered`, "bad") : "",
    call.handoff ? badge("Handed off", "warning") : "",
    call.message_count ? badge("Message", "good") : "",
    call.tool_count ? badge(count(call.tool_count, "tool call")) : "",
  ];
  const about = dotted(
    call.caller,
    lineOf(call),
    count(call.turn_count, "turn"),
    call.seconds && duration(call.seconds),
    endingOf(call),
  );
  return callLink(
    call.id,
    null,
    create("time", { dateTime: call.started_at }, moment(call.started_at)),
    element(
      "span",
      "gist",
      element("b", call.opening ? "" : "silent", call.opening || "The caller said nothing"),
      element("span", "hint", about),
    ),
    element("span", "badges", ...badges),
  );
}

function noCalls() {
  return placeholder(
    "No calls yet",
    "Each call appears here as soon as it begins.",
    create("a", { href: "/" }, "Make one now"),
  );
}

function noMatch() {
  const clear = button("Show every call", () => {
    form.reset();
    form.elements.q.focus();
    show();
  });
  return placeholder("No call matches", "The search looks for every word in what was heard and said.", clear);
}

// A plain link could not carry the key.
async function download(format) {
  const response = await send("/v1/calls/export", { query: { ...filters(), format } });
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  create("a", { href, download: `calls.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

for (const [name, labels] of Object.entries(options)) {
  form.elements[name].append(...Object.entries(labels).map(([value, label]) => new Option(label, value)));
}
for (const [name, value] of new URLSearchParams(location.search)) {
  const field = form.elements.namedItem(name);
  if (field) field.value = value;
  if (field && byId("more-filters").contains(field)) byId("more-filters").open = true;
}
byId("exports").append(
  ...["CSV", "JSONL"].map((format) =>
    action(`Export ${format}`, "The calls were not exported.", byId("problems"), () => download(format.toLowerCase())),
  ),
);
form.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(show, TYPING_MS);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  shown = null;
  show();
});
show();
