import { fetchWithKey } from "./key.js";

/** A request that failed. `status` is 0 if the server did not answer, and `code` is its own name for the cause. */
export class RequestError extends Error {
  constructor({ message = "Check that halfbeat serve is running.", code = null } = {}, status = 0) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

export function unreachable() {
  throw new RequestError();
}

/** The response, if it is a success. `json` is sent as the body, and empty values are left out of `query`. */
export async function send(path, { json, query = {}, ...options } = {}) {
  if (json) {
    options = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(json),
      ...options,
    };
  }
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== "")));
  const response = await fetchWithKey(search ? `${path}?${search}` : path, options).catch(unreachable);
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  if (body?.error) throw new RequestError(body.error, response.status);
  if (response.status > 500) unreachable(); // A proxy's own answer.
  throw new RequestError({ message: `It answered with status ${response.status}. See its log.` }, response.status);
}

export async function request(path, options) {
  return (await send(path, options)).json().catch(unreachable);
}

/** An error's cause and remedy in the user's words. `failed` is the cause if the server has said the rest. */
export function explain(error, failed) {
  if (error.status === 0) return { cause: "The server could not be reached.", remedy: error.message };
  if (error.status === 401) {
    return { cause: "The server needs its key.", remedy: "That is the value of HALFBEAT_API_KEY where it runs." };
  }
  return { cause: failed, remedy: error.message };
}
