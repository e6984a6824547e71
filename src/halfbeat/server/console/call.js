import { request, send } from "./api.js";
import { endingOf, lineOf, outcomeBadge, phoneLink } from "./call-labels.js";
import { byId, create, element } from "./dom.js";
import { count, dotted, duration, milliseconds, moment, percent } from "./format.js";
import { isMended, mendableTurn } from "./mend.js";
import { renderMessage } from "./message.js";
import { action, confirmed, fillPanel, placeholder } from "./panel.js";
import { renderSources } from "./sources.js";
import { renderTimeline } from "./timeline.js";
import { renderToolCall } from "./tools.js";

const INPUTS = { text: "Typed", keypad: "On the keypad" };
const CUT_SHORT = { interrupted: "Interrupted", cancelled: "Cancelled" };
const HANDOFFS = { asked: "The caller asked for a person", failed: "Handed off after failed turns" };
const path = `/v1/calls/${encodeURIComponent(new URLSearchParams(location.search).get("id") || "none")}`;
const allCalls = () => create("a", { href: "/console/calls.html" }, "See the other calls");

async function load() {
  let call;
  try {
    call = await request(path);
  } catch (error) {
    if (error.status !== 404 || error.code === "call_log_off") throw error;
    return [placeholder("This call is not in the log", "It may have been deleted, or have expired.", allCalls())];
  }
  byId("title").textContent = moment(call.started_at);
  const about = dotted(lineOf(call), call.seconds && duration(call.seconds), count(call.turn_count, "turn"));
  byId("about").replaceChildren(phoneLink(call.caller), call.caller && " · ", about);
  byId("actions").replaceChildren(...actions(call));
  const ending = element("p", "milestone", dotted(HANDOFFS[call.handoff], endingOf(call)));
  return [
    element("ol", "card transcript", ...call.data.map(renderTurn)),
    ...call.messages.map((one) => renderMessage(one)),
    ending,
  ];
}

function actions({ caller }) {
  const outcome = byId("outcome");
  const saveAsTest = action("Save as a test", "The test was not saved.", outcome, async () => {
    const { name, file } = await request(`${path}/test`, { json: {} });
    const words = [
      `Saved as “${name}” in `,
      element("code", "", file),
      ", which ",
      element("code", "", "halfbeat test"),
      " runs.",
    ];
    outcome.append(
      element("p", "receipt inline", ...words, " It expects these replies, so correct any wrong one there."),
    );
  });
  const deletion = (label, title, target, query) =>
    action(
      label,
      "Nothing was deleted.",
      outcome,
      async () => {
        if (!(await confirmed(title, "Transcripts, recordings and messages go too. This cannot be undone.", "Delete")))
          return;
        const { deleted } = await request(target, { method: "DELETE", query });
        for (const id of ["actions", "about"]) byId(id).replaceChildren();
        await fillPanel(byId("call"), () => [
          placeholder(`${count(deleted, "call")} deleted`, "Nothing of that is left in the log.", allCalls()),
        ]);
        byId("call").focus();
      },
      "plain danger",
    );
  const deletions = [deletion("Delete", "Delete this call?", path)];
  if (caller)
    deletions.push(deletion("Delete this caller", `Delete every call from ${caller}?`, "/v1/calls", { caller }));
  return [saveAsTest, ...deletions];
}

function renderTurn(turn) {
  const heard =
    turn.heard &&
    speaker("Caller", element("p", "heard", turn.heard), hint(INPUTS[turn.input]), recording(turn, "heard"));
  const replied = turn.said || turn.tools.length || turn.problem;
  return create("li", { id: `turn-${turn.number}` }, heard, replied ? speaker("Agent", ...reply(turn)) : "");
}

const hint = (words) => (words ? element("p", "hint", words) : "");
const speaker = (who, ...nodes) =>
  element("div", "speaker", element("span", "caption", who), element("div", "", ...nodes));

function reply(turn) {
  const { heard, said, outcome, model, confidence } = turn;
  const sure = outcome !== "declined" && confidence !== null && `${percent(confidence)} confident`;
  const author = isMended(turn) ? "An answer that you wrote" : model;
  const facts = dotted(outcome !== "other" && author, sure, CUT_SHORT[turn.ending], turn.problem);
  const mendable = heard && outcome !== "other" && turn.input !== "keypad";
  return [
    ...turn.tools.map(({ name, arguments: given, result }) =>
      renderToolCall({ name, arguments: JSON.stringify(given), output: result }),
    ),
    element("p", "said", said),
    element("p", "facts hint", outcomeBadge(outcome), facts),
    recording(turn, "said"),
    ...renderSources(turn.sources, { answer: turn.answer, reply: said }, { open: false }),
    timings(turn),
    mendable ? mendableTurn(heard, { ...turn, declined: outcome === "declined" }) : "",
  ];
}

/** A typed turn has its stages, but no wait that a caller heard. */
function timings(turn) {
  const disclosure = (summary, content) => element("details", "source", element("summary", "", summary), content);
  if (turn.first_audio_ms !== null) {
    return disclosure(`First audio after ${milliseconds(Math.ceil(turn.first_audio_ms))}`, renderTimeline(turn));
  }
  const stages = turn.stages.map(({ name, start_ms: start, end_ms: end }) => `${name} ${milliseconds(end - start)}`);
  return stages.length ? disclosure("Timings", element("blockquote", "", dotted(...stages))) : "";
}

// Fetched only when wanted, and not by the audio element, which could not send the key.
function recording({ number, audio }, side) {
  if (!audio.includes(side)) return "";
  const problem = element("div");
  const play = action("Play", "The recording cannot be played.", problem, async () => {
    const src = URL.createObjectURL(await (await send(`${path}/turns/${number}/${side}.wav`)).blob());
    const player = create("audio", { src, controls: true, autoplay: true });
    play.replaceWith(player);
    player.focus();
  });
  return element("div", "", play, problem);
}

await fillPanel(byId("call"), load);
const linked = byId(location.hash.slice(1));
linked?.classList.add("linked");
linked?.scrollIntoView({ block: "center" });
