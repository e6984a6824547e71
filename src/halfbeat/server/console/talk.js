import { Connection } from "./connection.js";
import { Conversation } from "./conversation.js";
import { byId } from "./dom.js";
import { LevelMeter } from "./level.js";
import { showLibrary } from "./library.js";
import { Microphone } from "./microphone.js";
import { hideNotice, showNotice } from "./notice.js";
import { encodePcm } from "./pcm.js";
import { Player } from "./player.js";
import { Sliders } from "./sliders.js";

const STATE_LABELS = {
  off: "Mic off",
  starting: "Starting",
  listening: "Listening",
  hearing: "Hearing you",
  thinking: "Thinking",
  speaking: "Speaking",
};
const CONNECTION_LABELS = { connecting: "Connecting", connected: "Connected" };
const CONNECTION_PROBLEMS = {
  unreachable: "The server could not be reached.",
  dropped: "The connection to the server dropped.",
};

let microphoneStarting = false;

const connection = new Connection({ onEvent: handleEvent, onState: handleConnectionState });
const player = new Player({ onChange: showState });
const meter = new LevelMeter(byId("level"));
const conversation = new Conversation({
  list: byId("turns"),
  player,
  send: (type, fields) => connection.send(type, fields),
});
const microphone = new Microphone({
  onFrame(samples) {
    connection.send("input_audio_buffer.append", { audio: encodePcm(samples) });
    meter.push(samples);
  },
  onProblem(problem) {
    showNotice(problem);
    showState();
  },
});
const sliders = new Sliders([byId("steps"), byId("guidance")], {
  onChange(parameters) {
    connection.send("session.update", { session: { type: "realtime", generation_params: parameters } });
  },
});

function handleEvent(event) {
  if (event.type === "error") {
    if (event.error.code === "response_cancel_not_active") return;
    showNotice({ cause: "The server reported an error.", remedy: event.error.message });
  }
  if (event.type === "session.created") sliders.enable(event.session.generation_params);
  if (event.session?.audio?.output?.format?.rate) player.setRate(event.session.audio.output.format.rate);
  conversation.handle(event);
  showState();
}

function handleConnectionState(state) {
  byId("connection").dataset.state = state;
  byId("connection").textContent = CONNECTION_LABELS[state] ?? "Disconnected";
  if (state === "connecting") {
    hideNotice();
    showLibrary(ask);
  } else if (state in CONNECTION_PROBLEMS) {
    microphone.stop();
    sliders.disable();
    conversation.abandon();
    showNotice({
      cause: CONNECTION_PROBLEMS[state],
      remedy: "Check that halfbeat serve is running, then reconnect.",
      offerReconnect: true,
    });
  }
}

function showState() {
  const resting = microphone.on ? "listening" : "off";
  const state = conversation.activity ?? (microphoneStarting ? "starting" : resting);
  byId("mic").setAttribute("aria-pressed", microphone.on);
  // Rewriting the same words would have screen readers repeat them.
  if (byId("state").dataset.state === state) return;
  byId("state").dataset.state = state;
  byId("state").textContent = STATE_LABELS[state];
}

async function toggleMicrophone() {
  if (microphoneStarting) return;
  if (microphone.on) {
    microphone.stop();
  } else {
    hideNotice();
    player.wake();
    microphoneStarting = true;
    showState();
    if (await connection.open()) await microphone.start();
    microphoneStarting = false;
  }
  showState();
}

/** Resolves to whether the question was sent. */
async function ask(question) {
  hideNotice();
  player.wake();
  if (!(await connection.open())) return false;
  conversation.ask(question);
  return true;
}

byId("ask").addEventListener("submit", async (event) => {
  event.preventDefault();
  const input = byId("question");
  const question = input.value.trim();
  input.value = "";
  if (question && !(await ask(question))) input.value ||= question;
});
byId("mic").addEventListener("click", toggleMicrophone);
byId("reconnect").addEventListener("click", () => connection.open());
byId("dismiss").addEventListener("click", hideNotice);
connection.open();
