// Searching the writers, and one writer's references.

import { get, may, path, send, withQuery } from "../api.js";
import { button, el, refresh } from "../dom.js";
import { confirmed } from "../parts/dialogs.js";
import { LISTED, searchPanel } from "../parts/search-panel.js";
import { Task, notify } from "../parts/notices.js";
import { referenceImage } from "../parts/references.js";
import { counted } from "../words.js";
import { enrolView } from "./writers/enrol.js";

export async function writersView({ id, query }) {
  if (query.enrol && may("supervise")) return enrolView(id);
  const action =
    may("supervise") && el("a.button.primary", { href: "#/writers?enrol=1" }, "Enrol a writer");
  const searchLabel = "Search by any part of a name";
  const [index, writer] = await Promise.all([
    searchPanel({
      view: "writers",
      title: "Writers",
      searchLabel,
      find,
      chosen: id,
      query,
      action,
    }),
    id && get(path`writers/${id}`),
  ]);
  return el(
    "div.view.split",
    index,
    writer ? writerPanel(writer) : el("p.panel.empty", "Choose a writer to see their references."),
  );
}

async function find(search) {
  // An empty search would be left out, and the service would then list every writer.
  const found = await get("writers", { search: search || " ", limit: LISTED });
  return found.map(({ writer, references }) => ({
    name: writer,
    detail: counted(references, "reference"),
  }));
}

function writerPanel(person) {
  const { writer, references, accounts } = person;
  const links = accounts.map((account, place) => [
    place > 0 && ", ",
    el("a", { href: path`#/accounts/${account}` }, account),
  ]);
  const actions = el(
    "div.actions",
    el("a.button", { href: withQuery("#/cases", { writer }) }, "Open cases"),
    may("supervise") &&
      el("a.button", { href: path`#/writers/${writer}?enrol=1` }, "Add references"),
    may("administer") && button("Erase this writer", () => erase(person), { class: "danger" }),
  );
  const oneForm =
    may("supervise") &&
    button(
      "Allow only one",
      () => send("DELETE", path`writers/${writer}/two_forms`).then(refresh),
      { class: "link" },
    );
  return el(
    "section.panel.stack.detail",
    el("div.head", el("h2", { tabindex: -1, autofocus: true }, writer), actions),
    el(
      "p.muted",
      accounts.length ? ["Signs for ", links, "."] : "Signs for no account.",
      person.two_forms && [" May sign in two ways. ", oneForm],
    ),
    el(
      "div.gallery",
      references.map((reference, place) => referenceFigure(person, reference, place + 1)),
    ),
  );
}

function referenceFigure(person, reference, number) {
  const image = referenceImage(person.writer, reference, number);
  const isLast = person.references.length === 1;
  const removing = () => task.run(() => remove(person, reference, number, image));
  const remover = button("Remove", removing, {
    class: "link",
    "aria-label": `Remove reference ${number}`,
  });
  const task = new Task(remover);
  const caption = el(
    "figcaption",
    el("strong", `Reference ${number}`),
    el("span.muted.name", reference.file),
  );
  if (may(isLast ? "administer" : "supervise")) caption.append(remover);
  const isKept = isLast && may("supervise") && !may("administer");
  const why =
    isKept &&
    el(
      "p.muted",
      "Removing the last reference erases the person, which only an administrator may do.",
    );
  return el("figure.specimen", caption, image, why, task.problem);
}

async function remove(person, reference, number, image) {
  const { writer, references } = person;
  // What the question says depends on how many are left, which a colleague may have changed.
  if ((await get(path`writers/${writer}/references`)).length !== references.length) {
    notify("warning", `The references of ${writer} have changed meanwhile. Nothing was removed.`);
    return refresh();
  }
  if (references.length === 1) return erase(person, true);
  const title = `Remove reference ${number} of ${writer}?`;
  const left = counted(references.length - 1, "reference");
  const effect = el("p", `It is erased for good, and ${writer} keeps ${left}.`);
  if (!(await confirmed(title, "Remove it", image.cloneNode(), effect))) return;
  await send("DELETE", path`writers/${writer}/references/${reference.id}`);
  notify("success", `A reference of ${writer} was removed.`);
  refresh();
}

async function erase({ writer, accounts }, isByLastReference = false) {
  const title = isByLastReference ? `Remove reference 1, and erase ${writer}?` : `Erase ${writer}?`;
  const effects = [
    isByLastReference && "This is the last reference, so removing it erases the person.",
    "Their references and their pictures in cases are erased for good. Their name stays in the record.",
    accounts.length > 0 && `They will no longer sign for ${counted(accounts.length, "account")}.`,
  ];
  if (
    !(await confirmed(
      title,
      "Erase the person",
      ...effects.filter(Boolean).map((text) => el("p", text)),
    ))
  ) {
    return;
  }
  await send("DELETE", path`writers/${writer}`);
  notify("success", `${writer} was erased.`);
  location.replace("#/writers");
}
