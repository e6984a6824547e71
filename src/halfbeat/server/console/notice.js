import { byId } from "./dom.js";

export function showNotice({ cause, remedy = "", offerReconnect = false }) {
  byId("notice").hidden = false;
  byId("notice-cause").textContent = cause;
  byId("notice-remedy").textContent = remedy;
  byId("reconnect").hidden = !offerReconnect;
}

export function hideNotice() {
  // A hidden button would strand the keyboard's focus.
  if (byId("notice").contains(document.activeElement)) byId("mic").focus();
  byId("notice").hidden = true;
}
