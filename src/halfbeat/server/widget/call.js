import { decodePcm, encodePcm } from "../console/pcm.js";
import { Player } from "../console/player.js";

const SECRETS = new URL("../v1/widget/secret", import.meta.url);
const REALTIME = new URL("../v1/realtime", import.meta.url).href.replace(/^http/, "ws");
const RATE = 24000;
const QUIET_MS = 5000; // With no event for this long, the server is asked for one.
const PATIENCE_MS = 10000;
// After one of these, a silence is no fault of the line.
const RESTS = ["response.output_audio_transcript.delta", "response.output_audio.done", "halfbeat.paused"];
const REFUSALS = {
  rate_limit_reached: "busy",
  too_many_calls: "too_many_calls",
  origin_not_allowed: "not_allowed",
  host_not_allowed: "not_allowed",
};

/** Resolves to a secret for one call, or to why there is none. */
async function askForSecret() {
  try {
    const response = await fetch(SECRETS, { method: "POST", signal: AbortSignal.timeout(PATIENCE_MS) });
    const { value, error } = await response.json();
    if (response.status === 403) console.error(`halfbeat: ${error.message}`);
    return error ? { refusal: REFUSALS[error.code] ?? "offline" } : { secret: value };
  } catch {
    return { refusal: "offline" };
  }
}

/**
 * One call, over a WebSocket, which passes any proxy that HTTPS does. Make it during a click, or it may not
 * play sound. `onEnd` is told once why it is over: a value of REFUSALS, "offline", "dropped", or the
 * server's own reason.
 */
export class Call {
  /** Resolves to whether the call connected. */
  ready;
  connected = false;
  #socket = null;
  #player;
  #timer = null;
  #heard = null; // the id of the response that is to be played
  #over = false;
  #settle;
  #onEvent;
  #onEnd;

  constructor({ onEvent, onEnd, onPlaying }) {
    this.#onEvent = onEvent;
    this.#onEnd = onEnd;
    this.#player = new Player({ onChange: () => onPlaying(this.#player.playing) });
    this.#player.setRate(RATE);
    this.ready = new Promise((resolve) => (this.#settle = resolve));
    this.#open();
  }

  hear(samples) {
    this.#send("input_audio_buffer.append", { audio: encodePcm(samples) });
  }

  ask(text) {
    this.#silence();
    this.#send("response.cancel");
    const item = { type: "message", role: "user", content: [{ type: "input_text", text }] };
    this.#send("conversation.item.create", { item });
    this.#send("response.create");
  }

  setSound(on) {
    this.#send("session.update", { session: { output_modalities: [on ? "audio" : "text"] } });
    if (!on) this.#silence();
  }

  hangUp(reason = "hang_up") {
    this.#silence();
    this.#end(reason);
  }

  async #open() {
    const { secret, refusal } = await askForSecret();
    if (refusal) this.#end(refusal);
    if (this.#over) return;
    try {
      this.#socket = new WebSocket(REALTIME, ["realtime", `openai-insecure-api-key.${secret}`]);
    } catch {
      return this.#end("offline");
    }
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    // Another caller may have taken the last seat since, and a page is not told why its socket was refused.
    this.#socket.onclose = async () =>
      this.connected ? this.#lose() : this.#end((await askForSecret()).refusal ?? "offline");
    this.#timer = setTimeout(() => this.#lose(), PATIENCE_MS);
  }

  #receive(event) {
    const { type, response } = event;
    this.#watch();
    if (type === "session.created") this.#settle((this.connected = true));
    else if (type === "response.created") this.#heard = response.id;
    else if (type === "response.done" && response.status === "cancelled") this.#silence();
    else if (RESTS.includes(type)) this.#player.rest();
    else if (type === "response.output_audio.delta" && event.response_id === this.#heard) {
      this.#player.play(decodePcm(event.delta));
    }
    this.#onEvent(event);
    if (type === "halfbeat.call_ended") this.#end(event.reason);
  }

  /** A page cannot send a ping, and a dead line can look open for minutes. Any answer will do, even an error. */
  #watch() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#send("conversation.item.retrieve", { item_id: "ping" });
      this.#timer = setTimeout(() => this.#lose(), PATIENCE_MS);
    }, QUIET_MS);
  }

  #send(type, fields = {}) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  #silence() {
    this.#heard = null; // Some of its chunks can still be on their way.
    this.#player.stop();
  }

  #lose() {
    this.#end(this.connected ? "dropped" : "offline");
  }

  #end(reason) {
    if (this.#over) return;
    this.#over = true;
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#player.closeWhenPlayed();
    this.#settle(false);
    this.#onEnd(reason);
  }
}
