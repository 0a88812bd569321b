// Reading a verdict: who signed where, what is wrong, and who must still sign.

import { el } from "../dom.js";
import { needsText, reason, reasonsText, ruleText } from "../words.js";

const STANDINGS = {
  accept: "signed",
  review: "doubtful",
  reject: "rejected",
  absent: "not signed",
};

/** Each writer's own verdict. A document that was not judged has none. */
export const partiesOf = (verdict) => verdict.parties ?? (verdict.signatures ? [verdict] : []);

export const partyOf = (verdict, writer) =>
  partiesOf(verdict).find((party) => party.writer === writer);

export const isSamePlace = (one, other) =>
  one.page === other.page && one.box.join() === other.box.join();

/** A party's decision, or `absent` if nothing on the document is in their name. */
export const standingOf = (party) =>
  !party || party.reasons.includes("other_hand") ? "absent" : party.decision;

/**
 * The document's signatures, each with its `page`, `box`, `name`, `label`, `tone` and `writer`.
 * A mark that the finder passed over is among them if a party's verdict points at it.
 */
export function signaturesOf(verdict) {
  const parties = partiesOf(verdict);
  const found = (parties[0]?.signatures ?? []).map(({ page, box }, place) => {
    const rulings = parties.map(({ writer, signatures }) => ({ writer, ...signatures[place] }));
    const claims = rulings.filter(
      (each) => each.attempt || (each.decisive && each.decision !== "reject"),
    );
    const [owner] = claims.sort((a, b) => b.attempt - a.attempt || b.score - a.score);
    const nobody = rulings.every((each) => each.decision === "reject") ? "someone else" : "unclear";
    const label = `${place + 1} · ${owner?.writer ?? nobody}`;
    return {
      page,
      box,
      label,
      name: `signature ${place + 1}`,
      tone: owner?.decision ?? "absent",
      writer: owner?.writer,
    };
  });
  for (const { page, box, writer } of parties) {
    if (found.some((each) => isSamePlace(each, { page, box }))) continue;
    found.push({ page, box, label: `Mark · ${writer}?`, name: "a mark", tone: "review", writer });
  }
  return found;
}

/** What is wrong, and what to do about it. A signatory's own reasons follow the document's. */
export function findings(verdict) {
  const lines = verdict.reasons
    .map(reason)
    .map(({ label, advice }) => el("p", el("strong", `${label}. `), advice));
  for (const party of partiesOf(verdict)) {
    const own = party.reasons.filter((code) => !verdict.reasons.includes(code));
    if (own.length && standingOf(party) !== "absent") {
      lines.push(el("p", el("strong", `${party.writer}: `), `${reasonsText(own)}.`));
    }
  }
  return lines;
}

/** A writer's name, with their groups in the mandate and where they stand. */
export function standingLabel(verdict, writer) {
  const standing = standingOf(partyOf(verdict, writer));
  const groups = Object.entries(verdict.mandate?.groups ?? {}).filter(([, names]) =>
    names.includes(writer),
  );
  return [
    el("span.name", writer),
    groups.map(([group]) => [" ", el("span.group", `group ${group}`)]),
    " ",
    el(`span.state.${standing}`, STANDINGS[standing]),
  ];
}

/** A line on who must still sign, or null if nobody must. */
export function stillToSign(verdict, writers) {
  const line = (opening, text) => el("p.missing", el("strong", `${opening}: `), text);
  const { mandate, missing, doubtful } = verdict;
  if (!mandate) {
    const absent = writers.filter((writer) => standingOf(partyOf(verdict, writer)) === "absent");
    return absent.length ? line("Still to sign", absent.join(", ")) : null;
  }
  if (!verdict.rule) {
    return line(
      missing ? "No rule covers this amount. The rules are" : "The mandate needs",
      mandate.rules.map(ruleText).join(", or "),
    );
  }
  if (!missing.length) return null;
  // A rejected document would fall short even if every doubtful signature were genuine.
  const proviso =
    verdict.decision === "review" ? "Unless the doubt is cleared" : "Not counting the doubtful";
  const opening = doubtful.length ? `${proviso}, still to sign` : "Still to sign";
  return line(opening, missing.map(needsText).join(", or "));
}
