/** The Realtime socket. `onState` hears "connecting", "connected", "unreachable" or "dropped". */
export class Connection {
  #socket = null;
  #ready = null;
  #onEvent;
  #onState;

  constructor({ onEvent, onState }) {
    this.#onEvent = onEvent;
    this.#onState = onState;
  }

  /** Connects if need be, and resolves to whether the session is ready. */
  open() {
    this.#ready ??= new Promise((resolve) => this.#connect(resolve));
    return this.#ready;
  }

  send(type, fields = {}) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  #connect(resolve) {
    const scheme = location.protocol === "https:" ? "wss" : "ws";
    let established = false;
    this.#onState("connecting");
    this.#socket = new WebSocket(`${scheme}://${location.host}/v1/realtime`);
    this.#socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "session.created") {
        established = true;
        this.#onState("connected");
        resolve(true);
      }
      this.#onEvent(event);
    };
    this.#socket.onclose = () => {
      this.#ready = null;
      this.#onState(established ? "dropped" : "unreachable");
      resolve(false);
    };
  }
}
