// The middle of a case: the questioned signature, the references, and the page.

import { may, path } from "../../api.js";
import { button, el, fill, keyCap } from "../../dom.js";
import { Bench } from "../../parts/bench.js";
import { onlyLatest } from "../../parts/notices.js";
import { Sheet } from "../../parts/sheet.js";
import { partyOf, standingLabel, standingOf } from "../../parts/signers.js";
import { scoreText } from "../../words.js";
import { opinionOn } from "./opinion.js";

/** The columns and rows that show up to so many references without scrolling. */
const GRIDS = [
  { upTo: 2, columns: 2, rows: 2 },
  { upTo: 6, columns: 3, rows: 3 },
  { upTo: 9, columns: 4, rows: 3 },
  { upTo: Infinity, columns: 4, rows: 4 },
];

export class Comparison {
  /** What is shown: a `writer`, a `signature`, a `page`, any `drawn` box, and two switches. */
  #state;
  #kept;
  #onBoxJudged;
  #bench = new Bench(() => this.#drawTools());
  #sheet = new Sheet({
    onTurn: (page) => this.change({ page }),
    onDraw: (box, page) => this.#draw(box, page),
  });
  #questioned = el("figure.specimen.questioned");
  #references = el("div.counterparts");
  #document = el("div.document");

  signatories = el("div.signatories", {
    role: "group",
    "aria-label": "Whose references are shown",
  });
  tools = el("div.tools");
  element = el("div.bench", el("div.exhibit", this.#questioned, this.#document), this.#references);

  /** `onBoxJudged` gets a sentence on a box that was drawn, for the decision's note. */
  constructor(kept, onBoxJudged) {
    this.#kept = kept;
    this.#onBoxJudged = onBoxJudged;
    this.#state = {
      ...kept.opening,
      drawn: null,
      isOverlaid: false,
      isPageLarge: !kept.opening.signature,
    };
  }

  /** What each key does. */
  keys = {
    o: () => this.change({ isOverlaid: !this.#state.isOverlaid }),
    p: () => this.change({ isPageLarge: !this.#state.isPageLarge }),
    w: () => this.#chooseNextWriter(),
    "+": () => this.#bench.zoomBy(1),
    "=": () => this.#bench.zoomBy(1),
    "-": () => this.#bench.zoomBy(-1),
  };

  /** Move the signatures, and tell whether they are zoomed enough for that. */
  pan(across, down) {
    this.#bench.panBy(across, down);
    return this.#bench.zoom > 1;
  }

  change(changes = {}) {
    Object.assign(this.#state, changes);
    this.#drawTools();
    return this.#update({ ...this.#state });
  }

  #update = onlyLatest(
    (state) => this.#gather(state),
    (gathered) => this.#show(gathered),
  );

  async #gather(state) {
    const kept = this.#kept;
    const { writer, signature } = state;
    const [page, counterparts] = await Promise.all([
      kept.page(state.page),
      kept.counterparts(signature, writer),
    ]);
    const questioned = signature?.specimen ?? (await kept.questioned(signature, writer));
    const canOverlay = (each) => state.isOverlaid && questioned?.number && each.number;
    const overlays = await Promise.all(
      counterparts.map((each) => canOverlay(each) && kept.overlay(questioned, each)),
    );
    return { ...state, page, questioned, counterparts, overlays };
  }

  #show(shown) {
    const { writer, questioned, counterparts, overlays } = shown;
    const { columns, rows } = GRIDS.find((grid) => counterparts.length <= grid.upTo);
    this.element.style.setProperty("--columns", columns);
    this.element.style.setProperty("--rows", rows);
    this.element.style.setProperty("--count", counterparts.length);
    this.element.classList.toggle("page-large", shown.isPageLarge && Boolean(shown.page));
    this.#bench.lay([questioned, ...counterparts].filter(Boolean));
    this.#showSignatories(writer);
    this.#showQuestioned(shown);
    this.#showPage(shown);
    const figures = counterparts.map((each, place) => this.#counterpart(each, overlays[place]));
    fill(
      this.#references,
      figures.length
        ? figures
        : el("p.empty", `The references of ${writer} were erased or purged.`),
    );
  }

  #showSignatories(chosen) {
    const { verdict, writers } = this.#kept;
    const chip = (writer) =>
      button(standingLabel(verdict, writer), () => this.#chooseWriter(writer), {
        "aria-pressed": String(writer === chosen),
        "data-key": writer,
      });
    fill(this.signatories, writers.map(chip), writers.length > 1 && keyCap("W"));
  }

  #showQuestioned({ questioned, signature, writer }) {
    if (!questioned) {
      const why = signature
        ? "The signature's picture was erased or purged."
        : "No signature was found.";
      return fill(
        this.#questioned,
        el("figcaption", el("strong", "Questioned")),
        el("p.tile.empty", why),
      );
    }
    const party = partyOf(this.#kept.verdict, writer);
    const scale = el(
      "span.scale",
      this.#bench.isTrueToSize ? "all true to size" : "all at one length",
    );
    const isDecisive = signature === this.#kept.signatureOf(writer);
    const finding =
      standingOf(party) === "absent"
        ? `Not recognised as a signature of ${writer}`
        : scoreText(party);
    fill(
      this.#questioned,
      el(
        "figcaption",
        el("strong", "Questioned"),
        ` ${signature.name} on page ${signature.page}`,
        scale,
      ),
      this.#bench.tile(questioned, "The questioned signature"),
      el(
        "p.score",
        { role: "status" },
        signature.opinion ?? (isDecisive ? finding : "The verdict does not rest on this one"),
      ),
    );
  }

  #counterpart(specimen, overlay) {
    const { caption, otherCase, isAlarming } = specimen;
    const title = otherCase
      ? ["The same on ", el("a", { href: path`#/cases/${otherCase}` }, `case ${otherCase}`)]
      : caption;
    const label = caption ?? `The signature on case ${otherCase}`;
    const legend = overlay && [
      el("span.ink.of-reference", "reference"),
      el("span.ink.of-questioned", "questioned"),
    ];
    const tile = overlay
      ? this.#bench.filledTile(overlay, `The questioned signature over ${label}`)
      : this.#bench.tile(specimen, label);
    return el(
      isAlarming ? "figure.specimen.alarming" : "figure.specimen",
      el("figcaption", title, legend),
      tile,
    );
  }

  #showPage({ page, signature, drawn }) {
    if (!page) return fill(this.#document, el("p.empty", "No picture of the page is kept."));
    const onPage = [...this.#kept.signatures, drawn].filter((each) => each?.page === page.page);
    const choose = (each) =>
      this.change({ signature: each, writer: each.writer ?? this.#state.writer });
    this.#sheet.show(
      page,
      onPage.map((each) => ({ ...each, isChosen: each === signature, onPick: () => choose(each) })),
    );
    if (!this.#sheet.element.parentNode) fill(this.#document, this.#sheet.element);
  }

  #drawTools() {
    const { isOverlaid, isPageLarge, signature } = this.#state;
    const tool = (name, label, attributes) =>
      button(label, this.keys[name], {
        "data-key": name,
        "aria-keyshortcuts": name,
        ...attributes,
      });
    fill(
      this.tools,
      el(
        "span.zoom",
        tool("-", "−", { "aria-label": "Zoom out" }),
        el("output", { "aria-label": "Zoom" }, `${Math.round(100 * this.#bench.zoom)}%`),
        tool("+", "+", { "aria-label": "Zoom in" }),
      ),
      tool("o", ["Overlay", keyCap("O")], {
        "aria-pressed": String(isOverlaid),
        disabled: !this.#kept.signatures.includes(signature),
      }),
      tool("p", ["Large page", keyCap("P")], {
        "aria-pressed": String(isPageLarge),
        disabled: !this.#kept.pages.length,
      }),
    );
  }

  /** The questioned signature stays if the writer has none, since it may be theirs after all. */
  #chooseWriter(writer) {
    const hasSigned = standingOf(partyOf(this.#kept.verdict, writer)) !== "absent";
    const signature = hasSigned ? this.#kept.signatureOf(writer) : this.#state.signature;
    this.change({ writer, signature, page: signature?.page ?? this.#state.page });
  }

  #chooseNextWriter() {
    const { writers } = this.#kept;
    this.#chooseWriter(writers[(writers.indexOf(this.#state.writer) + 1) % writers.length]);
  }

  async #draw(box, { page, image, width, height }) {
    const specimen = { url: image, width, height, box };
    const opinion = may("verify") ? "The verifier is looking at it…" : "";
    const drawn = {
      page,
      box,
      specimen,
      opinion,
      name: "your box",
      label: "Your box",
      tone: "picked",
    };
    this.#onBoxJudged("");
    await this.change({ drawn, signature: drawn, isPageLarge: false, isOverlaid: false });
    if (!may("verify")) return;
    const { note, ...found } = await opinionOn(drawn, this.#kept);
    Object.assign(drawn, found);
    if (this.#state.signature !== drawn) return;
    if (note) this.#onBoxJudged(note);
    await this.change({ writer: drawn.writer ?? this.#state.writer });
  }
}
