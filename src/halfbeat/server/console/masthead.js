import { create } from "./dom.js";

const PAGES = ["Talk", "Overview", "Calls", "Unanswered", "Messages", "Documents", "Fill", "Benchmark"];
const masthead = document.querySelector(".masthead");

function link(name) {
  const href = name === "Talk" ? "/" : `/console/${name.toLowerCase()}.html`;
  return create("a", { href, ariaCurrent: name === masthead.dataset.page ? "page" : null }, name);
}

masthead.append(
  create("a", { className: "skip", href: "#main" }, "Skip to the content"),
  create("h1", {}, create("img", { src: "/console/favicon.svg", alt: "", width: 24, height: 24 }), "halfbeat"),
  create("nav", { ariaLabel: "Pages" }, ...PAGES.map(link)),
);
