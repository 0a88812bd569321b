// Enrolling a writer from cards. The form stays as it is while other views are visited.

import { ServiceError, asSentence, get, path, upload } from "../../api.js";
import { button, el, field, fill, form } from "../../dom.js";
import { answers, ask } from "../../parts/dialogs.js";
import { Task, notify } from "../../parts/notices.js";
import { referenceStrip } from "../../parts/references.js";
import { dropZone } from "../../parts/uploads.js";
import { counted } from "../../words.js";
import { Card } from "./card.js";

/** The question about namesakes shows this many people, each with this many references. */
const [NAMESAKES, REFERENCES_SHOWN] = [4, 3];

/** There is a form for each enrolled writer who is being added to, and one for new writers. */
const forms = new Map();

export function enrolView(writer) {
  if (!forms.has(writer)) forms.set(writer, enrolForm(writer));
  return forms.get(writer);
}

function enrolForm(enrolled) {
  const name = el("input", {
    required: true,
    autocomplete: "off",
    autofocus: true,
    maxlength: 500,
  });
  const twoForms = el("input", { type: "checkbox" });
  const submit = el("button.primary", "Enrol");
  const tally = el("p.muted", { role: "status" });
  const shelf = el("div.cards");
  const task = new Task(submit);
  let cards = [];
  let searching = Promise.resolve();
  let failure = null;

  function add(uploads) {
    for (const each of uploads) {
      const card = new Card(each, count, () => remove([card]));
      cards.push(card);
      shelf.append(card.element);
      searching = searching.then(() => card.search()); // one at a time, to leave the queue room
    }
    count();
  }

  function remove(gone) {
    cards = cards.filter((card) => !gone.includes(card));
    gone.forEach((card) => card.element.remove());
    count();
  }

  function count() {
    const picked = cards.flatMap((card) => card.picks).length;
    fill(
      tally,
      `${counted(picked, "signature")} picked. Five or more are best. Nothing is stored until you press Enrol.`,
    );
  }

  async function enrol() {
    const typed = name.value;
    const shelved = [...cards];
    const sent = cards.filter((card) => card.picks.length);
    if (!enrolled && !typed.trim()) return task.refuse("First type the writer's name.");
    if (!cards.every((card) => card.isSearched)) {
      return task.refuse("Wait until every card has been searched.");
    }
    if (!sent.length) {
      return task.refuse("First choose a card, and pick at least one signature on it.");
    }
    const fields = { ...fieldsOf(sent), two_forms: twoForms.checked };
    const person = enrolled
      ? { writer: enrolled, expect: "existing" }
      : await whoIsMeant(typed.trim().normalize());
    if (!person) return;
    if (!person.writer) {
      name.focus();
      return task.refuse(
        "Two people cannot share a name. Add what tells them apart, such as a customer number.",
      );
    }
    const isStored = await store(person, fields);
    // The next person's name and cards may be here already, and must get nothing of this one's.
    const hasMovedOn = name.value !== typed;
    if (!isStored && !hasMovedOn) return;
    remove(shelved);
    if (fields.two_forms) twoForms.checked = false;
    if (!hasMovedOn) name.value = "";
  }

  /** Tell the person what came of it, and return whether anything was stored. */
  async function store({ writer, expect }, fields) {
    failure?.remove();
    try {
      const answer = await upload(path`writers/${writer}/references`, { ...fields, expect });
      tell(answer, fields.picks.length);
      return answer.added > 0;
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      failure = notify("failure", `Nothing was enrolled for ${writer}.`, error.message);
      return false;
    }
  }

  count();
  const asking = form(
    "form.panel.stack.asking",
    () => task.run(enrol),
    el(
      "a.back",
      { href: enrolled ? path`#/writers/${enrolled}` : "#/writers" },
      enrolled ?? "Writers",
    ),
    el("h1", enrolled ? `Add references to ${enrolled}` : "Enrol a writer"),
    !enrolled && field("Name", name),
    dropZone("Choose cards", add),
    el("label.check", twoForms, "This person signs in two ways"),
    tally,
    task.problem,
    submit,
  );
  return el("div.view.split.enrol", asking, shelf);
}

function fieldsOf(cards) {
  const picks = cards.flatMap((card, file) => card.picks.map((pick) => ({ file, ...pick })));
  const password = cards.map((card) => card.upload.password).find(Boolean);
  return {
    files: cards.map((card) => card.upload.file),
    picks: picks.map((pick) => JSON.stringify(pick)),
    password,
  };
}

/**
 * The `writer` to enrol, and whether to `expect` a new one. It has no writer if someone else is
 * meant and the very name is taken, and is undefined if the question is cancelled.
 */
async function whoIsMeant(name) {
  const similar = await get("writers", { like: name, limit: NAMESAKES });
  if (!similar.length) return { writer: name, expect: "new" };
  const people = await Promise.all(similar.map(({ writer }) => get(path`writers/${writer}`)));
  const isTaken = people.some(({ writer }) => writer === name);
  const title = isTaken ? `${name} is enrolled already` : `A name like ${name} is enrolled already`;
  return ask(title, (answer) => {
    const offer = ({ writer, references, accounts }) =>
      el(
        "li.stack",
        el(
          "div.head",
          el("strong.name", writer),
          button(`Add to ${writer}`, () => answer({ writer, expect: "existing" })),
        ),
        accounts.length > 0 && el("p.muted", `Signs for ${accounts.join(", ")}.`),
        referenceStrip(writer, references.slice(0, REFERENCES_SHOWN)),
      );
    const other = button("Enrol someone else", () =>
      answer({ writer: !isTaken && name, expect: "new" }),
    );
    // The focus starts on the question, so that a doubled Enter answers nothing.
    const question = el(
      "p",
      { tabindex: -1, autofocus: true },
      "Add these signatures to this person, or enrol someone else?",
    );
    return [question, el("ul.namesakes", people.map(offer)), answers(answer, other)];
  });
}

function tell({ writer, references, added, warnings, errors }, picked) {
  const link = el("a", { href: path`#/writers/${writer}` }, writer);
  const doubts = [...warnings, ...errors.map((each) => asSentence(each.error))];
  const total = [link, ` now has ${counted(references, "reference")}.`];
  if (!doubts.length) return notify("success", total);
  const stored = added
    ? `Only ${added} of ${picked} signatures were enrolled`
    : "Nothing was enrolled";
  notify(
    "warning",
    added < picked ? `${stored} for ${writer}.` : `Check the references of ${writer}.`,
    ...doubts,
    total,
  );
}
