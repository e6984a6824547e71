import { explain, send } from "./api.js";
import { SocketLink } from "./socket-link.js";
import { WebRtcLink } from "./webrtc-link.js";

const HEARTBEAT = "heartbeat";
const [STALLED_SECONDS, DROPPED_SECONDS] = [3, 8];
const REFUSALS = { 429: "The server is full.", 503: "The server is stopping." };
const BLOCKED = {
  cause: "The server is running, but the call did not get through.",
  remedy: "If there is a proxy in front of it, check that it passes WebSockets.",
};
const DROPPED = {
  cause: "The connection to the server dropped.",
  remedy: "Check that halfbeat serve is running, then reconnect.",
};

/** Why a call would be refused now, if it would. A browser hides the status of a refused WebSocket. */
function refusal() {
  return send("/v1/realtime/availability").then(
    () => null,
    (error) => explain(error, REFUSALS[error.status] ?? "The server refused the call."),
  );
}

/**
 * The call, over whichever link gets through. `onState` hears "connecting", "connected", perhaps "stalled" and
 * "connected" again, and then "ended", or else "refused" or "dropped" with a cause and a remedy.
 */
export class Connection {
  /** The link of the call in progress, or null. */
  link = null;
  #ready = null;
  #settle = () => {};
  #heartbeat = null;
  #silentSeconds = 0;
  #onEvent;
  #onState;
  #onPlaying;

  constructor({ onEvent, onState, onPlaying }) {
    this.#onEvent = onEvent;
    this.#onState = onState;
    this.#onPlaying = onPlaying;
  }

  /** Starts a call if there is none, and resolves to whether its session is ready. */
  open(transport) {
    this.#ready ??= new Promise((resolve) => {
      this.#settle = resolve;
      this.#onState("connecting");
      this.#connect(transport === "WebSocket" ? SocketLink : WebRtcLink);
    });
    return this.#ready;
  }

  hangUp() {
    if (!this.link) return;
    this.link.close();
    this.#end("ended");
  }

  send(type, fields = {}) {
    this.link?.send({ type, ...fields });
  }

  async #connect(Link) {
    this.link = null;
    const problem = await refusal();
    if (problem || !Link) return this.#end("refused", problem ?? BLOCKED);
    let onClose = () => this.#connect(Link === WebRtcLink ? SocketLink : null);
    this.link = new Link({
      onPlaying: this.#onPlaying,
      onEvent: (event) => {
        if (this.#silentSeconds >= STALLED_SECONDS) this.#onState("connected");
        this.#silentSeconds = 0;
        if (event.type === "halfbeat.call_ended") {
          onClose = () => this.#end("ended");
          clearInterval(this.#heartbeat); // Its last words may still be playing.
        }
        if (event.type === "session.created") {
          onClose = () => this.#end("dropped", DROPPED);
          this.#heartbeat = setInterval(() => this.#beat(), 1000);
          this.#onState("connected");
          this.#settle(true);
        }
        if (event.error?.event_id !== HEARTBEAT) this.#onEvent(event);
      },
      onClose: () => onClose(),
    });
    this.link.open();
  }

  // Beats are counted and the clock is not read, since a browser slows the timers of a hidden tab.
  #beat() {
    if (++this.#silentSeconds === STALLED_SECONDS) this.#onState("stalled");
    if (this.#silentSeconds < DROPPED_SECONDS) {
      // The protocol has no ping. This changes nothing, and is answered at once.
      this.send("conversation.item.retrieve", { event_id: HEARTBEAT, item_id: HEARTBEAT });
    } else {
      this.link.close();
      this.#end("dropped", DROPPED);
    }
  }

  #end(state, problem) {
    clearInterval(this.#heartbeat);
    this.#silentSeconds = 0;
    this.link = this.#ready = null;
    this.#onState(state, problem);
    this.#settle(false);
  }
}
