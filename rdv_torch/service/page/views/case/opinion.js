// What the verifier may say of a box that a person draws on a case.
//
// It sees only the case's reduced picture of the page, on which a genuine signature can look wrong.
// So it may speak for a writer, and never against one.

import { ServiceError, isRefusal } from "../../api.js";
import { partiesOf } from "../../parts/signers.js";

const UNDECIDED = "The kept picture cannot decide this. Compare it yourself";

/** The `opinion` in words, and perhaps the likeliest `writer` and a `note` for the decision. */
export async function opinionOn(drawn, kept) {
  let verdict;
  try {
    verdict = await kept.judge(drawn);
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    return { opinion: isRefusal(error, "no_signature") ? UNDECIDED : error.message };
  }
  const likeliestFirst = partiesOf(verdict).toSorted((one, other) => other.score - one.score);
  const first = (decision) => likeliestFirst.find((party) => party.decision === decision);
  if (!first("accept")) return { opinion: UNDECIDED, writer: first("review")?.writer };
  const { writer } = first("accept");
  const opinion = `On the kept picture, it passes as ${writer}'s`;
  // To overrule a verdict on the original, a person must give a reason of their own.
  const isEnough = verdict.decision === "accept" && kept.verdict.decision === "unjudged";
  return { opinion, writer, note: isEnough && `Drew a box on page ${drawn.page}. ${opinion}.` };
}
