// The chosen document's page, and its verdict beside it.

import { ServiceError, get, may, path } from "../../api.js";
import { button, choice, el, field, fill } from "../../dom.js";
import { Task, notify, onlyLatest } from "../../parts/notices.js";
import { referenceStrip } from "../../parts/references.js";
import { Sheet } from "../../parts/sheet.js";
import {
  findings,
  isSamePlace,
  partyOf,
  signaturesOf,
  standingLabel,
  standingOf,
  stillToSign,
} from "../../parts/signers.js";
import { decisionText, documentText, scoreText } from "../../words.js";

export class Stage {
  page = el("div.panel.page");
  verdict = el("section.panel.stack.verdict", { "aria-label": "The verdict" });
  #outcome = el("div.stack", { role: "status" });
  #details = el("div.stack");
  #scope = el("span");
  #question = null;
  #verdictShown;
  #sheet;

  /** `judge(question)` is called when a box has been drawn. */
  constructor(judge) {
    const onDraw = (box, { page }) => {
      this.#question.change({ scope: "box", box, page });
      judge(this.#question);
    };
    this.#sheet = new Sheet({
      onDraw,
      onTurn: (page) => this.#question.turnTo(page),
      tools: this.#scope,
    });
    this.verdict.append(this.#outcome, this.#details);
  }

  show(question) {
    if (question !== this.#question || !question) {
      fill(
        this.page,
        el(
          "p.empty",
          question ? "Opening…" : "A document appears here. It is not kept unless you say so.",
        ),
      );
    }
    this.#question = question;
    this.#showVerdict(question);
    this.#showPage(question);
  }

  #showPage = onlyLatest(
    async (question) => question?.upload.page(question.page).catch((error) => error),
    (page) => {
      const isUnopened = page instanceof ServiceError && !this.#sheet.element.parentNode;
      if (isUnopened) fill(this.page, el("p.empty.problem", page.message));
      else if (page instanceof Error) throw page;
      else if (page) this.#showSheet(page);
    },
  );

  #showSheet(page) {
    const question = this.#question;
    const { verdict, scope, box } = question;
    const signatures = question.isJudged
      ? signaturesOf(verdict).filter((each) => each.page === page.page)
      : [];
    const boxes = signatures.map((each) => ({ ...each, isChosen: isSamePlace(each, verdict) }));
    this.#sheet.show(
      page,
      scope === "box" ? [{ box, label: "Your box", tone: "field" }, ...boxes] : boxes,
    );
    const scopes = [
      ["whole", "Judge the whole document"],
      ["page", "Judge only this page"],
      ["box", "Judge only your box"],
    ];
    const onchange = (event) => question.change({ scope: event.target.value });
    fill(
      this.#scope,
      choice(scopes.slice(0, scope === "box" ? 3 : 2), scope, {
        "aria-label": "What is judged",
        "data-key": "scope",
        onchange,
      }),
    );
    if (!this.#sheet.element.parentNode) fill(this.page, this.#sheet.element);
  }

  #showVerdict(question) {
    const verdict = question?.verdict;
    if (verdict && verdict === this.#verdictShown) return;
    this.#verdictShown = verdict;
    const waiting = el("p.empty", question?.isWaiting ? "Comparing…" : "The verdict appears here.");
    fill(this.#outcome, verdict ? outcome(question) : waiting);
    fill(
      this.#details,
      question?.isJudged && standings(question),
      verdict && actions(question),
      question?.isJudged && may("read") && references(verdict),
    );
  }
}

function outcome({ verdict, scope, page, upload, isJudged, isTooLong }) {
  const part = { whole: "", page: `, only page ${page}`, box: `, only your box on page ${page}` }[
    scope
  ];
  const asked = documentText({ ...verdict, file: upload.name + part });
  const head = [el("h2", decisionText(verdict.decision)), el("p.muted", asked)];
  const long =
    isTooLong &&
    el(
      "p",
      "The file has too many pages to search at once. To judge another, turn to it and press Verify.",
    );
  const why = isJudged || isUnsigned(verdict) ? findings(verdict) : el("p", verdict.error);
  return el(`div.findings.${verdict.decision}`, head, why, long);
}

function standings(question) {
  const { verdict, writers } = question;
  function standing(writer) {
    const party = partyOf(verdict, writer);
    const isThere = standingOf(party) !== "absent";
    const place = isThere && signaturesOf(verdict).find((each) => isSamePlace(each, party));
    const turn = () => question.scope === "whole" && question.turnTo(party.page);
    const where = isThere && button(`${place.name} on page ${party.page}`, turn, { class: "link" });
    return el(
      "li",
      el("p", standingLabel(verdict, writer)),
      where,
      isThere && el("p.muted", `${scoreText(party)}.`),
    );
  }
  const warnings = verdict.reference_warnings.map((text) => el("p.muted", text));
  return [el("ul.parties", writers.map(standing)), stillToSign(verdict, writers), warnings];
}

function references({ writer }) {
  const shown = el("div.references");
  get(path`writers/${writer}/references`).then((found) =>
    fill(shown, el("h3", `References of ${writer}`), referenceStrip(writer, found)),
  );
  return shown;
}

function actions(question) {
  if (!question.isJudged && !isUnsigned(question.verdict)) return null;
  const number = el("input", {
    value: question.caseNumber,
    placeholder: "If it has one",
    autocomplete: "off",
    oninput: () => (question.caseNumber = number.value),
  });
  const keep = button("Keep as a case", () => task.run(() => keepCase(question)));
  const task = new Task(keep);
  const report =
    question.isJudged && may("read") && el("a.button", { href: "#/verify/report" }, "Report");
  return el(
    "div.stack.keeping",
    field("Case number", number),
    el("div.actions", report, keep),
    task.problem,
  );
}

async function keepCase(question) {
  const { id, state, repeated } = await question.keep();
  const name = may("read") ? el("a", { href: path`#/cases/${id}` }, `case ${id}`) : `case ${id}`;
  notify("success", [
    repeated ? "It was kept before, as " : "It is kept as ",
    name,
    `, which is ${state}.`,
  ]);
}

const isUnsigned = (verdict) => verdict.reasons.includes("no_signature");
