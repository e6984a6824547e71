export const byId = (id) => document.getElementById(id);

// Strings become text nodes, so nothing passed here is ever parsed as markup.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}
