import { askInDialog, create, element } from "./dom.js";

const STORED = "halfbeat-key";
let asking = null;

/** Like fetch, with the server's key. If the server wants one, the user is asked for it. */
export async function fetchWithKey(path, options = {}) {
  while (true) {
    const key = sessionStorage.getItem(STORED);
    const headers = key ? { ...options.headers, Authorization: `Bearer ${key}` } : options.headers;
    const response = await fetch(path, { ...options, headers });
    if (response.status !== 401) return response;
    // Several requests may be refused together, and one answer serves them all.
    if (key === sessionStorage.getItem(STORED) && !(await (asking ??= askForKey(key !== null)))) return response;
  }
}

/** A browser's WebSocket can carry a key only as a subprotocol. */
export function keyProtocols() {
  const key = sessionStorage.getItem(STORED);
  if (!key) return [];
  const escaped = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
  return ["realtime", `openai-insecure-api-key.${escaped}`];
}

async function askForKey(refused) {
  const input = create("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const words = refused ? "That key was refused. Enter the server's key" : "Enter the server's key";
  const given = await askInDialog(
    "The server's key",
    element("label", "", words, input),
    create("button", { className: "primary", value: "yes" }, "Use this key"),
    create("button", { className: "plain", formNoValidate: true }, "Not now"),
  );
  if (given) sessionStorage.setItem(STORED, input.value.trim());
  asking = null;
  return given;
}
