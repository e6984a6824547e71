import { byId, element } from "./dom.js";
import { milliseconds } from "./format.js";

const MASK = "░";
const slider = byId("draft");
let drafts = [];
let shown = -1;

export function clearDrafts() {
  [drafts, shown] = [[], -1];
  byId("drafts").hidden = byId("mask-key").hidden = true;
}

/** Keeps a draft, and shows it unless the user has stepped back. */
export function addDraft(text, ms) {
  const following = shown === drafts.length - 1;
  slider.max = drafts.push({ text, ms });
  byId("drafts").hidden = false;
  if (text.includes(MASK)) byId("mask-key").hidden = false;
  show(following ? drafts.length - 1 : shown);
}

function show(index) {
  if (!drafts[index]) return;
  const place = `Draft ${index + 1} of ${drafts.length}, at ${milliseconds(drafts[index].ms)}`;
  byId("draft-place").textContent = slider.ariaValueText = place;
  slider.value = index + 1;
  // A disabled button would strand the keyboard's focus.
  byId("earlier").ariaDisabled = index === 0;
  byId("later").ariaDisabled = index === drafts.length - 1;
  if (index === shown) return;
  shown = index;
  const before = drafts[index - 1]?.text.split("\n");
  const lines = drafts[index].text.split("\n");
  byId("canvas").replaceChildren(
    ...lines.map((line, at) => {
      const earlier = !before || before.includes(line) ? line : (before[at] ?? "");
      return element("span", "", ...marked(line, earlier), "\n");
    }),
  );
}

const words = (line) => line.match(/░+|[\p{L}\p{N}]+|[^]/gu) ?? [];

/** A line's nodes, marked between the start and the end that it shares with its earlier self. */
function marked(line, earlier) {
  const [now, then] = [words(line), words(earlier)];
  const most = Math.min(now.length, then.length);
  let [start, end] = [0, 0];
  while (start < most && now[start] === then[start]) start++;
  while (start + end < most && now.at(-1 - end) === then.at(-1 - end)) end++;
  return [
    ...pieces(now.slice(0, start), false),
    ...pieces(now.slice(start, now.length - end), true),
    ...pieces(now.slice(now.length - end), false),
  ];
}

function pieces(stretch, isNew) {
  return stretch.join("").split(/(░+)/).map((piece) => {
    if (piece.startsWith(MASK)) return element("span", "masked", piece);
    return isNew && piece.trim() ? element("mark", "", piece) : piece;
  });
}

slider.addEventListener("input", () => show(slider.valueAsNumber - 1));
byId("earlier").addEventListener("click", () => show(shown - 1));
byId("later").addEventListener("click", () => show(shown + 1));
