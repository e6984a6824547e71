import { element } from "./dom.js";
import { percent } from "./format.js";
import { isMended, mendableTurn } from "./mend.js";
import { renderSources } from "./sources.js";
import { renderTimeline } from "./timeline.js";
import { renderToolCall } from "./tools.js";

/** The card for one question and its reply. */
export class Turn {
  #heard = element("h2", "heard");
  #tools = element("div", "tools");
  #reply = element("p", "reply");
  #words = null; // of the response in progress
  #byline = element("p", "byline");
  #outcome = element("p", "outcome");
  #sources = element("div", "sources");
  #timeline = null;
  #mend = null;
  #shown = { calls: [] };
  card = element(
    "article", "turn", this.#heard, this.#tools, this.#reply, this.#byline, this.#outcome, this.#sources,
  );

  constructor({ prompted = true } = {}) {
    this.#heard.hidden = !prompted;
    // The reply is spoken, so a screen reader announces only what is not.
    this.#tools.ariaLive = this.#outcome.ariaLive = "polite";
  }

  /** A finished turn, from what `toJSON` gave. */
  static from({ heard, said, unheard, outcome, calls, answer, timings }) {
    const turn = new Turn({ prompted: Boolean(heard) });
    turn.hear(heard);
    for (const call of calls) turn.showTool(call);
    if (said) {
      turn.beginReply();
      turn.appendReply(said);
      turn.endReply(said.slice(0, said.length - unheard));
    }
    if (answer) turn.showAnswer(answer);
    if (timings) turn.showTimeline(timings);
    turn.finish(outcome);
    return turn;
  }

  toJSON() {
    const unheard = this.#words?.querySelector(".unheard")?.textContent.length ?? 0;
    return { ...this.#shown, heard: this.heard, said: this.said, unheard, outcome: this.#outcome.textContent };
  }

  get heard() {
    return this.#heard.textContent;
  }

  get said() {
    return this.#reply.textContent;
  }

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

  /** A turn has a second response when a tool's result is told. */
  beginReply() {
    this.#words = element("span");
    this.#outcome.textContent = "";
  }

  appendReply(text) {
    if (!this.#words.parentNode) this.#reply.append(this.said ? " " : "", this.#words);
    this.#words.append(text);
  }

  /** Sets apart the words that were never heard. */
  endReply(heard) {
    const whole = this.#words.textContent;
    if (whole === heard || !whole.startsWith(heard)) return;
    this.#words.replaceChildren(heard, element("s", "unheard", whole.slice(heard.length)));
  }

  /** With `onResult`, the user is asked for the call's result. */
  showTool({ name, arguments: given, output }, onResult) {
    const call = { name, arguments: given, output };
    this.#shown.calls.push(call);
    this.#tools.append(renderToolCall(call, onResult && ((typed) => onResult((call.output = typed)))));
  }

  showAnswer(answer) {
    const { model, declined, confidence, sources } = (this.#shown.answer = answer);
    if (isMended(answer)) this.#byline.replaceChildren("An answer that you wrote");
    else this.#byline.replaceChildren(declined ? "Declined by " : "Answered by ", element("b", "", model));
    if (!declined && confidence != null) this.#byline.append(` · ${percent(confidence)} confident`);
    this.#sources.replaceChildren(...renderSources(sources, answer));
  }

  showTimeline(timings) {
    this.#timeline?.remove();
    this.#timeline = renderTimeline((this.#shown.timings = timings));
    this.#sources.before(this.#timeline);
  }

  finish(outcome) {
    this.phase = "done";
    if (outcome) this.#outcome.textContent = outcome;
    const { declined, sources } = this.#shown.answer ?? {};
    if (this.#mend || !this.heard || !(declined || sources?.length)) return;
    this.#mend = mendableTurn(this.heard, this.#shown.answer);
    this.card.append(this.#mend);
  }
}
