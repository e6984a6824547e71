export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const milliseconds = (ms) => `${number(Math.round(ms))} ms`;

/** Only all is 100%, and only none is 0%. */
export function percent(share) {
  const rounded = Math.round(100 * share);
  return `${share > 0 && share < 1 ? Math.min(Math.max(rounded, 1), 99) : rounded}%`;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole}\xa0s` : `${Math.floor(whole / 60)}\xa0min\xa0${whole % 60}\xa0s`;
}

/** In the browser's time zone, with the year only if it is another. */
export function moment(iso) {
  const date = new Date(iso);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/** The parts that are there, on one line. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
