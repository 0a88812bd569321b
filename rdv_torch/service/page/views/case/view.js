// One case on one screen, worked by single keys.

import { path, withQuery } from "../../api.js";
import { el } from "../../dom.js";
import { ARROWS } from "../../parts/moving.js";
import { findings, stillToSign } from "../../parts/signers.js";
import { amountText, timeText } from "../../words.js";
import { Comparison } from "./comparison.js";
import { decisionBar } from "./decision.js";
import { loadAhead, openCase } from "./queue.js";

export async function caseView(id, query, signal) {
  const kept = await openCase(id);
  const { verdict } = kept;
  const comparison = new Comparison(kept, (sentence) => bar.suggest(sentence));
  await comparison.change();
  const bar = decisionBar(verdict, query, signal);
  const keys = { ...comparison.keys, ...bar.keys };

  function onKey(event) {
    const isTyping = event.target.matches("input") || document.querySelector("dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const isArrow = event.key in ARROWS && !event.target.matches("select");
    if (isArrow && comparison.pan(...ARROWS[event.key])) event.preventDefault();
    const action = keys[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) action();
  }

  addEventListener("keydown", onKey, { signal });
  loadAhead(verdict, query, signal);
  const why =
    verdict.reasons.length > 0 &&
    el(
      `div.findings.${verdict.decision}`,
      findings(verdict),
      stillToSign(verdict, verdict.writers),
    );
  return el(
    "div.view.case",
    head(verdict, query),
    why,
    el("div.controls", comparison.signatories, comparison.tools),
    comparison.element,
    bar.element,
  );
}

function head({ id, account, amount, file, time, sender }, query) {
  const fact = (label, value, kind = "") =>
    value && el("div", { class: kind }, el("dt", label), el("dd", value));
  return el(
    "div.head",
    el("a.back", { href: withQuery("#/cases", query) }, "All cases"),
    el("h1", `Case ${id}`),
    el(
      "dl.facts",
      fact("Account", account && el("a", { href: path`#/accounts/${account}` }, account)),
      fact("Amount", amountText(amount), "amount"),
      fact("File", file, "minor"),
      fact("Received", `${timeText(time)} from ${sender}`, "minor"),
    ),
  );
}
