// Who must have signed: named writers, or the signatories of an account.

import { el } from "../../dom.js";
import { findAccounts, picker, writersPicker } from "../../parts/picker.js";

/** Its `fields()` gives them as /v1/verify takes them, or null if none is named. */
export function signersField(onChange) {
  const writers = writersPicker("Writers", [], edited);
  const account = picker({ label: "Account", find: findAccounts, onPick: edited });
  const kind = (label, checked) => {
    const input = el("input", { type: "radio", name: "signers", checked, onchange: switched });
    return el("label", input, el("span", label));
  };
  const byName = kind("Named writers", true);
  const byAccount = kind("An account's mandate", false);
  const isAccount = () => byAccount.control.checked;

  function switched() {
    writers.element.hidden = isAccount();
    account.element.hidden = !isAccount();
    edited();
  }

  let named;
  function edited() {
    const now = JSON.stringify([isAccount(), fields()]);
    if (now !== named) onChange();
    named = now;
  }

  function fields() {
    if (isAccount()) return account.input.value.trim() ? { account: account.input.value } : null;
    return writers.names().length ? { writer: writers.names() } : null;
  }

  account.element.hidden = true;
  account.input.addEventListener("input", edited);
  const kinds = el(
    "fieldset",
    el("legend", "Who must have signed?"),
    el("div.segments", byName, byAccount),
  );
  const focus = () => (isAccount() ? account : writers).input.focus();
  return {
    fields,
    isAccount,
    focus,
    element: el("div.stack", kinds, writers.element, account.element),
  };
}
