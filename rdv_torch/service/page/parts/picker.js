// Fields that suggest writers or accounts while one types.

import { get, may } from "../api.js";
import { button, el, fill } from "../dom.js";
import { onlyLatest } from "./notices.js";

const SUGGESTIONS = 8;
let made = 0;

export async function findWriters(search) {
  if (!may("read")) return [];
  return (await get("writers", { search, limit: SUGGESTIONS })).map((each) => each.writer);
}

export async function findAccounts(prefix) {
  if (!may("read")) return [];
  return (await get("accounts", { prefix, limit: SUGGESTIONS })).accounts.map(
    (each) => each.account,
  );
}

/**
 * A combobox whose suggestions come from `find(text)`. Enter takes the marked one, or what was
 * typed if there is none, and then calls `onPick`.
 */
export function picker({ label, find, onPick, value = "", placeholder }) {
  const id = `picker-${++made}`;
  const list = el("ul", {
    id: `${id}-list`,
    role: "listbox",
    "aria-label": "Suggestions",
    hidden: true,
  });
  const input = el("input", { id, value, placeholder, autocomplete: "off", role: "combobox" });
  input.setAttribute("aria-controls", list.id);
  let names = [];
  let marked = 0;
  let searching = null;

  function offer(found, place = 0) {
    names = document.activeElement === input ? found : [];
    marked = place;
    const option = (name, k) =>
      el(
        "li",
        {
          id: `${id}-${k}`,
          role: "option",
          "aria-selected": String(k === marked),
          onclick: () => pick(name),
        },
        name,
      );
    fill(list, names.map(option));
    list.hidden = !names.length;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.hidden ? "" : `${id}-${marked}`);
  }

  const search = onlyLatest(async (text) => (text ? find(text) : []), offer);

  function pick(name) {
    input.value = name;
    search("");
    onPick(name);
  }

  async function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && names.length) {
      event.preventDefault();
      offer(names, (marked + step + names.length) % names.length);
    } else if (event.key === "Escape") {
      offer([]);
    } else if (event.key === "Enter") {
      event.preventDefault();
      await searching;
      pick(names[marked] ?? input.value.trim());
    }
  }

  input.addEventListener(
    "input",
    () => (searching = search(input.value.trim()).catch(() => offer([]))),
  );
  input.addEventListener("keydown", onKey);
  input.addEventListener("blur", () => offer([]));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // It would blur the field.
  offer([]);
  return { input, element: el("div.field.picker", el("label", { for: id }, label), input, list) };
}

/** A picker for several writers. `names()` also gives one that was typed and not yet entered. */
export function writersPicker(label, initial = [], onChange = () => {}) {
  const chosen = new Set(initial);
  const chips = el("ul.chips");
  const { input, element } = picker({
    label,
    find: findWriters,
    onPick: add,
    placeholder: "Add a name",
  });

  function add(name) {
    input.value = "";
    if (name) chosen.add(name);
    draw();
    onChange();
  }

  function remove(name) {
    chosen.delete(name);
    draw();
    input.focus();
    onChange();
  }

  function draw() {
    const chip = (name) =>
      el(
        "li",
        name,
        button("×", () => remove(name), { "aria-label": `Remove ${name}` }),
      );
    fill(chips, [...chosen].map(chip));
  }

  draw();
  input.addEventListener("input", onChange);
  const names = () => [...new Set([...chosen, input.value.trim()])].filter(Boolean);
  return { input, names, element: el("div", element, chips) };
}
