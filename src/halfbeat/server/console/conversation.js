import { decodePcm } from "./pcm.js";
import { Turn } from "./turn.js";

const OUTCOMES = { cancelled: "Interrupted", failed: "The reply failed. Ask again." };

/** Turns the server's events into cards and sound. */
export class Conversation {
  #list;
  #player;
  #send;
  #spoken = new Map(); // by item id
  #responses = new Map(); // by response id, while in progress
  #requested = []; // typed turns whose response has yet to be created
  #lastSpoken = null;
  #replying = null;
  #latest = null;

  constructor({ list, player, send }) {
    this.#list = list;
    this.#player = player;
    this.#send = send;
  }

  /** "hearing", "speaking", "thinking", or null between turns. */
  get activity() {
    if (this.#latest?.phase === "hearing") return "hearing";
    if (this.#player.playing) return "speaking";
    return this.#latest?.phase === "thinking" ? "thinking" : null;
  }

  ask(text) {
    if (this.#responses.size > 0 || this.activity === "thinking") this.#send("response.cancel");
    const turn = new Turn();
    turn.hear(text);
    this.#requested.push(turn);
    this.#begin(turn, "thinking");
    this.#send("conversation.item.create", {
      item: { type: "message", role: "user", content: [{ type: "input_text", text }] },
    });
    this.#send("response.create");
  }

  handle(event) {
    this.#handlers[event.type]?.(event);
  }

  /** Ends whatever was under way, for when the server's side of the conversation is gone. */
  abandon() {
    if (this.activity) this.#latest?.finish("Cut off when the connection dropped");
    this.#player.stop();
    this.#spoken.clear();
    this.#responses.clear();
    this.#requested = [];
    this.#lastSpoken = this.#replying = this.#latest = null;
    this.#reveal();
  }

  #handlers = {
    "input_audio_buffer.speech_started": ({ item_id }) => {
      this.#lastSpoken = this.#spoken.get(item_id) ?? new Turn();
      this.#spoken.set(item_id, this.#lastSpoken);
      this.#begin(this.#lastSpoken, "hearing");
    },
    "halfbeat.transcript": ({ item_id, text }) => {
      this.#spoken.get(item_id)?.hear(text, { draft: true });
      this.#reveal();
    },
    "input_audio_buffer.speech_stopped": () => {
      if (this.#lastSpoken?.phase === "hearing") this.#lastSpoken.phase = "thinking";
    },
    "conversation.item.input_audio_transcription.completed": ({ item_id, transcript }) => {
      const turn = this.#spoken.get(item_id);
      this.#spoken.delete(item_id);
      if (transcript.trim()) {
        turn?.hear(transcript);
      } else {
        turn?.finish();
        turn?.card.remove();
      }
    },
    "response.created": ({ response }) => {
      this.#replying = this.#requested.shift() ?? this.#lastSpoken;
      this.#responses.set(response.id, this.#replying);
    },
    "halfbeat.answer": (event) => {
      this.#responses.get(event.response_id)?.showAnswer(event);
      this.#reveal();
    },
    "response.output_audio.delta": ({ delta }) => {
      // Chunks of an interrupted reply can still be on their way.
      if (this.#replying === this.#latest && this.activity !== "hearing") this.#player.play(decodePcm(delta));
    },
    "response.output_audio_transcript.delta": ({ delta }) => {
      this.#replying?.appendReply(delta);
      this.#reveal();
    },
    "halfbeat.timeline": (event) => {
      this.#responses.get(event.response_id)?.showTimeline(event);
      this.#reveal();
    },
    "response.done": ({ response }) => {
      const turn = this.#responses.get(response.id);
      this.#responses.delete(response.id);
      if (turn?.phase !== "hearing") turn?.finish(OUTCOMES[response.status]);
    },
    error: () => {
      if (this.#responses.size > 0) return;
      this.#requested = [];
      if (this.activity === "thinking") this.#latest.finish(OUTCOMES.failed);
    },
  };

  #begin(turn, phase) {
    if (this.activity && this.#latest !== turn) this.#latest?.finish(OUTCOMES.cancelled);
    this.#latest = turn;
    turn.phase = phase;
    this.#player.stop();
    this.#list.append(turn.card);
    this.#reveal();
  }

  // Deferred, so that layout never delays a chunk of audio that arrived in the same burst.
  #reveal() {
    requestAnimationFrame(() => this.#list.lastElementChild?.scrollIntoView({ block: "nearest" }));
  }
}
