// Signing in, and showing the view that the address names.

import { ServiceError, get, isRefusal, may, session } from "./api.js";
import { button, el, fill } from "./dom.js";
import { notify } from "./parts/notices.js";
import { accountsView } from "./views/accounts.js";
import { casesView } from "./views/cases.js";
import { peopleView } from "./views/people.js";
import { recordView } from "./views/record.js";
import { signInView, useToken } from "./views/sign-in.js";
import { verifyView } from "./views/verify.js";
import { writersView } from "./views/writers.js";

/**
 * The address `#/name/id?query` shows `view({ id, query, signal })` to whoever has the `right`.
 * The `signal` is aborted as soon as the address changes. A person starts at their first view.
 */
const VIEWS = [
  { name: "cases", label: "Cases", right: "read", view: casesView },
  { name: "verify", label: "Verify", right: "verify", view: verifyView },
  { name: "writers", label: "Writers", right: "read", view: writersView },
  { name: "accounts", label: "Accounts", right: "read", view: accountsView },
  { name: "record", label: "Record", right: "audit", view: recordView },
  { name: "people", label: "People", right: "administer", view: peopleView },
];

const main = document.querySelector("main");
let visit = new AbortController();

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  if (location.hash.startsWith("#token=")) return takeTokenFromLink();
  if (!sessionStorage.getItem("token")) return show(signInView());
  main.ariaBusy = "true";
  try {
    if (!session.me) await greet();
    const shown = await viewOfAddress(signal);
    if (!signal.aborted) show(shown);
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    if (!signal.aborted) show(failure(error));
  }
}

function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname);
  useToken(token).catch((error) => show(signInView(error.message)));
}

async function greet() {
  [session.me, session.words] = await Promise.all([get("me"), get("words")]);
  const { name, role } = session.me;
  fill(
    document.getElementById("person"),
    el("span", name, el("small", role)),
    button("Sign out", signOut),
  );
}

function signOut() {
  sessionStorage.removeItem("token");
  location.replace(location.pathname);
}

function viewOfAddress(signal) {
  const [, name, id, query] = location.hash.match(/^#\/([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/) ?? [];
  const offered = VIEWS.filter((each) => may(each.right));
  const current = offered.find((each) => each.name === name);
  if (!current) {
    history.replaceState(null, "", `#/${offered[0].name}`);
    return viewOfAddress(signal);
  }
  const link = (each) =>
    el("a", { href: `#/${each.name}`, "aria-current": each === current && "page" }, each.label);
  fill(document.getElementById("views"), offered.map(link));
  return current.view({
    id: id ? decoded(id) : undefined,
    query: Object.fromEntries(new URLSearchParams(query)),
    signal,
  });
}

function decoded(id) {
  try {
    return decodeURIComponent(id);
  } catch {
    throw new ServiceError("This address is damaged. Choose a view above.");
  }
}

function show(view) {
  fill(main, view);
  main.ariaBusy = "false";
  const heading = view.querySelector("h1");
  document.title = `${heading.textContent} · Signature desk`;
  // A filter that was changed keeps the focus.
  if (document.activeElement.matches(".filters *")) return;
  heading.tabIndex = -1;
  (view.querySelector("[autofocus]") ?? heading).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function failure(error) {
  const again = button("Try again", route, { class: "primary" });
  return el(
    "div.panel.alone",
    el("h1", "This cannot be shown"),
    el("p.problem", error.message),
    again,
  );
}

addEventListener("hashchange", route);
addEventListener("unauthorized", () => {
  if (main.querySelector(".sign-in")) return;
  visit.abort();
  sessionStorage.removeItem("token");
  show(signInView("That token is not valid, or no longer. Sign in with a current one."));
});
// A request that fails where no form can say so is told in a notice.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ServiceError)) return;
  event.preventDefault();
  if (!isRefusal(event.reason, "unauthorized")) notify("failure", event.reason.message);
});
route();
