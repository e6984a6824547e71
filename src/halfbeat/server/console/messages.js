import { request } from "./api.js";
import { byId } from "./dom.js";
import { renderMessage } from "./message.js";
import { fillPanel, pagedList, placeholder } from "./panel.js";

const PAGE = 20;

function show() {
  const done = byId("which").elements.done.value === "true";
  const empty = done
    ? () => placeholder("None is marked as done", "Messages that you have dealt with are kept here.")
    : () =>
        placeholder(
          "No message is waiting",
          "When the agent cannot answer, it offers to take a name, a number and a message.",
        );
  const fetchPage = ({ offset }) => request("/v1/messages", { query: { done, offset, limit: PAGE } });
  // A message that is marked stays in view, so that a slip can be undone.
  const render = (message, setListed) => renderMessage(message, (now) => setListed(now === done));
  fillPanel(byId("messages"), () => pagedList({ fetchPage, render, empty }));
}

byId("which").addEventListener("change", show);
show();
