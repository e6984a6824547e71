import { element } from "./dom.js";
import { renderSources } from "./sources.js";
import { renderTimeline } from "./timeline.js";

/** The card for one question and its reply. */
export class Turn {
  #heard = element("h2", "heard");
  #reply = element("p", "reply");
  #byline = element("p", "byline");
  #outcome = element("p", "outcome");
  #sources = element("div", "sources");
  #timeline = null;
  card = element("article", "turn", this.#heard, this.#reply, this.#byline, this.#outcome, this.#sources);

  /** "hearing", "thinking" or "done". */
  get phase() {
    return this.card.dataset.phase;
  }

  set phase(phase) {
    this.card.dataset.phase = phase;
  }

  hear(text, { draft = false } = {}) {
    this.#heard.textContent = text;
    this.#heard.classList.toggle("draft", draft);
  }

  appendReply(text) {
    this.#reply.append(text);
  }

  showAnswer({ model, answer, declined, confidence, sources }) {
    this.#byline.replaceChildren(declined ? "Declined by " : "Answered by ", element("b", "", model));
    if (!declined && confidence != null) this.#byline.append(` · ${Math.round(confidence * 100)}% confident`);
    this.#sources.replaceChildren(...renderSources(sources ?? [], answer));
  }

  showTimeline(timings) {
    this.#timeline?.remove();
    this.#timeline = renderTimeline(timings);
    this.#sources.before(this.#timeline);
  }

  finish(outcome) {
    this.phase = "done";
    if (outcome) this.#outcome.textContent = outcome;
  }
}
