// One document in question: what is asked about it, and the answer. Changing the one forgets the
// other.

import { ServiceError, isRefusal, session } from "../../api.js";

let made = 0;

export class Question {
  key = `document ${++made}`;
  /**
   * The page that is shown, and what is judged: the `whole` document, that `page`, or a `box` on
   * it.
   */
  page = 1;
  scope = "whole";
  box = null;
  amount = "";
  /** It belongs to this document alone, and no verdict depends on it. */
  caseNumber = "";
  verdict = null;
  isWaiting = false;
  isTooLong = false;
  /** The fields that the verdict was asked with. An answer to any others has come too late. */
  #asked = null;
  #onChange;

  constructor(upload, onChange) {
    this.upload = upload;
    this.#onChange = () => onChange(this);
  }

  get isJudged() {
    return Boolean(this.verdict) && this.verdict.decision !== "unjudged";
  }

  /** The writers who had to sign, or the account's signatories. */
  get writers() {
    return this.verdict.parties?.map((party) => party.writer) ?? this.#asked.writer;
  }

  forget() {
    if (this.#asked) this.change({});
  }

  change(changes) {
    Object.assign(this, changes, { verdict: null, isWaiting: false });
    this.#asked = null;
    this.#onChange();
  }

  turnTo(page) {
    if (this.scope !== "whole") return this.change({ page, scope: "page", box: null });
    this.page = page;
    this.#onChange();
  }

  async judge(signers) {
    const narrowed = {
      page: this.scope !== "whole" && this.page,
      crop: this.scope === "box" && this.box.join(),
    };
    const asked = (this.#asked = {
      ...signers,
      ...narrowed,
      amount: signers.account && this.amount,
    });
    Object.assign(this, { verdict: null, isWaiting: true });
    this.upload.forgetFailures();
    this.#onChange();
    let verdict;
    try {
      await this.upload.page(this.page); // Showing it may be asking for its password already.
      verdict = { writer: signers.writer?.[0], ...(await this.upload.sendTo("verify", asked)) };
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      if (isRefusal(error, "too_many_pages") && asked === this.#asked && this.scope === "whole") {
        Object.assign(this, { isTooLong: true, scope: "page" });
        return this.judge(signers);
      }
      verdict = { decision: "unjudged", reasons: error.answer.reasons ?? [], error: error.message };
    }
    if (asked !== this.#asked) return;
    Object.assign(this, { verdict, isWaiting: false, page: verdict.page ?? this.page });
    this.#onChange();
  }

  async report() {
    const date = new Date().toLocaleDateString(undefined, { dateStyle: "long" });
    const head = { case: this.caseNumber.trim(), examiner: session.me.name, date };
    return (await this.upload.sendTo("verify", { ...this.#asked, ...head, report: true })).report;
  }

  keep() {
    return this.upload.sendTo("cases", { ...this.#asked, id: this.caseNumber.trim() });
  }
}
