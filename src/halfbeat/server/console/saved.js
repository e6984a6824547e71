// What the user has typed or chosen lasts as long as the tab, through reloads and visits to other pages.

export function load(name) {
  return JSON.parse(sessionStorage.getItem(`halfbeat:${name}`));
}

export function save(name, value) {
  if (value === null) sessionStorage.removeItem(`halfbeat:${name}`);
  else sessionStorage.setItem(`halfbeat:${name}`, JSON.stringify(value));
}

/** Gives what was saved under `name`, and saves what `current` returns whenever the page goes out of sight. */
export function keep(name, current) {
  let stale = false;
  const store = () => stale || save(name, current());
  addEventListener("pagehide", store);
  document.addEventListener("visibilitychange", () => document.hidden && store());
  // The Back button can wake an old copy of the page, which would overwrite newer text.
  addEventListener("pageshow", ({ persisted }) => (stale = persisted) && location.reload());
  return load(name);
}
