import { element } from "../console/dom.js";

const SPEAKERS = { caller: "You: ", agent: "Assistant: " };
const FOLLOW_PIXELS = 48;

/** Both sides' words, as the call's events give them. */
export class Captions {
  #list;
  #open = new Map(); // lines that may still change, by item id

  constructor(list) {
    this.#list = list;
  }

  handle({ type, item_id, text, delta, transcript }) {
    switch (type) {
      case "input_audio_buffer.speech_started": // Its place is kept, since the reply may overtake its words.
        return this.#write(item_id, "caller", "");
      case "halfbeat.transcript":
        return this.#write(item_id, "caller", text);
      case "conversation.item.input_audio_transcription.completed":
        return this.#finish(item_id, "caller", transcript);
      case "response.output_audio_transcript.delta":
      case "response.output_text.delta":
        return this.#write(item_id, "agent", (this.#open.get(item_id)?.lastChild.textContent ?? "") + delta);
      case "response.output_audio_transcript.done":
      case "response.output_text.done": // What was shown stays, even if it was cut off before it was said.
        return this.#open.delete(item_id);
    }
  }

  typed(text) {
    this.#finish("typed", "caller", text);
    this.#list.scrollTop = this.#list.scrollHeight;
  }

  clear() {
    this.#open.clear();
    this.#list.replaceChildren();
  }

  /** Changes the layout, and keeps the newest words in view unless the reader has scrolled back. */
  following(change) {
    const list = this.#list;
    const follows = list.scrollHeight - list.scrollTop - list.clientHeight < FOLLOW_PIXELS;
    change();
    if (follows) list.scrollTop = list.scrollHeight;
  }

  #write(id, speaker, text) {
    if (!this.#open.has(id)) {
      this.#open.set(id, element("p", speaker, element("span", "unseen", SPEAKERS[speaker]), element("span")));
    }
    const line = this.#open.get(id);
    this.following(() => {
      line.lastChild.textContent = text;
      line.hidden = !text.trim();
      if (!line.isConnected) this.#list.append(line);
    });
  }

  #finish(id, speaker, text) {
    this.#write(id, speaker, text);
    this.#open.delete(id);
  }
}
