// Signing on the screen. The strokes are sent, and not their picture, since they show speed and
// pressure.

import { button, el } from "../dom.js";
import { answers, ask } from "./dialogs.js";

const [WIDTH, HEIGHT] = [1200, 480];

/** A file that holds the strokes, or undefined if the person cancels. */
export function signOnScreen() {
  const canvas = el("canvas.pad", {
    width: WIDTH,
    height: HEIGHT,
    role: "img",
    "aria-label": "The signature pad",
  });
  const pen = Object.assign(canvas.getContext("2d"), {
    lineWidth: 4,
    lineCap: "round",
    strokeStyle: "#14246e",
  });
  const use = el("button.primary", { type: "button", disabled: true }, "Use this signature");
  let strokes = [];

  function extend(event) {
    const { left, top, width } = canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top].map(
      (pixels) => (pixels * WIDTH) / width,
    );
    const { points } = strokes.at(-1);
    const last = points.at(-1) ?? { x, y };
    points.push({ x, y, time: event.timeStamp, pressure: event.pressure });
    pen.stroke(new Path2D(`M${last.x},${last.y} L${x},${y}`));
  }

  function clear() {
    strokes = [];
    use.disabled = true;
    pen.clearRect(0, 0, WIDTH, HEIGHT);
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary) return; // A second touch is the hand that rests on the screen.
    canvas.setPointerCapture(event.pointerId);
    strokes.push({ points: [] });
    use.disabled = false;
    extend(event);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.isPrimary && canvas.hasPointerCapture(event.pointerId)) extend(event);
  });

  return ask("Sign on the screen", (answer) => {
    use.addEventListener("click", () =>
      answer(new File([JSON.stringify(strokes)], "Signed on the screen")),
    );
    const advice =
      "It is best compared with references that were signed on the same kind of screen.";
    return [canvas, el("p.muted", advice), answers(answer, button("Clear", clear), use)];
  });
}
