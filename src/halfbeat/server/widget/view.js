import { element } from "../console/dom.js";

export const TAG = "halfbeat-widget";
const LONGEST_MESSAGE = 1000; // As in transports/realtime/locking.py.
const ICONS = {
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5 11a7 7 0 0 0 14 0M12 18v3",
  sound: "M4 9v6h4l5 4V5L8 9zM16.5 9a4 4 0 0 1 0 6M19 6a8 8 0 0 1 0 12",
  close: "M6 6l12 12M18 6L6 18",
  send: "M12 19V5M6 11l6-6 6 6",
};

// Built node by node, since a page that enforces Trusted Types allows no markup in strings.
function icon(name) {
  const [svg, path, stroke] = ["svg", "path", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  having(path, { d: ICONS[name] });
  having(stroke, { d: "M3 3l18 18", class: "off" });
  svg.append(path, stroke);
  return having(svg, { viewBox: "0 0 24 24", "aria-hidden": true });
}

function having(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function iconButton(name, label) {
  return having(element("button", "round", icon(name)), { "aria-label": label, title: label });
}

/** Adds the widget to the page, and returns its parts. */
export function addView({ label = "Talk to us", title = label, color, side }, css) {
  const view = {
    launcher: element("button", "launcher", icon("microphone"), element("span", "", label)),
    status: having(element("p", "status"), { role: "status" }),
    close: iconButton("close", "End the call and close"),
    captions: having(element("div", "captions"), { role: "log", "aria-label": "Captions", tabindex: 0 }),
    notice: having(element("p", "notice"), { role: "alert" }),
    microphone: iconButton("microphone", "Microphone"),
    sound: iconButton("sound", "Spoken replies"),
    action: element("button", "action"),
    input: having(element("input"), {
      "aria-label": "Type a message",
      placeholder: "Type a message",
      maxlength: LONGEST_MESSAGE,
      autocomplete: "off",
      enterkeyhint: "send",
    }),
  };
  const heading = element("div", "", element("h2", "", title), element("p", "kind", "Automated assistant"));
  view.form = element("form", "", view.input, iconButton("send", "Send"));
  view.panel = element(
    "section",
    "panel",
    element("div", "top", heading, view.close),
    view.captions,
    view.notice,
    element("div", "controls", view.status, view.microphone, view.sound, view.action),
    view.form,
  );
  having(view.panel, { role: "dialog", "aria-label": title, tabindex: -1, hidden: "" });

  const root = element("div", side === "left" ? "root left" : "root", view.launcher, view.panel);
  if (color && CSS.supports("color", color)) root.style.setProperty("--accent", color);
  // A constructed sheet is not an inline style, so a page's Content-Security-Policy allows it.
  const [host, sheet] = [element(TAG), new CSSStyleSheet()];
  sheet.replaceSync(css);
  host.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet];
  host.shadowRoot.append(having(root, { lang: "en", popover: "manual" }));
  // The page's shortcuts would take what is typed here for their own.
  for (const type of ["keydown", "keyup", "keypress"]) host.addEventListener(type, (key) => key.stopPropagation());
  document.body.append(host);
  root.showPopover?.(); // In the top layer, no z-index covers it and no ancestor's transform moves it.
  return view;
}
