import { Microphone } from "../console/microphone.js";
import { Call } from "./call.js";
import { Captions } from "./captions.js";
import { addView, TAG } from "./view.js";

// By why a call ended: the status, and what the caller is told.
const ENDINGS = {
  busy: ["Busy", "All our lines are busy. Please try again in a minute."],
  too_many_calls: ["Busy", "Other calls are open from your network. End one, or try again in a minute."],
  offline: ["Offline", "We can't be reached right now. Check your connection, or try again later."],
  dropped: ["Offline", "The connection was lost. Check it, and call again."],
  not_allowed: ["Unavailable", "Calls have not been turned on for this site."],
  silence: ["Call ended", "The call ended because nothing was said for a while."],
  too_long: ["Call ended", "The call reached its time limit."],
};

export async function mount(options) {
  const css = await (await fetch(new URL("widget.css", import.meta.url))).text();
  if (!document.body) await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  if (!document.querySelector(TAG)) new Widget(addView(options, css));
}

class Widget {
  #view;
  #captions;
  #microphone;
  #call = null;
  #ending = null;
  #sound = true;
  #choseSound = false;
  #wantsMicrophone = true;
  #awaitsMicrophone = false;
  #sending = false;

  constructor(view) {
    this.#view = view;
    this.#captions = new Captions(view.captions);
    this.#microphone = new Microphone({
      onFrame: (samples) => this.#call?.hear(samples),
      onProblem: ({ cause, remedy }) => this.#call && this.#show(`${cause} ${remedy}`),
    });
    view.launcher.onclick = () => this.#open();
    view.close.onclick = () => this.#close();
    view.panel.onkeydown = ({ key, isComposing }) => {
      if (key === "Escape" && !isComposing) this.#close();
    };
    view.action.onclick = () => (this.#call ? this.#call.hangUp() : this.#start(this.#wantsMicrophone));
    view.microphone.onclick = () => this.#toggleMicrophone();
    view.sound.onclick = () => {
      this.#choseSound = true;
      this.#setSound(!this.#sound);
    };
    view.form.onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
    addEventListener("pagehide", () => this.#call?.hangUp());
  }

  #open() {
    const { launcher, panel, input } = this.#view;
    [launcher.hidden, panel.hidden] = [true, false];
    // On a phone, the field's focus would cover the captions with a keyboard.
    (matchMedia("(pointer: coarse)").matches ? panel : input).focus({ preventScroll: true });
    this.#start(this.#wantsMicrophone);
  }

  #close() {
    const { launcher, panel } = this.#view;
    this.#call?.hangUp();
    this.#captions.clear(); // The next person at this screen is not to read it.
    [launcher.hidden, panel.hidden] = [false, true];
    launcher.focus({ preventScroll: true });
  }

  #start(withMicrophone) {
    this.#call = new Call({
      onEvent: (event) => this.#handle(event),
      onPlaying: (playing) => this.#view.panel.toggleAttribute("data-speaking", playing),
      onEnd: (reason) => {
        [this.#call, this.#ending] = [null, reason];
        this.#microphone.stop();
        this.#show(ENDINGS[reason]?.[1] ?? "");
      },
    });
    this.#show("");
    if (withMicrophone) this.#listen();
  }

  /** The call does not wait for the browser's prompt, which may never be answered. */
  async #listen() {
    if (this.#awaitsMicrophone) return;
    this.#awaitsMicrophone = true;
    await this.#microphone.start();
    this.#awaitsMicrophone = false;
    if (!this.#call) this.#microphone.stop();
    if (!this.#choseSound && this.#microphone.on) this.#setSound(true);
    this.#show();
  }

  #toggleMicrophone() {
    this.#wantsMicrophone = !this.#microphone.on;
    this.#show("");
    if (!this.#wantsMicrophone) this.#microphone.stop();
    else if (this.#call) this.#listen();
    else this.#start(true);
    this.#show();
  }

  #setSound(on) {
    if (on === this.#sound) return;
    this.#sound = on;
    this.#call?.setSound(on);
    this.#show();
  }

  /** The text stays in its field until it has been sent. */
  async #send() {
    const { input } = this.#view;
    if (this.#sending || !input.value.trim()) return;
    this.#sending = true;
    if (!this.#call) this.#start(false);
    const connected = await this.#call?.ready;
    this.#sending = false;
    const text = input.value.trim();
    if (!connected || !this.#call || !text) return;
    input.value = "";
    this.#show("");
    this.#captions.typed(text);
    // A reader answers sooner than a reply can be spoken, and a read-back that is cut off does not count.
    if (!this.#choseSound && !this.#microphone.on) this.#setSound(false);
    this.#call.ask(text);
  }

  #handle(event) {
    this.#captions.handle(event);
    if (event.type === "session.created") {
      if (!this.#sound) this.#call.setSound(false);
      this.#show();
    } else if (event.type === "response.done" && event.response.status === "failed") {
      this.#show("Something went wrong. Please ask again.");
    } else if (event.type === "error" && event.error.code === "rate_limit_exceeded") {
      this.#show("That was too fast for us. Wait a moment, and ask again.");
    }
  }

  get #status() {
    if (!this.#call) return ENDINGS[this.#ending]?.[0] ?? "Call ended";
    // The browser hands over the microphone a moment before anything said into it is captured.
    if (!this.#call.connected || (this.#microphone.on && this.#awaitsMicrophone)) return "Connecting";
    return this.#microphone.on ? "Listening" : "Mic off";
  }

  /** With no `notice`, the one that is showing stays. */
  #show(notice) {
    const { panel, status, action, microphone, sound, captions } = this.#view;
    // Rewriting the same words would have screen readers repeat them.
    if (status.textContent !== this.#status) status.textContent = panel.dataset.status = this.#status;
    if (notice !== undefined) this.#captions.following(() => (this.#view.notice.textContent = notice));
    action.textContent = this.#call ? "End call" : "Call again";
    action.classList.toggle("end", Boolean(this.#call));
    microphone.setAttribute("aria-pressed", this.#microphone.on);
    sound.setAttribute("aria-pressed", this.#sound);
    captions.setAttribute("aria-live", this.#sound ? "off" : "polite"); // Or two voices would read at once.
  }
}
