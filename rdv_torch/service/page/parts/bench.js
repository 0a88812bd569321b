// Signatures side by side at one scale. They are zoomed and moved together.
//
// A specimen has a `url`, a `width` and a `height`, the signature's `box` within those, and perhaps
// `inchesPerPixel` and a `turn`. Every tile has the same size and the same viewBox, and so one
// scale.

import { svg } from "../dom.js";
import { within } from "./moving.js";

const [MOST_ZOOM, ZOOM_STEP] = [8, 1.5];
/** The room around the largest signature, and how far an arrow key moves, in shares of a tile. */
const [MARGIN, PAN_STEP] = [0.1, 0.1];

export class Bench {
  #tiles = [];
  #extent = [1, 1];
  #centre = [0, 0];
  zoom = 1;
  /** Whether sizes can be compared. Otherwise every signature is brought to the same length. */
  isTrueToSize = false;

  constructor(onZoom) {
    this.onZoom = onZoom;
  }

  /** Start anew, with the scale at which the largest of these just fits. */
  lay(specimens) {
    this.isTrueToSize = specimens.every((each) => each.inchesPerPixel);
    const sides = specimens.map((each) =>
      sidesOf(each).map((side) => side * this.#unitsPerPixel(each)),
    );
    this.#extent = [0, 1].map(
      (axis) => (1 + MARGIN) * Math.max(0, ...sides.map((each) => each[axis])),
    );
    this.#tiles = [];
  }

  tile(specimen, label) {
    const { url, width, height, box, turn = 0 } = specimen;
    const middle = `${-(box[0] + box[2]) / 2} ${-(box[1] + box[3]) / 2}`;
    const transform = `rotate(${turn}) scale(${this.#unitsPerPixel(specimen)}) translate(${middle})`;
    return this.#tileOf(
      label,
      svg("image", { href: url, width, height, transform, preserveAspectRatio: "none" }),
    );
  }

  /** A tile for a picture that has no scale, and simply fills it. */
  filledTile(url, label) {
    const [width, height] = this.#extent;
    return this.#tileOf(
      label,
      svg("image", { href: url, x: -width / 2, y: -height / 2, width, height }),
    );
  }

  zoomBy(steps) {
    this.#look(this.zoom * ZOOM_STEP ** steps, this.#centre);
  }

  panBy(...steps) {
    this.#look(
      this.zoom,
      this.#centre.map(
        (at, axis) => at + (steps[axis] * PAN_STEP * this.#extent[axis]) / this.zoom,
      ),
    );
  }

  #unitsPerPixel(specimen) {
    return this.isTrueToSize ? specimen.inchesPerPixel : 1 / Math.max(...sidesOf(specimen));
  }

  #tileOf(label, image) {
    const tile = svg("svg", { class: "tile", role: "img", "aria-label": label }, image);
    const pointAt = ({ clientX, clientY }) =>
      new DOMPoint(clientX, clientY).matrixTransform(tile.getScreenCTM().inverse());
    let held;
    tile.addEventListener("pointerdown", (event) => {
      held = pointAt(event);
      tile.setPointerCapture(event.pointerId);
    });
    tile.addEventListener("pointermove", (event) => {
      if (!tile.hasPointerCapture(event.pointerId)) return;
      const { x, y } = pointAt(event);
      this.#look(this.zoom, [this.#centre[0] + held.x - x, this.#centre[1] + held.y - y]);
    });
    tile.addEventListener("dblclick", (event) => {
      const { x, y } = pointAt(event);
      this.#look(this.zoom > 1 ? 1 : ZOOM_STEP ** 2, [x, y]);
    });
    this.#tiles.push(tile);
    this.#frame(tile);
    return tile;
  }

  #look(zoom, centre) {
    this.zoom = within(zoom, 1, MOST_ZOOM);
    this.#centre = centre.map((at, axis) => {
      const reach = (this.#extent[axis] * (1 - 1 / this.zoom)) / 2;
      return within(at, -reach, reach);
    });
    this.#tiles.forEach((tile) => this.#frame(tile));
    this.onZoom();
  }

  #frame(tile) {
    const sides = this.#extent.map((side) => side / this.zoom);
    tile.setAttribute(
      "viewBox",
      [...this.#centre.map((at, axis) => at - sides[axis] / 2), ...sides].join(" "),
    );
    tile.classList.toggle("zoomed", this.zoom > 1);
  }
}

/** The width and the height of a specimen's box, once it is turned. */
function sidesOf({ box, turn = 0 }) {
  const width = box[2] - box[0];
  const height = box[3] - box[1];
  const [cos, sin] = [Math.cos, Math.sin].map((part) => Math.abs(part((turn * Math.PI) / 180)));
  return [cos * width + sin * height, sin * width + cos * height];
}
