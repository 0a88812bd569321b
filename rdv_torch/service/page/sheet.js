// The document: its pages, the signatures that were found on them, and the box that is drawn.

import { byId, call, element, formOf, needsPassword, onSubmit, questionChanged, statusLine } from "./api.js";

/** A pointer that moves fewer pixels than this has clicked, and not drawn. */
const LEAST_DRAG = 6;

const status = statusLine("document-status");
const edges = [...byId("edges").querySelectorAll("input")];
/** The `file` that is open and its `password`, as every request about it sends them. */
let upload = {};
/** The answer of /v1/preview for the page that is shown. */
let shown = null;
/** The answers of /v1/find, each with the `radio` button that picks it. */
let found = [];

const picked = () => found.find((each) => each.radio.checked);
const drawnBox = () => edges.map((input) => input.valueAsNumber);

/** The fields of /v1/verify that say what is in question: the whole document, or one signature. */
export function question() {
  if (byId("drawn").checked) return { ...upload, page: shown.page, crop: drawnBox().join() };
  return { ...upload, page: picked()?.page, box: picked()?.box.join() };
}

function open(file, password) {
  [upload, found] = [{ file, password }, []];
  byId("opened").hidden = byId("unlock").hidden = true;
  byId("unlock").reset();
  byId("whole").checked = true;
  choiceChanged();
  if (!file) return status.clear();
  status.run("Looking for signatures…", async (isCurrent) => {
    // Of a document that is too long to search, a page can still be shown and drawn on.
    let remark = null;
    const finds = await call("POST", "find", formOf({ file, password })).catch((error) => {
      if (needsPassword(error.answer) && isCurrent()) askForPassword();
      if (!error.answer?.reasons.includes("too_many_pages")) throw error;
      remark = "It has too many pages to search. Choose the page, and draw a box around the signature.";
      return [];
    });
    const signatures = finds.filter((each) => each.kind === "signature");
    const preview = await call("POST", "preview", formOf({ file, password, page: signatures[0]?.page }));
    if (!isCurrent()) return;
    offer(signatures, preview.pages);
    show(preview);
    byId("opened").hidden = false;
    if (signatures.length) return `Found ${signatures.length} signature${signatures.length > 1 ? "s" : ""}.`;
    return remark ?? "No signature was found. If there is one, draw a box around it.";
  });
}

function askForPassword() {
  byId("unlock").hidden = false;
  byId("password").focus();
}

function offer(signatures, pages) {
  found = signatures.map((signature, place) => {
    const radio = element("input", { type: "radio", name: "which" });
    return { ...signature, number: place + 1, radio };
  });
  const label = ({ radio, number, page }) =>
    element("label", { className: "choice" }, radio, ` Signature ${number}, on page ${page}`);
  byId("found").replaceChildren(...found.map(label));
  byId("page").replaceChildren(...Array.from({ length: pages }, (_, place) => new Option(place + 1)));
  byId("paging").hidden = pages === 1;
}

function turnTo(page) {
  status.run("Turning the page…", async (isCurrent) => {
    const preview = await call("POST", "preview", formOf({ ...upload, page }));
    if (isCurrent()) show(preview);
  });
}

function show(preview) {
  shown = preview;
  byId("picture").src = preview.image;
  byId("page").value = preview.page;
  const whole = [0, 0, preview.width, preview.height];
  edges.forEach((input, side) => Object.assign(input, { value: whole[side], max: whole[2 + (side % 2)] }));
  if (byId("drawn").checked) questionChanged();
  drawBoxes();
}

function choiceChanged() {
  const isDrawn = byId("drawn").checked;
  byId("edges").hidden = byId("edges").disabled = !isDrawn;
  byId("sheet").classList.toggle("drawing", isDrawn);
  questionChanged();
  if (picked() && picked().page !== shown.page) turnTo(picked().page);
  drawBoxes();
}

function drawBoxes() {
  const boxes = found
    .filter((each) => each.page === shown.page)
    .map(({ box, radio, number }) => {
      const outline = element("div", { onclick: () => radio.click() }, element("span", {}, number));
      return placed(outline, box, radio.checked);
    });
  if (byId("drawn").checked) boxes.push(placed(element("div"), drawnBox(), true));
  byId("boxes").replaceChildren(...boxes);
}

function placed(outline, [left, top, right, bottom], isChosen) {
  const across = (pixels) => `${(100 * pixels) / shown.width}%`;
  const down = (pixels) => `${(100 * pixels) / shown.height}%`;
  outline.className = isChosen ? "box chosen" : "box";
  const size = { width: across(right - left), height: down(bottom - top) };
  Object.assign(outline.style, { left: across(left), top: down(top), ...size });
  return outline;
}

/** Where a pointer is on the page, in the pixels that a crop uses. */
function placeOf({ clientX, clientY }) {
  const { left, top, width, height } = byId("picture").getBoundingClientRect();
  const within = (share, size) => Math.round(Math.min(1, Math.max(0, share)) * size);
  return [within((clientX - left) / width, shown.width), within((clientY - top) / height, shown.height)];
}

function startDrawing(down) {
  // A finger scrolls the page, unless drawing has been chosen.
  if (down.button || (down.pointerType === "touch" && !byId("drawn").checked)) return;
  const [startX, startY] = placeOf(down);
  function draw(move) {
    if (Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < LEAST_DRAG) return;
    const [x, y] = placeOf(move);
    const box = [Math.min(startX, x), Math.min(startY, y), Math.max(startX, x), Math.max(startY, y)];
    edges.forEach((input, side) => (input.value = box[side]));
    byId("sheet").setPointerCapture(move.pointerId);
    byId("drawn").checked = true;
    choiceChanged();
  }
  const drag = new AbortController();
  addEventListener("pointermove", draw, { signal: drag.signal });
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, () => drag.abort(), { signal: drag.signal });
  }
}

function dropped(event) {
  // The field for cards takes its own drops. Anywhere else, a file is the document.
  if (event.target === byId("cards") || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (event.type !== "drop" || !event.dataTransfer.files.length) return;
  const first = new DataTransfer();
  first.items.add(event.dataTransfer.files[0]);
  byId("document").files = first.files;
  open(first.files[0]);
}

onSubmit("unlock", () => open(upload.file, byId("password").value));
byId("document").addEventListener("change", (event) => open(event.target.files[0]));
byId("page").addEventListener("change", (event) => turnTo(event.target.value));
byId("ask").addEventListener("input", choiceChanged);
byId("sheet").addEventListener("pointerdown", startDrawing);
addEventListener("dragover", dropped);
addEventListener("drop", dropped);
