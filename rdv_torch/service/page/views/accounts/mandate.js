// Editing a mandate: its groups, and its rules. The service checks that the rules can be met.

import { path, send } from "../../api.js";
import { button, el, field, fill, form } from "../../dom.js";
import { confirmed } from "../../parts/dialogs.js";
import { Task, notify } from "../../parts/notices.js";
import { writersPicker } from "../../parts/picker.js";

const FIRST_MANDATE = { groups: { A: [] }, rules: [{ needs: { A: 1 } }] };

/** The editor for an account with its mandate, or for a new one if none is given. */
export function mandateEditor({ account, mandate, version } = { mandate: FIRST_MANDATE }) {
  const name = el("input", { required: true, autocomplete: "off", autofocus: true });
  const secondPerson = el("input", { type: "checkbox", checked: mandate.second_person });
  const groupList = el("ul.rows");
  const ruleList = el("ul.rows");
  const submit = el("button.primary", "Save the mandate");
  const task = new Task(submit);
  // The service refuses a change if a colleague has made one since this editor was opened.
  const unchanged = account ? { "If-Match": `"${version}"` } : { "If-None-Match": "*" };
  const groups = new Set(
    Object.entries(mandate.groups).map(([label, writers]) => groupRow(label, writers, drawNeeds)),
  );
  const rules = new Set(mandate.rules.map((rule) => ruleRow(rule, groups)));
  const addGroup = button("Add a group", () =>
    add(groups, groupRow(freeLetter(groups), [], drawNeeds)),
  );
  const addRule = button("Add a rule", () => add(rules, ruleRow({ needs: {} }, groups)));

  function add(rows, row) {
    rows.add(row);
    draw();
    row.element.querySelector("input").focus();
  }

  function draw() {
    drawRows(groupList, groups, "group", removeGroup);
    drawRows(ruleList, rules, "rule", (rule) => removeRow(rules, rule, addRule));
    drawNeeds();
  }

  /** A rule that lost one of its groups would be met by fewer signatures than before. */
  function removeGroup(group) {
    const place = [...rules].findIndex((rule) => rule.countOf(group));
    if (place < 0) return removeRow(groups, group, addGroup);
    task.refuse(`Rule ${place + 1} needs people of ${group.name()}. Change that rule first.`);
  }

  function removeRow(rows, row, adder) {
    rows.delete(row);
    task.problem.textContent = "";
    draw();
    adder.focus();
  }

  function drawNeeds() {
    rules.forEach((rule) => rule.drawNeeds());
  }

  async function save() {
    const id = account ?? name.value.trim();
    const named = Object.fromEntries([...groups].map((group) => [group.name(), group.writers()]));
    const written = [...rules].map((rule) => rule.json());
    const fault = faultOf(named, groups.size, written);
    if (fault) return task.refuse(fault);
    const edited = { groups: named, rules: written, second_person: secondPerson.checked };
    await send("PUT", path`accounts/${id}`, edited, unchanged);
    notify("success", `The mandate of account ${id} is saved.`);
    if (submit.isConnected) location.replace(path`#/accounts/${id}`);
  }

  draw();
  const cancel = el(
    "a.button",
    { href: account ? path`#/accounts/${account}` : "#/accounts" },
    "Cancel",
  );
  return form(
    "form.panel.stack.detail.editor",
    () => task.run(save),
    el(
      "h2",
      { tabindex: -1, autofocus: Boolean(account) },
      account ? `Account ${account}` : "New account",
    ),
    !account && field("Account", name),
    el("h3", "Groups of signatories"),
    groupList,
    addGroup,
    el("h3", "Rules"),
    el(
      "p.muted",
      "Any one rule that covers the amount is enough. A person counts once, even in two groups.",
    ),
    ruleList,
    addRule,
    el("label.check", secondPerson, "Two people must agree to accept an open case"),
    task.problem,
    el(
      "div.actions",
      submit,
      cancel,
      account &&
        button("Remove the mandate", () => remove(account, unchanged), { class: "danger apart" }),
    ),
  );
}

function drawRows(list, rows, noun, onRemove) {
  const items = [...rows].map((row, place) => {
    const label = `${noun} ${place + 1}`;
    row.element.ariaLabel = label;
    const remover = button("×", () => onRemove(row), { "aria-label": `Remove ${label}` });
    return el("li", row.element, rows.size > 1 && remover);
  });
  fill(list, items);
}

function groupRow(label, members, onRename) {
  const name = el("input", {
    value: label,
    required: true,
    autocomplete: "off",
    oninput: onRename,
  });
  const writers = writersPicker("Signatories", members);
  const element = el("div.row.of-group", { role: "group" }, field("Group", name), writers.element);
  return { element, name: () => name.value.trim(), writers: writers.names };
}

/** A rule's counts belong to the groups' rows, so that they follow a group that is renamed. */
function ruleRow({ up_to: limit, needs, far }, groups) {
  const upTo = el("input", {
    value: limit,
    inputmode: "decimal",
    placeholder: "Any amount",
    autocomplete: "off",
  });
  const strictness = el("input", {
    value: far,
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    placeholder: "The desk's limit",
  });
  const counter = (value) => el("input", { value, type: "number", min: 0 });
  const given = new Map(Object.entries(needs));
  const counts = new Map(
    [...groups].map((group) => [group, counter(given.get(group.name()) ?? 0)]),
  );
  const countOf = (group) => counts.get(group).valueAsNumber;
  const fields = el("div.needs");

  function drawNeeds() {
    for (const group of groups) if (!counts.has(group)) counts.set(group, counter(0));
    fill(
      fields,
      [...groups].map((group) => field(`People of ${group.name()}`, counts.get(group))),
    );
  }

  function json() {
    const needed = [...groups]
      .map((group) => [group.name(), countOf(group)])
      .filter(([, count]) => count);
    return {
      up_to: upTo.value.trim() || undefined,
      needs: Object.fromEntries(needed),
      far: strictness.value ? strictness.valueAsNumber : undefined,
    };
  }

  const element = el(
    "div.row",
    { role: "group" },
    field("Up to the amount", upTo),
    fields,
    field("Most forgeries to pass, in %", strictness),
  );
  return { element, drawNeeds, countOf, json };
}

/** The slips that the service could not see, or would explain in the terms of JSON. */
function faultOf(groups, count, rules) {
  if (Object.keys(groups).length < count) return "Two groups have the same name.";
  const empty = Object.keys(groups).find((name) => !groups[name].length);
  if (empty !== undefined) return `Group ${empty} has no signatories.`;
  for (const [place, { needs }] of rules.entries()) {
    if (!Object.keys(needs).length) return `Rule ${place + 1} needs nobody to sign.`;
    const short = Object.keys(needs).find((name) => needs[name] > groups[name].length);
    if (short !== undefined) {
      return `Rule ${place + 1} needs ${needs[short]} people of ${short}, which has only ${groups[short].length}.`;
    }
  }
  return null;
}

function freeLetter(groups) {
  const taken = [...groups].map((group) => group.name());
  return [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"].find((letter) => !taken.includes(letter)) ?? "";
}

async function remove(account, unchanged) {
  const effect = el("p", "No further document of this account can be judged. Its cases stay.");
  if (!(await confirmed(`Remove the mandate of account ${account}?`, "Remove it", effect))) return;
  await send("DELETE", path`accounts/${account}`, undefined, unchanged);
  notify("success", `The mandate of account ${account} was removed.`);
  location.replace("#/accounts");
}
