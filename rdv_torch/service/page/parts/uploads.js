// The files that a person brings: choosing them, unlocking them and showing their pages.

import { isRefusal, upload } from "../api.js";
import { button, el, field, form } from "../dom.js";
import { answers, ask } from "./dialogs.js";
import { signOnScreen } from "./pad.js";

/** The service stops counting pages at the first number, so up to the second are offered. */
const [UNCOUNTED, OFFERED] = [201, 999];

class Upload {
  #pages = new Map();
  #failed = new Set();
  password;

  constructor(file) {
    this.file = file;
    this.name = file.name;
  }

  /** Post it with these fields. The person is asked for a locked PDF's password until it opens. */
  async sendTo(place, fields = {}) {
    try {
      return await upload(place, { file: this.file, password: this.password, ...fields });
    } catch (error) {
      const typed = isRefusal(error, "needs_password") && (await this.#askForPassword());
      if (!typed) throw error;
      this.password = typed;
      return this.sendTo(place, fields);
    }
  }

  /** A page, as a `Sheet` shows it. Each is fetched once, even if that fails. */
  page(number) {
    if (!this.#pages.has(number)) this.#pages.set(number, this.#fetchPage(number));
    return this.#pages.get(number);
  }

  forgetFailures() {
    this.#failed.forEach((page) => this.#pages.delete(page));
    this.#failed.clear();
  }

  async #fetchPage(page) {
    try {
      const preview = await this.sendTo("preview", { page });
      const length = preview.pages === UNCOUNTED ? OFFERED : preview.pages;
      return { ...preview, numbers: Array.from({ length }, (_, place) => place + 1) };
    } catch (error) {
      this.#failed.add(page);
      throw error;
    }
  }

  #askForPassword() {
    const input = el("input", { type: "password", autocomplete: "off", required: true });
    const wrong = this.password && el("p.problem", "That password is wrong.");
    return ask(`${this.name} is locked`, (answer) => [
      form(
        "form.stack",
        () => answer(input.value),
        wrong,
        field("The PDF's password", input),
        answers(answer, el("button.primary", "Open")),
      ),
    ]);
  }
}

/** A place to choose files or to sign. `onAdd` gets the new `Upload`s. */
export function dropZone(label, onAdd) {
  const input = el("input", { type: "file", multiple: true });
  input.addEventListener("change", () => {
    onAdd([...input.files].map((file) => new Upload(file)));
    input.value = ""; // so that the same file can be chosen again
  });
  async function sign() {
    const file = await signOnScreen();
    if (file) onAdd([new Upload(file)]);
  }
  const chooser = el("label.button", label, input);
  return el(
    "div.drop",
    el("div.actions", chooser, button("Sign on the screen", sign)),
    el("p.muted", "or drop scans, photos or PDFs here"),
  );
}

/** Files that are dropped anywhere in the window go to the view's drop zone. */
function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault(); // The browser would leave the page to show the file.
  const input = document.querySelector(".drop input");
  if (event.type !== "drop" || !input) return;
  input.files = event.dataTransfer.files;
  input.dispatchEvent(new Event("change"));
}

addEventListener("dragover", onDrag);
addEventListener("drop", onDrag);
