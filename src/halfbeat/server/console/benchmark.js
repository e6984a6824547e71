import { explain, send } from "./api.js";
import { byId } from "./dom.js";
import { keep } from "./saved.js";

let latest = 0;
let file = null; // As it was when chosen, since a browser will not read one that has changed since.

async function fetchReport() {
  const query = {
    budget_ms: byId("budget").valueAsNumber,
    format: file && (/\.json$/i.test(file.name) ? "json" : "csv"),
  };
  try {
    return { html: await (await send("/v1/report", { query, ...(file && { method: "POST", body: file }) })).text() };
  } catch (error) {
    const { cause, remedy } = explain(error, `${file?.name ?? "The router's profile"} cannot be shown.`);
    return { problem: `${cause} ${remedy}` };
  }
}

async function choose() {
  const [chosen] = byId("file").files;
  if (!chosen) return;
  byId("file").value = ""; // Or choosing the same file again, once it is mended, would not count as a change.
  file = await chosen.arrayBuffer().then(
    (bytes) => new File([bytes], chosen.name),
    () => chosen,
  );
  refresh();
}

async function refresh() {
  if (!byId("choices").reportValidity()) return;
  const turn = ++latest;
  byId("report").ariaBusy = "true";
  byId("showing").textContent = "Analysing";
  const { html = "", problem = "" } = await fetchReport();
  if (turn !== latest) return;
  // The server has escaped all that came from the profile.
  byId("report").innerHTML = html;
  byId("report").ariaBusy = "false";
  byId("showing").textContent = html && `Showing ${file?.name ?? "the router's profile"}`;
  byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
  byId("empty").hidden = Boolean(html || problem);
}

byId("file").addEventListener("change", choose);
byId("budget").addEventListener("change", refresh);
byId("choices").addEventListener("submit", (event) => event.preventDefault());
byId("budget").value = keep("budget", () => byId("budget").value) || byId("budget").value;
refresh();
