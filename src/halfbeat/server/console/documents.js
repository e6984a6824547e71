import { request } from "./api.js";
import { badge } from "./call-labels.js";
import { byId, element, problemBox } from "./dom.js";
import { count, dotted, moment, number } from "./format.js";
import { mendable } from "./mend.js";
import { action, confirmed, fillPanel, pagedList, placeholder, settle } from "./panel.js";

const PAGE = 20;
const POLL_MS = 2000;
const KINDS = { list: "List", steps: "Steps", row: "Table row", column: "Table column" };
const STAGES = { fetching: "Fetching pages", reading: "Reading", embedding: "Indexing" };

async function loadDocuments() {
  const { name, documents, files, skipped, websites, indexing } = await request("/v1/documents");
  if (indexing) setTimeout(refresh, POLL_MS);
  if (name === null)
    return [
      placeholder("No documents are loaded", "Set docs in halfbeat.toml, or start halfbeat serve with --docs PATH."),
    ];
  const nodes = [element("p", "hint", `${count(documents, "document")} in “${name}”`)];
  if (indexing) {
    const { stage, done, total } = indexing;
    nodes.push(
      element(
        "p",
        "facts hint",
        badge(STAGES[stage] ?? stage, "warning"),
        `${number(done)}${total ? ` of ${number(total)}` : ""} so far`,
      ),
    );
  }
  for (const { url, fetched_at: at } of websites)
    nodes.push(element("p", "hint", dotted(url, at ? `copied ${moment(at)}` : "not copied yet")));
  if (skipped.length) {
    const reasons = element("ul", "", ...skipped.map(({ reason }) => element("li", "", reason)));
    const summary = element("summary", "", element("b", "", `${number(skipped.length)} could not be read`));
    nodes.push(Object.assign(element("details", "problem", summary, reasons), { open: skipped.length <= 3 }));
  }
  if (files.length) nodes.push(element("div", "card files", ...files.map(renderFile)));
  else if (!indexing)
    nodes.push(
      placeholder("There is no document here yet", `Put files in ${name}. They are read as soon as they are saved.`),
    );
  return nodes;
}

/** Not while the user is reading a file, which would close. */
function refresh() {
  if (byId("documents").querySelector(".files [open]")) setTimeout(refresh, POLL_MS);
  else fillPanel(byId("documents"), loadDocuments);
}

function renderFile({ name, piece_count: pieces }) {
  const panel = element("div", "panel");
  const details = element(
    "details",
    "",
    element("summary", "", element("code", "", name), element("span", "hint", count(pieces, "piece"))),
    panel,
  );
  details.ontoggle = () => details.open && fillPanel(panel, () => loadPieces(name));
  return details;
}

async function loadPieces(file) {
  const { files } = await request("/v1/documents", { query: { file } });
  const piece = ({ kind, page, text }) =>
    element(
      "li",
      "",
      element("p", "hint", dotted(page && `page ${page}`, KINDS[kind])),
      element("p", "", text),
    );
  return [element("ol", "examples", ...files.flatMap(({ pieces }) => pieces.map(piece)))];
}

async function loadAnswers() {
  const fetchPage = ({ offset }) => request("/v1/answers", { query: { offset, limit: PAGE } });
  const first = await fetchPage({ offset: 0 });
  const { editable, reason, problem } = first;
  const list = await pagedList({
    first,
    fetchPage,
    render: (answer, setListed) => renderAnswer(answer, editable, setListed),
    empty: () => "",
  });
  return [
    problem ? problemBox({ cause: "The file of answers has a fault.", remedy: problem }) : "",
    editable ? newAnswer() : element("p", "hint", reason),
    ...list,
  ];
}

function newAnswer() {
  const form = mendable({ label: "Write an answer", questions: [], onSaved });
  function onSaved() {
    if (form.classList.contains("card")) return;
    form.classList.add("card");
    form.before(newAnswer());
  }
  return form;
}

function renderAnswer({ id, questions, answer }, editable, setListed) {
  const problem = element("div");
  const remove = action(
    "Delete",
    "The answer was not deleted.",
    problem,
    async () => {
      if (!(await confirmed("Delete this answer?", "Callers will no longer hear it. Its test stays.", "Delete")))
        return;
      await request(`/v1/answers/${encodeURIComponent(id)}`, { method: "DELETE" });
      setListed(false);
      settle(card, `The answer to “${questions[0]}” is deleted.`);
    },
    "plain danger",
  );
  const [title, others, said] = [
    element("h3", "", questions[0]),
    element("p", "hint", dotted(...questions.slice(1))),
    element("blockquote", "", answer),
  ];
  function onSaved(saved) {
    ({ id, questions } = saved);
    [title.textContent, others.textContent, said.textContent] = [
      questions[0],
      dotted(...questions.slice(1)),
      saved.answer,
    ];
  }
  const card = element(
    "article",
    "card entry",
    title,
    others,
    said,
    editable ? mendable({ label: "Edit", id, questions, answer, beside: [remove], onSaved }) : "",
    problem,
  );
  return card;
}

fillPanel(byId("documents"), loadDocuments);
fillPanel(byId("answers"), loadAnswers);
