// Telling what came of an action, within sight and beside its cause.

import { ServiceError } from "../api.js";
import { button, el } from "../dom.js";

const SUCCESS_MILLISECONDS = 5000;

/**
 * A notice at the top of the window, whichever view is shown. A `success` fades or gives way to the
 * next. A `warning` or a `failure` stays until it is dismissed.
 */
export function notify(kind, headline, ...details) {
  const tray = document.getElementById("notices");
  const text = el(
    "div",
    el("strong", headline),
    details.map((line) => el("p", line)),
  );
  const notice = el(`div.notice.${kind}`, { role: kind !== "success" && "alert" }, text);
  if (kind === "success") setTimeout(() => notice.remove(), SUCCESS_MILLISECONDS);
  else notice.append(button("Dismiss", () => notice.remove()));
  for (const earlier of [...tray.children]) {
    if (earlier.matches(".success") || earlier.textContent === notice.textContent) earlier.remove();
  }
  tray.prepend(notice);
  return notice;
}

/**
 * Work that some buttons start. It never runs twice at once, and its `problem` says why it failed.
 */
export class Task {
  problem = el("p.problem", { role: "alert" });
  #buttons;
  #isRunning = false;

  constructor(...buttons) {
    this.#buttons = buttons;
  }

  async run(work) {
    if (this.#isRunning) return;
    this.#setRunning(true);
    this.problem.textContent = "";
    try {
      await work();
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      this.refuse(error.message);
    } finally {
      this.#setRunning(false);
    }
  }

  /** If the person has gone to another view meanwhile, a notice tells them. */
  refuse(message) {
    if (!this.problem.isConnected) notify("failure", "Your last action failed.", message);
    this.problem.textContent = message;
    this.problem.scrollIntoView({ block: "nearest" });
  }

  // A button that was truly disabled would lose the keyboard's focus.
  #setRunning(isRunning) {
    this.#isRunning = isRunning;
    for (const each of this.#buttons) each.ariaDisabled = String(isRunning);
  }
}

/** A function that shows what `ask` answers, unless it has been called again in the meantime. */
export function onlyLatest(ask, show) {
  let latest;
  return async (...question) => {
    const own = (latest = ask(...question));
    const answer = await own;
    if (own === latest) show(answer);
  };
}
