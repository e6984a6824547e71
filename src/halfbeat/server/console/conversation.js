import { byId, element, passFocus } from "./dom.js";
import { Turn } from "./turn.js";

const MOST_KEPT = 100; // Cards, through a reload.
const HANDOFFS = { asked: "Handed to a person, as you asked", failed: "Handed to a person, after two failed turns" };
const PARTINGS = {
  goodbye: "The call ended with a goodbye",
  silence: "The call ended after a long silence",
  too_long: "The call reached its time limit",
};

/** Turns the server's events into cards. */
export class Conversation {
  #list;
  #connection;
  #spoken = new Map(); // by item id
  #responses = new Map(); // by response id, while in progress
  #requested = new Map(); // by our own id, until their response is created
  #requests = 0;
  #typed = new Set(); // until their reply begins
  #turns = new WeakMap(); // by card
  #onUnanswered;
  #unanswered = null; // the spoken turn that the next response belongs to
  #latest = null;
  #parting = null;

  /** `onUnanswered` gets each typed question that the server did not reply to. */
  constructor({ list, connection, onUnanswered }) {
    this.#list = list;
    this.#connection = connection;
    this.#onUnanswered = onUnanswered;
  }

  get isEmpty() {
    return !this.#list.hasChildNodes();
  }

  toJSON() {
    return [...this.#list.children].slice(-MOST_KEPT).map((card) => this.#turns.get(card) ?? card.textContent);
  }

  /** Shows what `toJSON` once gave. */
  restore(entries) {
    this.#list.replaceChildren();
    for (const entry of entries) {
      if (typeof entry === "string") this.#mark(entry);
      else this.#append(Turn.from(entry));
    }
    this.#reveal();
  }

  /** Whether an error about this event will be shown on a card. */
  awaits(eventId) {
    return this.#requested.has(eventId);
  }

  /** "hearing", "speaking", "thinking", or null between turns. */
  get activity() {
    if (this.#latest?.phase === "hearing") return "hearing";
    if (this.#connection.link?.playing) return "speaking";
    return this.#latest?.phase === "thinking" ? "thinking" : null;
  }

  ask(text) {
    const turn = new Turn();
    turn.hear(text);
    this.#typed.add(turn);
    this.#request(turn, { type: "message", role: "user", content: [{ type: "input_text", text }] });
  }

  handle(event) {
    const handler = this.#handlers[event.type];
    handler?.(event);
    if (handler) this.#reveal();
  }

  /** Ends whatever was under way, for when the server's side of the conversation is gone. */
  close({ dropped }) {
    if (this.activity) this.#latest?.finish(dropped ? "Cut off when the connection dropped" : "");
    for (const turn of [...this.#typed].reverse()) this.#giveBack(turn, "Not answered before the call ended.");
    for (const form of this.#list.querySelectorAll(".tool form")) {
      passFocus(form, byId("mic"));
      form.remove();
    }
    if (this.#latest) this.#mark(dropped ? "The call dropped" : (PARTINGS[this.#parting] ?? "The call ended"));
    this.#spoken.clear();
    this.#responses.clear();
    this.#requested.clear();
    this.#unanswered = this.#latest = this.#parting = null;
    this.#reveal();
  }

  #handlers = {
    "input_audio_buffer.speech_started": ({ item_id }) => {
      this.#unanswered = this.#spoken.get(item_id) ?? new Turn();
      this.#spoken.set(item_id, this.#unanswered);
      this.#begin(this.#unanswered, "hearing");
    },
    "halfbeat.transcript": ({ item_id, text }) => this.#spoken.get(item_id)?.hear(text, { draft: true }),
    "input_audio_buffer.speech_stopped": ({ item_id }) => {
      const turn = this.#spoken.get(item_id);
      if (turn?.phase === "hearing") turn.phase = "thinking";
    },
    "conversation.item.input_audio_transcription.completed": ({ item_id, transcript }) => {
      const turn = this.#spoken.get(item_id);
      this.#spoken.delete(item_id);
      if (transcript.trim()) {
        turn?.hear(transcript);
      } else {
        turn?.finish();
        turn?.card.remove();
        if (turn === this.#unanswered) this.#unanswered = null;
      }
    },
    // Only once the server has taken the item, or a refused one would get the previous question's answer.
    "conversation.item.done": ({ item: { id } }) => {
      if (!this.#requested.has(id)) return;
      this.#connection.send("response.cancel"); // A greeting may have begun that we have yet to hear of.
      this.#connection.send("response.create", { event_id: id, response: { metadata: { request: id } } });
    },
    "response.created": ({ response }) => {
      const request = response.metadata?.request;
      // With neither, the agent speaks of its own accord: a greeting, or a prompt after silence.
      const turn = this.#requested.get(request) ?? this.#unanswered ?? new Turn({ prompted: false });
      if (this.#requested.delete(request) || !turn.card.isConnected) this.#begin(turn, "thinking");
      if (turn === this.#unanswered) this.#unanswered = null;
      turn.beginReply();
      this.#responses.set(response.id, turn);
    },
    "halfbeat.answer": (event) => this.#responses.get(event.response_id)?.showAnswer(event),
    "halfbeat.timeline": (event) => this.#responses.get(event.response_id)?.showTimeline(event),
    "response.output_audio_transcript.delta": ({ response_id, delta }) => {
      this.#responses.get(response_id)?.appendReply(delta);
      this.#typed.delete(this.#responses.get(response_id));
    },
    "response.output_audio_transcript.done": ({ response_id, transcript }) => {
      this.#responses.get(response_id)?.endReply(transcript);
    },
    "response.function_call_arguments.done": (call) => {
      const turn = this.#responses.get(call.response_id);
      turn?.showTool(call, (output) => this.#return(turn, call, output));
    },
    "halfbeat.tool_ran": (call) => {
      this.#latest?.showTool({ ...call, arguments: JSON.stringify(call.arguments) });
    },
    "halfbeat.handed_off": ({ reason }) => this.#mark(HANDOFFS[reason] ?? "Handed to a person"),
    "halfbeat.call_ended": ({ reason }) => {
      this.#parting = reason;
    },
    "response.done": ({ response }) => {
      const turn = this.#responses.get(response.id);
      this.#responses.delete(response.id);
      this.#typed.delete(turn);
      if (!turn || turn.phase === "hearing") return;
      const problem = response.status_details?.error?.message ?? "Ask again.";
      turn.finish({ cancelled: "Interrupted", failed: `The reply failed. ${problem}` }[response.status]);
      if (turn.card.querySelector(".heard").hidden && !turn.said) turn.card.remove(); // A greeting never begun.
    },
    error: ({ error: { event_id: id, message } }) => {
      const turn = this.#requested.get(id);
      if (this.#requested.delete(id)) this.#giveBack(turn, `The server refused this. ${message}`);
    },
  };

  #giveBack(turn, outcome) {
    turn.finish(outcome);
    if (this.#typed.delete(turn)) this.#onUnanswered(turn.heard);
  }

  #return(turn, { call_id }, output) {
    const item = { type: "function_call_output", call_id, output };
    if (turn.card.querySelector(".tool form")) this.#connection.send("conversation.item.create", { item });
    else this.#request(turn, item);
  }

  #request(turn, item) {
    const id = `typed_${++this.#requests}`;
    this.#connection.link.silence();
    this.#unanswered = null;
    this.#requested.set(id, turn);
    this.#begin(turn, "thinking");
    this.#connection.send("conversation.item.create", { event_id: id, item: { id, ...item } });
    this.#reveal();
  }

  #begin(turn, phase) {
    // If it was being answered, the response's own end says how it went.
    if (this.#latest !== turn) this.#latest?.finish();
    this.#latest = turn;
    turn.phase = phase;
    // Moving a card that is in place already would drop the focus from inside it.
    if (this.#list.lastElementChild !== turn.card) this.#append(turn);
  }

  #append(turn) {
    this.#turns.set(turn.card, turn);
    this.#list.append(turn.card);
  }

  #mark(text) {
    this.#list.append(element("p", "milestone", text));
  }

  // Deferred, so that layout never delays a chunk of audio that arrived in the same burst.
  #reveal() {
    requestAnimationFrame(() => this.#list.lastElementChild?.scrollIntoView({ block: "nearest" }));
  }
}
