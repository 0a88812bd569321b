// A writer's references as the gallery holds them now.

import { getImage, path } from "../api.js";
import { el } from "../dom.js";

/** An image that fills itself in. If it cannot, its text stays in its place. */
export function referenceImage(writer, reference, number) {
  const image = el("img.reference", { alt: `Reference ${number} of ${writer}` });
  getImage(path`writers/${writer}/references/${reference.id}/image`).then(
    (loaded) => (image.src = loaded.src),
    () => (image.alt += " could not be loaded"),
  );
  return image;
}

export function referenceStrip(writer, references) {
  return el(
    "div.strip",
    references.map((each, place) => referenceImage(writer, each, place + 1)),
  );
}
