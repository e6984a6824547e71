import { explain } from "./api.js";
import { askInDialog, button, create, element, passFocus, problemBox } from "./dom.js";
import { number } from "./format.js";

const latest = new WeakMap(); // By panel, so that a slow answer never replaces a newer one.

/** What stands in the place of content that is not there. */
export function placeholder(title, words, ...rest) {
  return element("div", "card placeholder", element("h3", "", title), element("p", "", words), ...rest);
}

/** Fills the panel with the nodes that `load` resolves to, or says why it cannot. */
export async function fillPanel(panel, load) {
  const attempt = Symbol();
  latest.set(panel, attempt);
  panel.ariaBusy = true;
  let [nodes, state] = [[], "ready"];
  try {
    nodes = await load();
  } catch (error) {
    if (error.status === undefined) reportError(error); // A fault of the page's own.
    [nodes, state] = [[failure(error, () => fillPanel(panel, load))], "failed"];
    if (error.code === "call_log_off" || error.status === 401) state = "closed";
  }
  if (latest.get(panel) !== attempt) return;
  panel.tabIndex = -1;
  passFocus(panel, panel);
  panel.replaceChildren(...nodes);
  panel.ariaBusy = false;
  panel.dataset.state = state;
}

function failure(error, retry) {
  if (error.code === "call_log_off") {
    return placeholder(
      "The call log is off",
      "Nothing of a call is kept until you ask for it. Add this to halfbeat.toml, and start the server again.",
      element("pre", "", '[call_log]\nurl = "sqlite:///calls.db"'),
    );
  }
  const failed = { call_log_unavailable: "The call log is not available." }[error.code] ?? "This could not be loaded.";
  const { cause, remedy } = explain(error, failed);
  const again = button(error.status === 401 ? "Enter the key" : "Try again", retry, "primary");
  return Object.assign(placeholder(cause.replace(/\.$/, ""), remedy, again), { role: "alert" });
}

/**
 * The first page of a list, with a button for each next one. `fetchPage` gets where the next begins.
 * `render` gets each item, and a function to tell whether the server still lists it.
 */
export async function pagedList({ first, fetchPage, render, empty, className = "cards" }) {
  const [list, tally, problem] = [
    element("ol", className),
    create("p", { className: "hint", role: "status" }),
    element("div"),
  ];
  const listed = new Set(); // ids
  let [unseen, skipped] = [0, 0];
  const showTally = () => {
    const total = listed.size + unseen;
    tally.textContent = total ? `Showing ${number(listed.size)} of ${number(total)}` : "None is left.";
  };
  const more = action("Show more", "The next page could not be loaded.", problem, async () => {
    const shown = list.childElementCount;
    addPage(await nextPage());
    list.children[shown]?.querySelector("a, button, summary")?.focus();
  });

  const nextPage = () => fetchPage({ offset: listed.size + skipped, after: [...listed].at(-1) });

  function addPage(page) {
    const fresh = page.data.filter(({ id }) => !listed.has(id));
    skipped += page.data.length - fresh.length; // Newer ones have pushed these down from the page before.
    for (const item of fresh) {
      const setListed = (isListed) => {
        listed[isListed ? "add" : "delete"](item.id);
        showTally();
      };
      listed.add(item.id);
      list.append(element("li", "", render(item, setListed)));
    }
    [unseen, more.hidden] = [Math.max(page.total - listed.size, 0), !page.has_more];
    showTally();
  }

  addPage(first ?? (await nextPage()));
  return listed.size ? [list, problem, element("div", "buttons more", more, tally)] : [empty()];
}

/** A button for work that takes a request. It runs once at a time, and a failure is told in `problems`. */
export function action(label, failed, problems, work, className = "plain") {
  const control = button(label, run, className);
  async function run() {
    if (control.ariaDisabled) return;
    control.ariaDisabled = true; // A disabled button would strand the keyboard's focus.
    problems.replaceChildren();
    try {
      await work(control);
    } catch (error) {
      problems.replaceChildren(problemBox(explain(error, failed)));
    }
    control.ariaDisabled = null;
  }
  return control;
}

/** Resolves to whether the user wants to go on with what cannot be undone. */
export function confirmed(title, words, label) {
  const choices = [
    element("button", "plain", "Cancel"),
    create("button", { className: "primary danger", value: "yes" }, label),
  ];
  return askInDialog(title, element("h2", "", title), element("p", "", words), element("div", "buttons", ...choices));
}

/** Puts a few words in the place of a node that the user has dealt with. */
export function settle(node, ...words) {
  const note = create("p", { className: "settled hint", role: "status", tabIndex: -1 }, ...words);
  node.replaceWith(note);
  note.focus();
}
