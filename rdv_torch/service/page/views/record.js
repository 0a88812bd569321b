// The record of who did what, a day's counts, and the desk's own rates.

import { get, getFile, path, withQuery } from "../api.js";
import { button, choice, el, field, fill, form, saveFile } from "../dom.js";
import { Task, onlyLatest } from "../parts/notices.js";
import { figures, pagedTable, table } from "../parts/tables.js";
import { counted, decisionText, documentText, reasonsText, ruleText, timeText } from "../words.js";

/** Each event's name, the view that shows its subject, and its details in words. */
const EVENTS = {
  verdict: { name: "Verdict", view: "cases", words: verdictWords },
  decision: { name: "Decision", view: "cases", words: decisionWords },
  learning: {
    name: "Reference learned",
    view: "cases",
    words: (details) => `For ${details.writer}`,
  },
  enrolment: { name: "Enrolment", view: "writers", words: enrolmentWords },
  removal: { name: "Reference removed", view: "writers" },
  one_form: { name: "One form only", view: "writers" },
  erasure: {
    name: "Writer erased",
    words: (details) => `With ${counted(details.pictures, "picture")} in cases`,
  },
  mandate: { name: "Mandate", view: "accounts", words: mandateWords },
  token: { name: "Token made", words: (details) => `As ${details.role}` },
  revocation: { name: "Token revoked" },
  purge: { name: "Pictures purged", words: (details) => counted(details.pictures, "picture") },
  copy: { name: "Gallery copied" },
};

const SOURCES = {
  gallery: "References, each against its writer's others",
  cases: "Signatures on accepted cases",
};

const COLUMNS = [
  { title: "No.", kind: "number minor", cell: (entry) => entry.number },
  { title: "Time", kind: "time", cell: (entry) => timeText(entry.time) },
  { title: "Person", cell: (entry) => entry.person },
  { title: "Event", cell: (entry) => EVENTS[entry.event]?.name ?? entry.event },
  { title: "Subject", cell: subjectOf },
  {
    title: "Details",
    kind: "details",
    cell: (entry) => EVENTS[entry.event]?.words?.(entry.details),
  },
];

export async function recordView({ query: { event, person, about, since, until } }) {
  const search = { event, person, about, since, until };
  const query = { ...search, newest_first: true };
  const [list, day] = await Promise.all([
    pagedTable({
      place: "record",
      query,
      name: "entries",
      columns: COLUMNS,
      empty: "No entry matches. A name must be typed whole, as it is written.",
    }),
    dayPanel(),
  ]);
  const exporter = button("Export as CSV", () =>
    task.run(async () => saveFile(await getFile("record.csv", search), "record.csv")),
  );
  const task = new Task(exporter);
  const entries = el(
    "div.panel.list.entries-of-record",
    searchForm(search, exporter),
    task.problem,
    list,
  );
  return el(
    "div.view",
    el("div.head", el("h1", "Record")),
    el("div.overview", day, ratesPanel()),
    entries,
  );
}

function searchForm(search, exporter) {
  const input = (name, type = "text") =>
    el("input", { name, type, value: search[name], autocomplete: "off", "data-key": name });
  const events = [["", "Any"], ...Object.entries(EVENTS).map(([code, { name }]) => [code, name])];
  const made = form(
    "form.filters",
    () => (location.hash = withQuery("#/record", Object.fromEntries(new FormData(made)))),
    field("Case, writer or account", input("about")),
    field("Person", input("person")),
    field("Event", choice(events, search.event ?? "", { name: "event" })),
    field("From, in UTC", input("since", "date")),
    field("To", input("until", "date")),
    el("button.primary", { "data-key": "search" }, "Search"),
    el("span.apart", exporter),
  );
  return made;
}

async function dayPanel() {
  const numbers = el("div");
  const day = el("input", { type: "date", "aria-label": "The day, in UTC" });
  const count = onlyLatest(
    () => get("counts", { day: day.value }),
    ({ kept, open, day: shown }) => {
      const sum = (test) => kept.filter(test).reduce((total, each) => total + each.cases, 0);
      day.value ||= shown;
      const pairs = [
        ["Received", sum(() => true)],
        ["Accepted at once", sum((each) => each.decision === "accept")],
        [
          "Accepted by people",
          sum((each) => each.decision !== "accept" && each.outcome === "accept"),
        ],
        ["Rejected by people", sum((each) => each.outcome === "reject")],
        ["Still open", sum((each) => !each.outcome)],
        ["Open, of all days", open],
      ];
      fill(numbers, figures(pairs));
    },
  );
  await count();
  day.addEventListener("change", () => day.value && count());
  return el("section.panel.stack", el("div.head", el("h2", "The day's cases"), day), numbers);
}

function ratesPanel() {
  const result = el(
    "div.stack",
    el(
      "p.muted",
      "How many of this desk's genuine signatures each limit on forgeries would hold back.",
    ),
  );
  const measure = button("Measure", () =>
    task.run(async () => fill(result, ratesOf(await get("rates")))),
  );
  const task = new Task(measure);
  return el(
    "section.panel.stack",
    el("div.head", el("h2", "The desk's own rates"), measure),
    task.problem,
    result,
  );
}

function ratesOf({ sources, note }) {
  const percent = (value) => `${value.toFixed(1)}%`;
  const columns = [
    {
      title: "Limit on forgeries",
      cell: (row) => (row.far === null ? "The default" : `${row.far}%`),
    },
    { title: "Genuine held back", kind: "number", cell: (row) => percent(row.held_back) },
    {
      title: "95% interval",
      kind: "number",
      cell: (row) => row.interval.map(percent).join(" to "),
    },
  ];
  const part = ([name, { signatures, writers, rates }]) => [
    el("h3", `${SOURCES[name]}: ${signatures}, of ${counted(writers, "writer")}`),
    table(columns, rates),
  ];
  return [Object.entries(sources).map(part), el("p.muted", note)];
}

function subjectOf({ event, subject }) {
  const view = EVENTS[event]?.view;
  return view ? el("a", { href: path`#/${view}/${subject}` }, subject) : subject;
}

function verdictWords(details) {
  const { decision, reasons } = details;
  return [
    el(`span.state.${decision}`, reasonsText(reasons) || decisionText(decision)),
    ` ${documentText(details)}`,
  ];
}

function decisionWords({ decision, note, settles }) {
  return [
    el(`span.state.${decision}`, decisionText(decision)),
    !settles && ", awaiting a second person",
    note && [" ", el("q", note)],
  ];
}

function enrolmentWords(details) {
  return `${counted(Object.keys(details.references).length, "reference")}${details.new ? ", as a new writer" : " added"}`;
}

function mandateWords({ mandate }) {
  if (!mandate) return "Removed";
  const groups = Object.entries(mandate.groups).map(
    ([group, names]) => `${group}: ${names.join(", ")}`,
  );
  return `${groups.join("; ")}. Needs ${mandate.rules.map(ruleText).join(", or ")}`;
}
