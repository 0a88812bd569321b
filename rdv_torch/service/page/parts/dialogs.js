// Questions that must be answered before anything else is done.

import { button, el } from "../dom.js";

/**
 * Show a dialog until it is answered. `content(answer)` gives its children, which call `answer`
 * with the result. The result is undefined if the dialog is cancelled, or the address changes.
 */
export function ask(title, content) {
  return new Promise((resolve) => {
    const dialog = el("dialog", { "aria-label": title, onclose: () => answer(undefined) });
    const cancel = () => answer(undefined);
    function answer(result) {
      resolve(result);
      removeEventListener("hashchange", cancel);
      removeEventListener("unauthorized", cancel);
      dialog.close();
      dialog.remove();
    }
    addEventListener("hashchange", cancel);
    addEventListener("unauthorized", cancel);
    dialog.append(el("h2", title), ...content(answer));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A dialog's last row: Cancel, and then the other buttons. */
export function answers(answer, ...buttons) {
  return el(
    "div.actions",
    button("Cancel", () => answer(undefined)),
    buttons,
  );
}

/** Whether the person wants what cannot be undone. The focus starts on Cancel. */
export function confirmed(title, action, ...content) {
  return ask(title, (answer) => [
    ...content,
    answers(
      answer,
      button(action, () => answer(true), { class: "danger" }),
    ),
  ]);
}
