import { explain, request } from "./api.js";
import { Connection } from "./connection.js";
import { Conversation } from "./conversation.js";
import { byId, passFocus } from "./dom.js";
import { LevelMeter } from "./level.js";
import { showLibrary } from "./library.js";
import { Microphone } from "./microphone.js";
import { hideNotice, showNotice } from "./notice.js";
import { keep } from "./saved.js";
import { Sliders } from "./sliders.js";
import { Toolbox } from "./tools.js";

const STATE_LABELS = {
  off: "Mic off",
  starting: "Starting",
  listening: "Listening",
  hearing: "Hearing you",
  thinking: "Thinking",
  speaking: "Speaking",
};
const CONNECTION_LABELS = { connecting: "Connecting", stalled: "The server is not answering", ended: "No call" };

let microphoneStarting = false;
const unsent = []; // Questions that wait for the call to connect.

const connection = new Connection({ onEvent: handleEvent, onState: handleConnectionState, onPlaying: showState });
const meter = new LevelMeter(byId("level"));
const conversation = new Conversation({ list: byId("turns"), connection, onUnanswered: giveBack });
const microphone = new Microphone({
  onFrame(samples) {
    connection.link?.hear(samples);
    meter.push(samples);
  },
  onProblem(problem) {
    showNotice(problem);
    showState();
  },
});
const sliders = new Sliders([byId("steps"), byId("guidance")], { onChange: updateSession });
const toolbox = new Toolbox({
  editor: byId("tools"),
  exampleButton: byId("example-tool"),
  problem: byId("tools-problem"),
  onChange: updateSession,
});

const call = () => connection.open(byId("transport").value);

function updateSession() {
  const chosen = Object.entries({ generation_params: sliders.chosen, tools: toolbox.tools }).filter(([, set]) => set);
  // One each, so that a faulty tool does not undo the voice.
  for (const [name, set] of chosen) {
    connection.send("session.update", { event_id: name, session: { type: "realtime", [name]: set } });
  }
}

function handleEvent(event) {
  if (event.type === "error") {
    const { code, event_id: about, message } = event.error;
    if (about === "tools") {
      toolbox.refuse(message);
      showNotice({
        cause: "The server refused your tools.",
        remedy: "The call goes on without this change. See Tools.",
      });
    } else if (code !== "response_cancel_not_active" && !conversation.awaits(about)) {
      showNotice({ cause: "The server reported an error.", remedy: message });
    }
  }
  if (event.type === "session.created") {
    sliders.enable(event.session.generation_params);
    updateSession();
    showLibrary(ask);
  }
  if (event.type === "response.done") showBuffer();
  conversation.handle(event);
  showState();
}

function handleConnectionState(state, problem) {
  const label = state === "connected" ? `Connected over ${connection.link.name}` : CONNECTION_LABELS[state];
  byId("connection").dataset.state = state;
  byId("connection").textContent = label ?? "Disconnected";
  const live = state === "connected" || state === "stalled";
  if (!live) passFocus(byId("hang-up"), byId("mic"));
  byId("hang-up").hidden = !live;
  if (state === "connecting") hideNotice();
  if (state === "connected" && connection.link.name !== byId("transport").value) {
    byId("transport").value = connection.link.name;
    byId("line-hint").textContent = "WebRTC did not get through, so this page uses a WebSocket.";
  }
  if (state === "ended" || problem) {
    microphone.stop();
    conversation.close({ dropped: state === "dropped" });
    byId("buffer").textContent = "";
    showState();
  }
  byId("clear").hidden = live || state === "connecting" || conversation.isEmpty;
  if (problem) showNotice({ ...problem, offerReconnect: true });
}

async function showBuffer() {
  const ms = await connection.link.bufferMs().catch(() => null);
  if (ms !== null && connection.link) byId("buffer").textContent = `The playout buffer holds ${Math.round(ms)} ms.`;
}

/** A call starts at the first press, since only then may a page play a greeting. A secret tells its settings. */
async function showDefaults() {
  const { session } = await request("/v1/realtime/client_secrets", { json: { expires_after: { seconds: 10 } } });
  sliders.enable(session.generation_params);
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
    microphoneStarting = true;
    showState();
    await microphone.start();
    if (microphone.on && (await call())) connection.link.useMicrophone(microphone.track);
    microphoneStarting = false;
  }
  showState();
}

async function ask(question) {
  hideNotice();
  unsent.push(question);
  const ready = await call();
  unsent.shift();
  if (ready) conversation.ask(question);
  else giveBack(question);
}

/** Puts a question that got no reply back in the box, before whatever has been typed since. */
function giveBack(question) {
  const { value } = byId("question");
  if (!value.includes(question)) byId("question").value = `${question} ${value}`.trim();
}

/** A link to /#ask=WORDS has the question ready to send. */
function takeLinkedQuestion() {
  const question = new URLSearchParams(location.hash.slice(1)).get("ask");
  if (!question) return;
  history.replaceState(null, "", location.pathname);
  giveBack(question);
  byId("question").focus();
}

function restore({ question, line, voice, tools, turns }) {
  byId("question").value = question;
  byId("transport").value = line;
  sliders.choose(voice);
  toolbox.write(tools);
  conversation.restore(turns);
  byId("clear").hidden = conversation.isEmpty;
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const question = byId("question").value.trim();
  byId("question").value = "";
  if (question) ask(question);
});
byId("clear").addEventListener("click", () => {
  conversation.restore([]);
  byId("question").focus();
  byId("clear").hidden = true;
});
byId("mic").addEventListener("click", toggleMicrophone);
byId("reconnect").addEventListener("click", call);
byId("hang-up").addEventListener("click", () => connection.hangUp());
byId("transport").addEventListener("change", () => {
  byId("line-hint").textContent = "";
  connection.hangUp();
});
byId("dismiss").addEventListener("click", hideNotice);
addEventListener("hashchange", takeLinkedQuestion);
addEventListener("pagehide", () => connection.hangUp());

const before = keep("talk", () => ({
  question: [...unsent, byId("question").value].join(" ").trim(),
  line: byId("line-hint").textContent ? "WebRTC" : byId("transport").value, // A fallback was not the user's choice.
  voice: sliders.chosen,
  tools: byId("tools").value,
  turns: conversation,
}));
if (before) restore(before);
takeLinkedQuestion();
showLibrary(ask);
showDefaults().catch((error) => handleConnectionState("refused", explain(error, "The server refused this page.")));
