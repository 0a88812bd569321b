// A document's page with boxes on it. A further box is drawn with a pointer or with the keyboard.

import { button, choice, el, fill } from "../dom.js";
import { ARROWS, within } from "./moving.js";

/** A box must have this many pixels of the screen each way. Anything less was a click. */
const LEAST_DRAG = 6;
/** An arrow key moves an edge by this share of the page. */
const STEP = 0.02;
/** Where a box that is drawn by keyboard starts, in shares of the page. */
const FIRST_DRAFT = [0.3, 0.4, 0.7, 0.6];
const HINT =
  "Drag around the signature. Or move the box with the arrow keys, size it with Shift, and press Enter.";

export class Sheet {
  #picture = el("img", { draggable: "false" });
  #boxes = el("div");
  #draft = el("div.box.draft", { tabindex: 0, role: "group", "aria-label": HINT, hidden: true });
  #paper = el("div.paper", this.#picture, this.#boxes, this.#draft);
  #hint = el("p.hint", { hidden: true, "aria-hidden": "true" }, HINT);
  #pager = el("span.pager");
  #drawButton = button("Draw a box", () => this.#arm(this.#hint.hidden), {
    "aria-pressed": "false",
  });
  #shown;
  #edges = FIRST_DRAFT;
  #onTurn;
  #onDraw;

  /**
   * `onDraw` gets a box in the page's pixels, and the page as it was given to `show`. The `tools`
   * stand in the sheet's bar.
   */
  constructor({ onTurn, onDraw, tools }) {
    this.#onTurn = onTurn;
    this.#onDraw = onDraw;
    const bar = el("div.bar", this.#pager, this.#drawButton, tools);
    this.element = el("div.sheet", bar, el("div.desk", this.#paper, this.#hint));
    this.#paper.addEventListener("pointerdown", (event) => this.#drag(event));
    this.#draft.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /**
   * Show the `page`, which is one of the `numbers`, with its `image` and its size in pixels.
   * Each of the `boxes` has a `box`, a `label` and a `tone`, and perhaps `isChosen` and `onPick`.
   */
  show(shown, boxes) {
    const { page, numbers, image, width, height } = shown;
    this.#shown = shown;
    if (this.#picture.src !== image) this.#picture.src = image;
    this.#picture.alt = `Page ${page} of the document`;
    this.element.style.setProperty("--aspect", width / height);
    fill(
      this.#boxes,
      boxes.map((each) => this.#outline(each, boxes)),
    );
    const turn = (event) => this.#onTurn(Number(event.target.value));
    const pages = numbers.map((number) => [number, `Page ${number}`]);
    const attributes = { "aria-label": "Page", "data-key": "page", onchange: turn };
    fill(this.#pager, numbers.length > 1 ? choice(pages, page, attributes) : `Page ${page}`);
  }

  get #size() {
    return [this.#shown.width, this.#shown.height];
  }

  #outline({ box, label, tone, isChosen, onPick }, all) {
    const tag = el("span", label);
    const outline = onPick
      ? button(tag, onPick, { "aria-pressed": String(isChosen), "data-key": box.join() })
      : el("div", tag);
    const edges = box.map((edge, side) => edge / this.#size[side % 2]);
    outline.classList.add("box", tone);
    outline.classList.toggle("chosen", Boolean(isChosen));
    outline.classList.toggle("on-the-right", edges[0] > 0.5);
    // The labels of boxes that stand side by side take turns above and below, so none hides
    // another.
    const toTheLeft = all.filter(
      ({ box: other }) => other[2] < box[0] && other[1] < box[3] && box[1] < other[3],
    );
    outline.classList.toggle("labelled-below", toTheLeft.length % 2 === 1);
    place(outline, edges);
    return outline;
  }

  /** While it is armed, a finger draws instead of scrolling, and the keyboard has a box to move. */
  #arm(isArmed) {
    this.#hint.hidden = this.#draft.hidden = !isArmed;
    this.#paper.classList.toggle("armed", isArmed);
    this.#drawButton.ariaPressed = String(isArmed);
    this.#move(FIRST_DRAFT);
    (isArmed ? this.#draft : this.#drawButton).focus({ preventScroll: true });
  }

  #move(edges) {
    this.#edges = edges;
    place(this.#draft, edges);
  }

  #finish() {
    const box = this.#edges.map((edge, side) => Math.round(edge * this.#size[side % 2]));
    this.#arm(false);
    this.#onDraw(box, this.#shown);
  }

  #onKey(event) {
    event.stopPropagation();
    if (event.key === "Enter") this.#finish();
    else if (event.key === "Escape") this.#arm(false);
    else if (event.key in ARROWS) this.#nudge(...ARROWS[event.key], event.shiftKey);
    else return;
    event.preventDefault();
  }

  #nudge(across, down, isSizing) {
    const [left, top, right, bottom] = this.#edges;
    if (isSizing) {
      return this.#move([
        left,
        top,
        within(right + STEP * across, left + STEP, 1),
        within(bottom + STEP * down, top + STEP, 1),
      ]);
    }
    const x = within(STEP * across, -left, 1 - right);
    const y = within(STEP * down, -top, 1 - bottom);
    this.#move([left + x, top + y, right + x, bottom + y]);
  }

  /** Nothing but the draft changes until the pointer is lifted, so the page stays where it is. */
  #drag(down) {
    if (down.button || (down.pointerType === "touch" && this.#hint.hidden)) return;
    const start = this.#shareAt(down);
    const drag = new AbortController();
    const on = (name, listener) => addEventListener(name, listener, { signal: drag.signal });
    let isBox = false;
    on("pointermove", (move) => {
      isBox =
        Math.min(Math.abs(move.clientX - down.clientX), Math.abs(move.clientY - down.clientY)) >=
        LEAST_DRAG;
      if (!isBox) return;
      const end = this.#shareAt(move);
      this.#paper.setPointerCapture(move.pointerId); // so that a box beneath it gets no click
      this.#draft.hidden = false;
      this.#move(
        [Math.min, Math.max].flatMap((edge) => [edge(start[0], end[0]), edge(start[1], end[1])]),
      );
    });
    for (const name of ["pointerup", "pointercancel"]) {
      on(name, () => {
        drag.abort();
        this.#draft.hidden = this.#hint.hidden;
        if (isBox && name === "pointerup") this.#finish();
      });
    }
  }

  #shareAt({ clientX, clientY }) {
    const { left, top, width, height } = this.#paper.getBoundingClientRect();
    return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
  }
}

function place(outline, [left, top, right, bottom]) {
  outline.style.inset = [top, 1 - right, 1 - bottom, left]
    .map((share) => `${100 * share}%`)
    .join(" ");
}
