// Verifying documents that a person brings. They stay while other views are visited.

import { button, el, field, fill, form } from "../dom.js";
import { Task } from "../parts/notices.js";
import { dropZone } from "../parts/uploads.js";
import { decisionText } from "../words.js";
import { Question } from "./verify/question.js";
import { reportView } from "./verify/report.js";
import { signersField } from "./verify/signers-field.js";
import { Stage } from "./verify/stage.js";

let workplace;

export function verifyView({ id }) {
  workplace ??= newWorkplace();
  const question = workplace.chosen();
  if (id === "report" && question?.isJudged) return reportView(question);
  history.replaceState(null, "", "#/verify");
  return workplace.element;
}

function newWorkplace() {
  const questions = [];
  const list = el("ul.documents", { "aria-label": "Documents" });
  const signers = signersField(() => {
    questions.forEach((each) => each.forget());
    drawList();
  });
  const submit = el("button.primary", "Verify");
  const task = new Task(submit);
  const stage = new Stage((question) => hasSigners() && question.judge(signers.fields()));
  let chosen = null;

  function hasSigners() {
    task.problem.textContent = "";
    if (signers.fields()) return true;
    task.refuse("First name the writer or the account.");
    signers.focus();
    return false;
  }

  async function verifyAll() {
    if (!hasSigners()) return;
    if (!questions.length) return task.refuse("First choose a document, or sign on the screen.");
    const pending = questions.filter((each) => !each.isJudged);
    // One at a time, so that a pile of documents never fills the service's queue.
    for (const question of pending.length ? pending : [...questions]) {
      if (questions.includes(question) && signers.fields()) await question.judge(signers.fields());
    }
  }

  function add(uploads) {
    const added = uploads.map((each) => new Question(each, changed));
    questions.push(...added);
    choose(added[0] ?? chosen);
  }

  function remove(question) {
    question.forget();
    questions.splice(questions.indexOf(question), 1);
    choose(question === chosen ? (questions[0] ?? null) : chosen);
    submit.focus();
  }

  function choose(question) {
    chosen = question;
    drawList();
    stage.show(question);
  }

  function changed(question) {
    rows.get(question)?.update();
    if (question === chosen) stage.show(question);
  }

  // A row is made once, so that a verdict that arrives does not disturb the typing of an amount.
  const rows = new WeakMap();
  function drawList() {
    for (const each of questions) {
      if (!rows.has(each)) rows.set(each, documentRow(each, choose, remove));
      rows.get(each).update(each === chosen);
    }
    list.classList.toggle("with-amounts", signers.isAccount());
    fill(
      list,
      questions.map((each) => rows.get(each).element),
    );
  }

  const asking = form(
    "form.panel.stack.asking",
    () => task.run(verifyAll),
    el("h1", "Verify"),
    signers.element,
  );
  asking.append(dropZone("Choose documents", add), list, task.problem, submit);
  stage.show(null);
  return {
    chosen: () => chosen,
    element: el("div.view.verify", asking, stage.page, stage.verdict),
  };
}

function documentRow(question, choose, remove) {
  const { name } = question.upload;
  const state = el("span");
  const opener = button([el("span.name", name), " ", state], () => choose(question), {
    class: "open",
    "data-key": question.key,
  });
  const amount = el("input", {
    inputmode: "decimal",
    autocomplete: "off",
    oninput: () => question.change({ amount: amount.value }),
  });
  const remover = button("×", () => remove(question), { "aria-label": `Remove ${name}` });
  function update(isChosen = opener.ariaPressed === "true") {
    const { verdict, isWaiting } = question;
    opener.ariaPressed = String(isChosen);
    state.className = verdict ? `state ${verdict.decision}` : "muted";
    state.textContent = isWaiting ? "Comparing…" : verdict ? decisionText(verdict.decision) : "";
  }
  return { update, element: el("li", opener, remover, field("Amount", amount)) };
}
