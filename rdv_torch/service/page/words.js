// Values as people read them. The words for decisions and reasons come from the service.

import { session } from "./api.js";

// It takes an amount's text as it is, so no digit is lost to rounding.
const AMOUNT = new Intl.NumberFormat(undefined, {
  minimumFractionDigits: 2,
  maximumFractionDigits: 20,
});
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const amountText = (amount) => (amount === null ? "" : AMOUNT.format(amount));
export const timeText = (time) => TIME.format(new Date(time));
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const decisionText = (decision) => session.words.decisions[decision];

/** Such as "cheque.jpg, account 0042, 12,000.00". */
export const documentText = ({ file, account, amount = null }) =>
  [file, account && `account ${account}`, amountText(amount)].filter(Boolean).join(", ");

/** A reason's `label` and `advice`. A case from another version may have one that is unknown. */
export const reason = (code) =>
  session.words.reasons[code] ?? { label: code.replaceAll("_", " "), advice: "" };
export const reasonsText = (codes) => codes.map((code) => reason(code).label).join(", ");

/** What one writer's verdict says of its score, in the words that the report uses. */
export function scoreText({ score, strength, threshold }) {
  const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
  if (strength === "none") return "No conclusion from the score";
  const side = score > 0 ? "the writer" : "another hand";
  const support =
    strength === "inconclusive" ? "no support either way" : `${strength} support for ${side}`;
  return `Score ${signed(score)} (${signed(threshold)} accepts): ${support}`;
}

/** Such as "1 of group A and 2 of group B". */
export const needsText = (needs) =>
  Object.entries(needs)
    .map(([group, count]) => `${count} of group ${group}`)
    .join(" and ");

export function ruleText(rule) {
  const limit = rule.up_to === undefined ? "for any amount" : `up to ${amountText(rule.up_to)}`;
  return `${needsText(rule.needs)} ${limit}`;
}
