import { request } from "./api.js";
import { dayName, dayPlot } from "./day-plot.js";
import { byId, create, element } from "./dom.js";
import { count, milliseconds, number, percent } from "./format.js";
import { fillPanel, placeholder } from "./panel.js";

const MOST_GAPS = 3;
const PLOTS = [
  { title: "Calls", series: [{ key: "calls", name: "Calls" }], spell: number, bars: true },
  {
    title: "Share of questions answered",
    series: [{ key: "share_answered", name: "Answered" }],
    spell: percent,
    top: 1,
    empty: "No question was asked.",
  },
  { title: "Hand-offs to a person", series: [{ key: "handoffs", name: "Hand-offs" }], spell: number, bars: true },
  {
    title: "Time to first audio",
    series: [
      { key: "p50_ms", name: "Median" },
      { key: "p95_ms", name: "P95" },
    ],
    spell: milliseconds,
    empty: "Only spoken turns are timed, and there was none.",
  },
];
const spelled = (value, spell) => (value === null ? "–" : spell(value));

async function load() {
  const days = byId("period").elements.days.value;
  const [{ data, total, waiting }, gaps] = await Promise.all([
    request("/v1/overview", { query: { days } }),
    request("/v1/unanswered", { query: { limit: MOST_GAPS } }),
  ]);
  const late = waiting
    ? [element("p", "hint", `${count(waiting, "record")} had yet to reach the database, and these figures lack that.`)]
    : [];
  if (!total.calls) {
    const call = create("a", { href: "/" }, "Make a call");
    return [...late, placeholder(`No calls in the last ${days} days`, "The figures appear with the first one.", call)];
  }
  return [
    ...late,
    figures(total, data[0].day),
    gaps.total ? mostAsked(gaps) : "",
    element("div", "plots", ...PLOTS.map((plot) => dayPlot(data, plot))),
    table(data),
  ];
}

function figures(total, since) {
  const figure = (name, value, detail, filters) => {
    const parts = [element("span", "caption", name), element("b", "", value), element("span", "hint", detail)];
    if (!filters) return element("div", "card", ...parts);
    return create(
      "a",
      { className: "card", href: `/console/calls.html?${new URLSearchParams({ since, ...filters })}` },
      ...parts,
    );
  };
  const tail = total.timed
    ? `The median, over ${count(total.timed, "turn")}. P95 is ${milliseconds(total.p95_ms)}`
    : "No spoken turn yet";
  return element(
    "div",
    "figures",
    figure("Calls", number(total.calls), `${count(total.messages, "message")} taken`, {}),
    figure("Answered", spelled(total.share_answered, percent), `Of ${count(total.questions, "question")}`, {
      has: "unanswered",
    }),
    figure("Hand-offs", number(total.handoffs), `${percent(total.handoffs / total.calls)} of calls`, {
      has: "handoff",
    }),
    figure("First audio", spelled(total.p50_ms, milliseconds), tail),
  );
}

function mostAsked({ data, total }) {
  const link = create(
    "a",
    { href: "/console/unanswered.html" },
    total > data.length ? `See all ${number(total)}` : "Write the answers",
  );
  const rows = data.map((gap) =>
    element("li", "", element("span", "", gap.question), element("span", "hint", count(gap.count, "time"))),
  );
  return element(
    "section",
    "card entry",
    element("header", "", element("h3", "", "Still unanswered"), link),
    element("ol", "most-asked", ...rows),
  );
}

function table(days) {
  const columns = PLOTS.flatMap(({ series, spell }) => series.map((one) => ({ ...one, spell })));
  const head = element(
    "tr",
    "",
    ...["Day", ...columns.map(({ name }) => name)].map((name) => create("th", { scope: "col" }, name)),
  );
  const rows = days
    .toReversed()
    .map((day) =>
      element(
        "tr",
        "",
        create("th", { scope: "row" }, dayName(day.day)),
        ...columns.map(({ key, spell }) => element("td", "", spelled(day[key], spell))),
      ),
    );
  const grid = element("table", "", element("thead", "", head), element("tbody", "", ...rows));
  const region = create(
    "div",
    { className: "card scroll", tabIndex: 0, role: "region", ariaLabel: "The figures by day" },
    grid,
  );
  return element("details", "", element("summary", "hint", "The figures as a table"), region);
}

byId("period").addEventListener("change", () => fillPanel(byId("overview"), load));
fillPanel(byId("overview"), load);
