// Signing in. The token lives in this tab alone, and leaves the address bar at once.

import { byId, onSubmit, statusLine } from "./api.js";
import { loadWriters } from "./writers.js";
import "./verdict.js";

const status = statusLine("sign-in-status");

function showSignIn(isShown) {
  byId("sign-in").hidden = !isShown;
  document.querySelector("main").hidden = isShown;
}

function signIn(token) {
  sessionStorage.setItem("token", token);
  status.run("Signing in…", async () => {
    await loadWriters().catch((error) => {
      showSignIn(true);
      const isWrong = error.answer?.reasons.includes("unauthorized");
      throw isWrong ? new Error("That is not the service's token.") : error;
    });
    showSignIn(false);
  });
}

function start() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname);
  const token = linked ?? sessionStorage.getItem("token");
  if (token) signIn(token);
  else showSignIn(true);
}

onSubmit("sign-in", () => signIn(byId("token").value.trim()));
addEventListener("unauthorized", () => showSignIn(true));
addEventListener("hashchange", start);
start();
