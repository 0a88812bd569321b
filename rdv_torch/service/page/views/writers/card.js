// A specimen card that is to be enrolled, on which signatures are picked, drawn and dropped.

import { ServiceError, isRefusal } from "../../api.js";
import { button, el, fill } from "../../dom.js";
import { Sheet } from "../../parts/sheet.js";

export class Card {
  /** Each has a `page`, a `box` and a `number`, and says whether it is `drawn` and `isPicked`. */
  #boxes = [];
  /** Of a file that is too long to search whole, the pages that have been searched. */
  #searched = null;
  #page = null;
  #body = el("div.page", el("p.empty", "Looking for signatures…"));
  #status = el("p.muted", { role: "status" });
  #sheet = new Sheet({
    onTurn: (page) => this.#attempt(() => this.#turnTo(page)),
    onDraw: (box) => this.#draw(box),
  });
  #onChange;
  isSearched = false;

  constructor(upload, onChange, onRemove) {
    this.upload = upload;
    this.#onChange = onChange;
    const remover = button("Remove", onRemove, {
      class: "link",
      "aria-label": `Remove ${upload.name}`,
    });
    this.element = el(
      "section.panel.card",
      el("div.head", el("h2.name", upload.name), remover),
      this.#body,
      this.#status,
    );
  }

  /** As the service takes them. Each is named by the number that its box shows. */
  get picks() {
    const picked = this.#boxes.filter((each) => each.isPicked);
    const nameOf = (number) =>
      this.#boxes.length > 1 ? `${this.upload.name} (signature ${number})` : this.upload.name;
    return picked.map(({ page, box, drawn, number }) => ({
      page,
      box,
      drawn,
      name: nameOf(number),
    }));
  }

  async search() {
    await this.#attempt(async () => {
      await this.#find().catch((error) => {
        if (!isRefusal(error, "too_many_pages")) throw error;
        this.#searched = new Set();
      });
      await this.#turnTo(this.#boxes[0]?.page ?? 1);
    });
    this.isSearched = true;
    this.#onChange();
  }

  async #attempt(work) {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      fill(this.#page ? this.#status : this.#body, el("span.problem", error.message));
    }
  }

  async #find(page) {
    const found = await this.upload.sendTo("find", { page });
    const signatures = found.filter((each) => each.kind === "signature");
    signatures.sort((a, b) => a.page - b.page || a.box[1] - b.box[1]);
    signatures.forEach((each) => this.#add(each.page, each.box, false));
  }

  async #turnTo(page) {
    if (this.#searched && !this.#searched.has(page)) {
      await this.#find(page);
      this.#searched.add(page);
    }
    this.upload.forgetFailures();
    this.#page = await this.upload.page(page);
    this.#show();
  }

  #add(page, box, drawn) {
    this.#boxes.push({ page, box, drawn, number: this.#boxes.length + 1, isPicked: true });
  }

  #draw(box) {
    this.#add(this.#page.page, box, true);
    this.#show();
  }

  #toggle(box) {
    box.isPicked = !box.isPicked;
    this.#show();
  }

  #show() {
    const outline = (each) => ({
      box: each.box,
      label: `${each.number} · ${each.isPicked ? "picked" : "dropped"}`,
      tone: each.isPicked ? "picked" : "dropped",
      isChosen: each.isPicked,
      onPick: () => this.#toggle(each),
    });
    this.#sheet.show(
      this.#page,
      this.#boxes.filter((each) => each.page === this.#page.page).map(outline),
    );
    if (!this.#sheet.element.parentNode) fill(this.#body, this.#sheet.element);
    this.#status.textContent = this.#summary();
    this.#onChange();
  }

  #summary() {
    const long = this.#searched
      ? " This file is long, so a page is searched when you turn to it."
      : "";
    if (!this.#boxes.length) {
      return `No signature was found. If there is one, draw a box around it.${long}`;
    }
    const pages = [...new Set(this.picks.map((each) => each.page))];
    const where =
      this.#page.numbers.length > 1 && pages.length ? `, on page ${pages.join(" and ")}` : "";
    return `${this.picks.length} of ${this.#boxes.length} picked${where}. Click a box to drop or pick it.${long}`;
  }
}
