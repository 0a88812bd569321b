// Tables, and lists that the service gives a page at a time.

import { get } from "../api.js";
import { button, el } from "../dom.js";
import { Task } from "./notices.js";

/**
 * Each of the `columns` has a `title`, a `cell(entry)`, and perhaps a `kind` for the style sheet.
 */
export function table(columns, entries) {
  const heads = columns.map(({ title, kind }) => el("th", { scope: "col", class: kind }, title));
  return el("table", el("thead", el("tr", heads)), el("tbody", rowsOf(columns, entries)));
}

/** The list `name` of the route `place`, with a button for more, or else the text `empty`. */
export async function pagedTable({ place, query, name, columns, empty }) {
  let page = await get(place, query);
  if (!page[name].length) return el("p.empty", empty);
  const shown = table(columns, page[name]);
  const more = button("Show more", () => task.run(addPage), { hidden: page.next === null });
  const task = new Task(more);
  async function addPage() {
    page = await get(place, { ...query, after: page.next });
    shown.tBodies[0].append(...rowsOf(columns, page[name]));
    more.hidden = page.next === null;
  }
  return el("div", shown, el("div.more", more, task.problem));
}

/** Labelled numbers, from pairs of a label and a number. */
export function figures(pairs) {
  return el(
    "dl.figures",
    pairs.map(([label, count]) => el("div", el("dt", label), el("dd", count.toLocaleString()))),
  );
}

function rowsOf(columns, entries) {
  return entries.map((entry) =>
    el(
      "tr",
      columns.map(({ cell, kind }) => el("td", { class: kind }, cell(entry))),
    ),
  );
}
