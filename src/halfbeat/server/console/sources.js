import { element } from "./dom.js";
import { dotted } from "./format.js";

const LEAST_SHARED = 0.4; // Of a sentence's words, for a reply to count as its rewording.
const SENTENCES = new Intl.Segmenter("en", { granularity: "sentence" });

/** One disclosure per source, with the answer marked where the reply took it from. */
export function renderSources(sources, { answer, reply }, { open = true } = {}) {
  return sources.map((source, index) => {
    const details = element("details", "source", citation(source), passage(source.text, answer, reply));
    details.open = open && index === 0;
    return details;
  });
}

function citation({ file, page, heading }) {
  return element("summary", "", element("span", "file", file), " ", dotted(page && `page ${page}`, heading));
}

function passage(text, answer, reply) {
  const quote = element("blockquote");
  let done = 0;
  for (const { start, end } of places(text, answer, reply)) {
    quote.append(text.slice(done, start), element("mark", "", text.slice(start, end)));
    done = end;
  }
  quote.append(text.slice(done));
  return quote;
}

/** The short answer if it stands once in the sentences that were said. Otherwise, those sentences. */
function places(text, answer, reply) {
  const said = saidSentences(text, reply);
  const found = matches(text, answer).filter((one) =>
    said.some(({ start, end }) => start <= one.start && one.end <= end),
  );
  // A yes or a no is the agent's verdict, and the same word in the passage may be about something else.
  return found.length === 1 && !/^(yes|no)$/i.test(answer) ? found : said;
}

const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function saidSentences(text, reply) {
  const said = new Set(words(reply));
  const sentences = [...SENTENCES.segment(text)].map(({ segment, index }) => {
    const own = words(segment);
    const share = own.filter((word) => said.has(word)).length / (own.length || 1);
    return { start: index, end: index + segment.trimEnd().length, share, whole: ` ${own.join(" ")} ` };
  });
  const verbatim = sentences.filter(({ whole }) => ` ${words(reply).join(" ")} `.includes(whole));
  if (verbatim.length) return verbatim;
  // A row of a table is reworded, so the nearest stands in.
  const best = Math.max(...sentences.map(({ share }) => share));
  return sentences.filter(({ share }) => share === best && share >= LEAST_SHARED);
}

// Whole words only, so that "5" is not found inside "150".
function matches(text, answer) {
  const phrase = answer
    ?.match(/\S+/g)
    ?.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
    .join("\\s+");
  if (!phrase) return [];
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])${phrase}(?![\\p{L}\\p{N}])`, "giu");
  return [...text.matchAll(pattern)].map((match) => ({ start: match.index, end: match.index + match[0].length }));
}
