// The list of cases, and its filters, which are part of the address.

import { get, path, session, withQuery } from "../api.js";
import { choice, el, field, form } from "../dom.js";
import { findAccounts, findWriters, picker } from "../parts/picker.js";
import { figures, pagedTable } from "../parts/tables.js";
import { amountText, decisionText, reasonsText, timeText } from "../words.js";
import { caseAddress, filterOf } from "./case/queue.js";
import { caseView } from "./case/view.js";

export async function casesView({ id, query, signal }) {
  if (id) return caseView(id, query, signal);
  const filter = filterOf(query);
  const isNarrowed = filter.account || filter.writer || filter.reason;
  const empty = isNarrowed
    ? "No case matches these filters."
    : `There are no ${filter.state} cases.`;
  const [list, counts] = await Promise.all([
    pagedTable({ place: "cases", query: filter, name: "cases", columns: columns(query), empty }),
    get("counts"),
  ]);
  const first = filter.state === "open" && list.querySelector("a");
  const start =
    first && el("a.button.primary", { href: first.hash, autofocus: true }, "Start with the oldest");
  const head = el("div.head", el("h1", "Cases"), todaysFigures(counts), start);
  return el("div.view", head, el("div.panel.list.cases", filters(query, isNarrowed), list));
}

function todaysFigures({ open, kept }) {
  const received = kept.reduce((sum, each) => sum + each.cases, 0);
  return figures([
    ["Open", open],
    ["Received today", received],
  ]);
}

function columns(query) {
  return [
    {
      title: "Case",
      kind: "id",
      cell: (each) => el("a.whole-row", { href: caseAddress(each.id, query) }, each.id),
    },
    { title: "Reason", kind: "reason", cell: standing },
    {
      title: "Account or writer",
      kind: "owner",
      cell: (each) => each.account ?? each.writers.join(", "),
    },
    { title: "Amount", kind: "number", cell: (each) => amountText(each.amount) },
    { title: "File", kind: "minor", cell: (each) => each.file },
    { title: "Received", kind: "minor time", cell: (each) => timeText(each.time) },
  ];
}

function standing({ decision, reasons, outcome, decisions }) {
  const why = el(
    `span.state.${outcome ?? decision}`,
    outcome ? decisionText(outcome) : reasonsText(reasons),
  );
  if (outcome) return [why, el("span.muted", ` by ${decisions.at(-1)?.person ?? "the verifier"}`)];
  return [
    why,
    decisions.length > 0 &&
      el("span.muted", ` · ${decisions[0].person} accepted, and a second person must agree`),
  ];
}

function filters(query, isNarrowed) {
  const narrow = (name) => (value) =>
    (location.hash = withQuery("#/cases", { ...query, [name]: value }));
  const chosen = (name) => ({
    "data-key": name,
    onchange: (event) => narrow(name)(event.target.value),
  });
  const named = (name, label, find) => {
    const { input, element } = picker({ label, find, onPick: narrow(name), value: query[name] });
    input.dataset.key = name;
    return element;
  };
  const reasons = Object.entries(session.words.reasons).map(([code, { label }]) => [code, label]);
  const id = el("input", { required: true, autocomplete: "off" });
  return el(
    "div.filters",
    field(
      "Show",
      choice(
        [
          ["", "Open cases"],
          ["settled", "Settled cases"],
        ],
        query.state ?? "",
        chosen("state"),
      ),
    ),
    field("Reason", choice([["", "Any"], ...reasons], query.reason ?? "", chosen("reason"))),
    named("account", "Account", findAccounts),
    named("writer", "Writer", findWriters),
    isNarrowed &&
      el("a.button", { href: withQuery("#/cases", { state: query.state }) }, "Clear filters"),
    form(
      "form.apart",
      () => (location.hash = path`#/cases/${id.value.trim()}`),
      field("Go to case", id),
    ),
  );
}
