// The foot of a case: accepting, rejecting or skipping it, or what was decided.

import { isRefusal, may, path, send, session } from "../../api.js";
import { button, el, fill, form, keyCap } from "../../dom.js";
import { confirmed } from "../../parts/dialogs.js";
import { Task, notify } from "../../parts/notices.js";
import { counted, decisionText, timeText } from "../../words.js";
import { nextAddress } from "./queue.js";

/**
 * A new case cannot be decided or skipped for this long, so a doubled key cannot pass it unseen.
 */
const LEAST_LOOK_MILLISECONDS = 400;

const keyed = (label, key, onclick, kind) =>
  button([label, keyCap(key)], onclick, { class: kind, "aria-keyshortcuts": key });

/**
 * Its `element`, what its `keys` do, and `suggest(text)` for a note that the person has not
 * written.
 */
export function decisionBar(verdict, query, signal) {
  const note = el("input", {
    "aria-label": "Note",
    placeholder: "Note for the record",
    "aria-keyshortcuts": "N",
    maxlength: 4000,
    autocomplete: "off",
  });
  const accept = keyed("Accept", "A", () => decide("accept"), "accept solid");
  const reject = keyed("Reject", "R", () => decide("reject"), "reject solid");
  const canDecide = verdict.state === "open" && may("settle");
  const skip = keyed(canDecide ? "Skip" : "Next", "S", () => task.run(goOn));
  const task = new Task(accept, reject, skip);
  const isOwn = verdict.decisions.some((each) => each.person === session.me.name);
  let awaitingNote = null;
  let suggested = "";

  async function goOn() {
    const address = await nextAddress(verdict, query);
    if (!signal.aborted) location.hash = address;
  }

  function decide(decision) {
    task.run(async () => {
      awaitingNote = null;
      try {
        const decided = await send("POST", path`cases/${verdict.id}/decision`, {
          decision,
          note: note.value,
        });
        const waits = decided.state === "open" ? ", and awaits a second person" : "";
        notify("success", `Case ${verdict.id} is ${decision}ed${waits}.`);
      } catch (error) {
        const canTryAgain = !signal.aborted && !isRefusal(error, "settled");
        if (canTryAgain) return showRefusal(decision, error);
        notify("warning", `Your decision on case ${verdict.id} was not recorded.`, error.message);
      }
      await goOn();
    });
  }

  function showRefusal(decision, error) {
    if (!isRefusal(error, "needs_note")) throw error;
    awaitingNote = decision;
    task.refuse(`${error.message} Then press Enter.`);
    note.focus();
  }

  /** Hand the keys back to the case, and send the `decision` that was waiting for the note. */
  function leaveNote(decision) {
    awaitingNote = null;
    task.problem.textContent = "";
    element.focus({ preventScroll: true });
    if (decision) decide(decision);
  }

  function suggest(text) {
    if (note.value === suggested) note.value = suggested = text;
  }

  note.addEventListener("keydown", (event) => event.key === "Escape" && leaveNote(null));
  task.run(() => new Promise((resolve) => setTimeout(resolve, LEAST_LOOK_MILLISECONDS)));
  const controls = canDecide
    ? [
        form("form.note", () => leaveNote(awaitingNote), note, keyCap("N")),
        skip,
        reject,
        !isOwn && accept,
      ]
    : [learning(verdict), skip];
  const element = el(
    "div.decision",
    { tabindex: -1 },
    task.problem,
    earlierDecisions(verdict),
    el("div.actions", controls),
  );
  signal.addEventListener("abort", () => (element.inert = true));
  const keys = { s: () => task.run(goOn) };
  if (canDecide) Object.assign(keys, { r: () => decide("reject"), n: () => note.focus() });
  if (canDecide && !isOwn) keys.a = () => decide("accept");
  return { element, keys, suggest };
}

function earlierDecisions({ decisions, state, people_needed: needed }) {
  const lines = decisions.map(({ person, time, decision, note }) =>
    el(
      "p",
      el(`span.state.${decision}`, decisionText(decision)),
      ` by ${person}, ${timeText(time)}`,
      note && [": ", el("q", note)],
    ),
  );
  if (state === "settled" && !lines.length) {
    lines.push(el("p", el("span.state.accept", "Accepted"), " by the verifier"));
  }
  if (state === "open" && needed > 1) {
    lines.push(
      el(
        "p.muted",
        lines.length ? "A second person must agree." : "Two people must agree to accept it.",
      ),
    );
  }
  return el("div.history", lines);
}

/**
 * For a supervisor, a button for each signature of an accepted case that could become a reference.
 */
function learning(verdict) {
  if (verdict.outcome !== "accept" || !may("supervise")) return null;
  const signatures = verdict.pictures.filter((each) => each.kind === "signature");
  return signatures.map(({ writer, number }, place) => {
    const which = signatures.length > 1 ? `signature ${place + 1}` : "it";
    const offer = el("span", button(`Add ${which} to the references of ${writer}`, learn));
    async function learn() {
      const effect = el(
        "p",
        "Later documents will be compared with it. If the writer has ten references, the oldest gives way.",
      );
      if (!(await confirmed(`Make it a reference of ${writer}?`, "Add the reference", effect))) {
        return;
      }
      const { references } = await send("POST", path`cases/${verdict.id}/references`, {
        writer,
        picture: number,
      });
      notify("success", `${writer} now has ${counted(references, "reference")}.`);
      fill(offer);
    }
    return writer && offer;
  });
}
