import { element } from "./dom.js";

/** A day of the server's calendar, whatever the browser's time zone. */
export function dayName(day) {
  return new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** The top of an axis whose middle is a whole, round number too. */
function roundUp(most) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(most / 2, 1)));
  return 2 * magnitude * [1, 2, 3, 4, 5, 6, 8, 10].find((step) => 2 * magnitude * step >= most);
}

/**
 * One or two of each day's figures, as bars or as dots. Nothing is smoothed, and a day without the figure is a gap.
 * Places are percentages, so that the plot takes any width while its text keeps its size.
 */
export function dayPlot(days, { title, series, spell, bars = false, top, empty }) {
  top ??= roundUp(Math.max(0, ...days.flatMap((day) => series.map(({ key }) => day[key] ?? 0))));
  const x = (index) => `${(100 * (index + 0.5)) / days.length}%`;
  const y = (value) => `${100 - (100 * value) / top}%`;
  const axis = [0, top / 2, top].flatMap((value) => [
    shape("line", { class: "rule", x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    shape("text", { x: -8, y: y(value), dy: 4, "text-anchor": "end" }, spell(value)),
  ]);
  const dates = [
    [0, "start"],
    [days.length - 1, "end"],
  ].map(([index, anchor]) =>
    shape("text", { x: index ? "100%" : 0, y: "100%", dy: 20, "text-anchor": anchor }, dayName(days[index].day)),
  );
  const marks = series.flatMap(({ key, name }, order) =>
    days.flatMap((day, index) => {
      const [value, before] = [day[key], days[index - 1]?.[key] ?? null];
      if (value === null) return [];
      const [paint, tip] = [`series-${order}`, shape("title", {}, `${dayName(day.day)}, ${name}: ${spell(value)}`)];
      if (bars) {
        const size = { width: `${70 / days.length}%`, height: `${(100 * value) / top}%` };
        return [shape("rect", { class: paint, x: x(index - 0.35), y: y(value), rx: 2, ...size }, tip)];
      }
      const dot = shape("circle", { class: paint, cx: x(index), cy: y(value), r: days.length > 40 ? 2 : 3 }, tip);
      return before === null
        ? [dot]
        : [shape("line", { class: paint, x1: x(index - 1), y1: y(before), x2: x(index), y2: y(value) }), dot];
    }),
  );
  const legend =
    series.length > 1 ? series.map(({ name }, order) => element("span", `legend hint series-${order}`, name)) : [];
  const plot = shape(
    "svg",
    { role: "img", "aria-label": `${title}, by day. The table below has the figures.` },
    ...axis,
    ...dates,
    ...marks,
  );
  return element(
    "figure",
    "card",
    element("figcaption", "", element("h3", "", title), ...legend),
    element("div", marks.length ? "day-plot" : "hint", marks.length ? plot : empty),
  );
}
