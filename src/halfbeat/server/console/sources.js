import { element } from "./dom.js";

/** One disclosure per source. The first that holds the answer starts open. */
export function renderSources(sources, answer) {
  const matches = sources.map(({ text }) => findAnswer(text, answer));
  const best = matches.findIndex(Boolean);
  return sources.map((source, index) => {
    const details = element("details", "source", citation(source), passage(source.text, matches[index]));
    details.open = index === best;
    return details;
  });
}

function citation({ file, page, heading }) {
  const place = [page == null ? "" : `page ${page}`, heading].filter(Boolean).join(" · ");
  return element("summary", "", element("span", "file", file), " ", place);
}

function passage(text, match) {
  if (!match) return element("blockquote", "", text);
  const end = match.index + match[0].length;
  return element("blockquote", "", text.slice(0, match.index), element("mark", "", match[0]), text.slice(end));
}

// Whole words only, so that "5" is not found inside "150".
function findAnswer(text, answer) {
  const words = answer?.match(/\S+/g);
  if (!words) return null;
  const phrase = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+");
  return new RegExp(`(?<![\\p{L}\\p{N}])${phrase}(?![\\p{L}\\p{N}])`, "iu").exec(text);
}
