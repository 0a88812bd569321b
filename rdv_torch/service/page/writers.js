// Choosing and enrolling a writer, and seeing and removing references.

import { byId, call, element, formOf, needsPassword, onSubmit, questionChanged, statusLine } from "./api.js";

const status = statusLine("writer-status");
const pathOf = (writer) => `writers/${encodeURIComponent(writer)}`;
const counted = (count) => `${count} reference${count === 1 ? "" : "s"}`;

export const chosenWriter = () => byId("writer").value;

export async function loadWriters(chosen = chosenWriter()) {
  const names = (await call("GET", "writers")).map((each) => each.writer);
  byId("writer").replaceChildren(new Option(names.length ? "Choose a writer" : "Nobody is enrolled", ""));
  for (const name of names) byId("writer").add(new Option(name, name, false, name === chosen));
  byId("enrolling").open ||= !names.length;
  await showReferences();
}

async function showReferences() {
  const writer = chosenWriter();
  questionChanged();
  byId("references").replaceChildren();
  byId("remove-writer").hidden = !writer;
  if (!writer) return;
  const references = await call("GET", `${pathOf(writer)}/references`);
  const items = await Promise.all(references.map((each, place) => itemOf(writer, each, place + 1)));
  if (writer === chosenWriter()) byId("references").replaceChildren(...items);
}

async function itemOf(writer, reference, number) {
  const path = `${pathOf(writer)}/references/${reference.id}`;
  const src = URL.createObjectURL(await call("GET", `${path}/image`));
  const onload = () => URL.revokeObjectURL(src);
  const onclick = () => remove(path, `reference ${number} of ${writer}`);
  return element(
    "li",
    {},
    element("img", { src, onload, alt: `Reference ${number}` }),
    element("span", {}, reference.file),
    element("button", { type: "button", onclick, ariaLabel: `Remove reference ${number}` }, "Remove"),
  );
}

function remove(path, what) {
  if (!confirm(`Erase ${what}? This cannot be undone.`)) return;
  status.run("Erasing…", async () => {
    const { writer, references } = await call("DELETE", path);
    byId("writer").focus();
    await loadWriters();
    return references ? `${writer} now has ${counted(references)}.` : `${writer} was erased.`;
  });
}

function askForPassword() {
  byId("cards-locked").hidden = false;
  byId("cards-password").select();
  byId("cards-password").focus();
}

function enrol() {
  const [files, password] = [[...byId("cards").files], byId("cards-password").value];
  const form = formOf({ files, password, two_forms: byId("two-forms").checked });
  status.run("Enrolling…", async () => {
    const answer = await call("POST", `${pathOf(byId("name").value)}/references`, form).catch((error) => {
      if (needsPassword(error.answer)) askForPassword();
      throw error;
    });
    // The same cards can be sent again with their password, because repeats are never stored.
    if (answer.errors.some(needsPassword)) askForPassword();
    else byId("enrol").reset();
    await loadWriters(answer.writer);
    const errors = answer.errors.map((each) => `Not used: ${each.error}.`);
    return [`${answer.writer} now has ${counted(answer.references)}.`, ...answer.warnings, ...errors].join("\n");
  });
}

onSubmit("enrol", enrol);
byId("enrol").addEventListener("reset", () => (byId("cards-locked").hidden = true));
byId("writer").addEventListener("change", () => status.run("", showReferences));
byId("remove-writer").addEventListener("click", () => {
  remove(pathOf(chosenWriter()), `${chosenWriter()} and all references`);
});
