// Searching the accounts, and one account's mandate.

import { get, may, path, withQuery } from "../api.js";
import { el } from "../dom.js";
import { LISTED, searchPanel } from "../parts/search-panel.js";
import { ruleText } from "../words.js";
import { mandateEditor } from "./accounts/mandate.js";

export async function accountsView({ id, query }) {
  const action =
    may("supervise") && el("a.button.primary", { href: "#/accounts?edit=1" }, "New account");
  const searchLabel = "Search by the start of an account";
  const [index, account] = await Promise.all([
    searchPanel({
      view: "accounts",
      title: "Accounts",
      searchLabel,
      find,
      chosen: id ?? query.edit,
      query,
      action,
    }),
    id && get(path`accounts/${id}`),
  ]);
  if (query.edit && may("supervise")) return el("div.view.split", index, mandateEditor(account));
  return el(
    "div.view.split",
    index,
    account
      ? mandatePanel(account)
      : el("p.panel.empty", "Choose an account to see who may sign for it."),
  );
}

async function find(prefix) {
  const { accounts } = await get("accounts", { prefix: prefix.trim(), limit: LISTED });
  const signatories = ({ groups }) => [...new Set(Object.values(groups).flat())].join(", ");
  return accounts.map(({ account, mandate }) => ({ name: account, detail: signatories(mandate) }));
}

function mandatePanel({ account, mandate }) {
  const link = (writer) => el("li", el("a", { href: path`#/writers/${writer}` }, writer));
  const group = ([name, writers]) =>
    el(
      "div",
      el("dt", name),
      el("dd", writers.length ? el("ul.chips", writers.map(link)) : "All were erased."),
    );
  const rule = (each) =>
    el("li", ruleText(each), each.far && `, letting at most ${each.far}% of forgeries pass`);
  const actions = el(
    "div.actions",
    el("a.button", { href: withQuery("#/cases", { account }) }, "Open cases"),
    may("supervise") &&
      el("a.button", { href: path`#/accounts/${account}?edit=1` }, "Edit the mandate"),
  );
  return el(
    "section.panel.stack.detail",
    el("div.head", el("h2", { tabindex: -1, autofocus: true }, `Account ${account}`), actions),
    el("h3", "Groups of signatories"),
    el("dl.groups", Object.entries(mandate.groups).map(group)),
    el("h3", "Any one of these is enough"),
    el("ul.rules", mandate.rules.map(rule)),
    el(
      "p.muted",
      mandate.second_person
        ? "Two people must agree to accept an open case."
        : "One person may accept an open case.",
    ),
  );
}
