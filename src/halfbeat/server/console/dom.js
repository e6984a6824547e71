export const byId = (id) => document.getElementById(id);

/** Call it before `leaving` is hidden or removed, or the keyboard's focus would be stranded. */
export function passFocus(leaving, heir) {
  if (leaving.contains(document.activeElement)) heir.focus({ preventScroll: true });
}

// Strings become text nodes, so nothing passed here is ever parsed as markup.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Like `element`, with any properties. */
export function create(tag, properties, ...children) {
  return Object.assign(element(tag, "", ...children), properties);
}

export function button(label, onclick, className = "plain") {
  return create("button", { type: "button", className, onclick }, label);
}

/** A cause and its remedy, which a screen reader says at once. */
export function problemBox({ cause, remedy }) {
  return create("p", { className: "problem", role: "alert" }, element("strong", "", cause), " ", remedy);
}

/** Shows a form above the page, and resolves to whether it was closed by a button whose value is "yes". */
export function askInDialog(label, ...children) {
  const dialog = create("dialog", { ariaLabel: label }, create("form", { method: "dialog" }, ...children));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
