import { create, element } from "./dom.js";

const LINES = {
  sip: "Phone (SIP)",
  twilio: "Phone (Twilio)",
  widget: "Website",
  webrtc: "WebRTC",
  realtime: "WebSocket",
  microphone: "Microphone",
  library: "Python",
};
const ENDINGS = {
  closed: "Caller hung up",
  goodbye: "Said goodbye",
  hang_up: "Agent hung up",
  silence: "Long silence",
  too_long: "Time limit",
  transferred: "Transferred",
  lost: "Server stopped",
};
const OUTCOMES = {
  answered: ["Answered", "good"],
  unsure: ["Unsure", "warning"],
  declined: ["Declined", "bad"],
  rejected: ["Rejected by the caller", "bad"],
  failed: ["Failed", "bad"],
};

export const options = { transport: LINES, ending: ENDINGS };
export const lineOf = ({ transport }) => LINES[transport] ?? transport;
export const endingOf = ({ ending }) => (ending === null ? "In progress" : (ENDINGS[ending] ?? ending));
export const badge = (words, tone = "") => element("span", `badge ${tone}`, words);
export const outcomeBadge = (outcome) => (outcome in OUTCOMES ? badge(...OUTCOMES[outcome]) : "");

export function callLink(id, turn, ...children) {
  return create(
    "a",
    { href: `/console/call.html?${new URLSearchParams({ id })}${turn ? `#turn-${turn}` : ""}` },
    ...children,
  );
}

/** A link only if it is a number: the words are the caller's. */
export function phoneLink(number) {
  return /^\+?[\d ()-]{3,25}$/.test(number)
    ? create("a", { href: `tel:${number.replace(/[^\d+]/g, "")}` }, number)
    : number;
}
