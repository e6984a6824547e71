import { element } from "./dom.js";

const MOST_TICKS = 5;

/** The time to first audio, and the stages behind it as bars, against the budget if there is one. */
export function renderTimeline({ budget_ms: budget = null, first_audio_ms: firstAudio, stages }) {
  // Rounded up, so that the figure shown and the verdict never disagree.
  const total = Math.ceil(firstAudio);
  const timeline = element("figure", "timeline", headline(total, budget), chart(stages, total, budget));
  timeline.dataset.verdict = budget && total > budget ? "over" : "within";
  return timeline;
}

function headline(total, budget) {
  const margin = Math.round(Math.abs(budget - total));
  const [verdict, detail] = total <= budget ? ["Within budget", "to spare"] : ["Over budget", "late"];
  return element(
    "figcaption", "",
    element("p", "hint", "First audio after"),
    element("p", "total", String(total), element("small", "", " ms")),
    ...(budget ? [element("p", "verdict", verdict), element("p", "hint", `${margin} ms ${detail}`)] : []),
  );
}

function chart(stages, total, budget) {
  const from = Math.min(0, ...stages.map((stage) => stage.start_ms));
  const to = 1.06 * Math.max(budget * 1.15, total, 1, ...stages.map((stage) => stage.end_ms));
  const percent = (ms) => `${(100 * ms) / (to - from)}%`;
  const place = (node, start, end) => {
    node.style.left = percent(start - from);
    if (end !== undefined) node.style.width = percent(end - start);
    return node;
  };
  const scale = element(
    "div", "scale",
    ...ticks(to).map((ms) => place(element("div", "tick", element("span", "", ms ? String(ms) : "0 ms")), ms)),
    budget ? place(element("div", "budget", element("span", "", `${budget} ms budget`)), budget, to) : "",
    place(element("div", "first-audio"), total),
  );
  scale.setAttribute("aria-hidden", "true");
  const names = new Set(stages.toSorted((a, b) => a.start_ms - b.start_ms).map((stage) => stage.name));
  const rows = [...names].map((name) => row(name, stages.filter((stage) => stage.name === name), place));
  return element("div", "chart", scale, ...rows);
}

function row(name, runs, place) {
  const bars = runs.map(({ start_ms: start, end_ms: end }) => {
    const bar = place(element("i", "bar"), start, end);
    bar.title = `${name}: ${Math.round(start)} to ${Math.round(end)} ms`;
    return bar;
  });
  const spent = runs.reduce((sum, run) => sum + run.end_ms - run.start_ms, 0);
  const stage = element(
    "div", "stage",
    element("span", "", name),
    element("div", "track", ...bars),
    element("span", "spent", `${Math.round(spent)} ms`),
  );
  stage.dataset.name = name;
  return stage;
}

function ticks(limit) {
  const least = limit / MOST_TICKS;
  const magnitude = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 2.5, 5, 10].map((factor) => factor * magnitude).find((size) => size >= least);
  return Array.from({ length: Math.floor(limit / step) + 1 }, (_, index) => index * step);
}
