// The tokens of those who may use the service.

import { get, path, send } from "../api.js";
import { button, choice, el, field, form, refresh } from "../dom.js";
import { ask, confirmed } from "../parts/dialogs.js";
import { Task, notify } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { timeText } from "../words.js";

const ROLES = [
  ["clerk", "Clerk: settles cases"],
  ["supervisor", "Supervisor: also enrols, and sets mandates"],
  ["auditor", "Auditor: reads everything"],
  ["app", "App: sends documents"],
  ["admin", "Administrator: may do everything"],
];

const COLUMNS = [
  { title: "Name", cell: (token) => token.name },
  { title: "Role", cell: (token) => token.role },
  { title: "Since", kind: "minor time", cell: (token) => timeText(token.time) },
  {
    title: "Access",
    cell: ({ name }) =>
      button("Revoke", () => revoke(name), {
        class: "link",
        "aria-label": `Revoke the token of ${name}`,
      }),
  },
];

export async function peopleView() {
  const tokens = await get("tokens");
  const name = el("input", { required: true, autocomplete: "off" });
  const role = choice(ROLES, "clerk");
  const submit = el("button.primary", "Make a token");
  const task = new Task(submit);
  const adding = form(
    "form.filters",
    () => task.run(() => add(name.value, role.value)),
    field("Name", name),
    field("Role", role),
    submit,
  );
  const list = tokens.length
    ? table(COLUMNS, tokens)
    : el("p.empty", "Nobody has a token yet. Give each person their own.");
  return el(
    "div.view",
    el("div.head", el("h1", "People")),
    el("div.panel.list", adding, task.problem, list),
  );
}

async function add(name, role) {
  const { token } = await send("POST", "tokens", { name, role });
  const shown = el("input", { value: token, readonly: true, onfocus: () => shown.select() });
  await ask(`The token of ${name}`, (answer) => [
    field("Copy it now. It is never shown again.", shown),
    el("div.actions", button("Done", answer, { class: "primary" })),
  ]);
  refresh();
}

async function revoke(name) {
  if (
    !(await confirmed(
      `Revoke the token of ${name}?`,
      "Revoke it",
      el("p", "It stops working at once."),
    ))
  ) {
    return;
  }
  await send("DELETE", path`tokens/${name}`);
  notify("success", `The token of ${name} was revoked.`);
  refresh();
}
