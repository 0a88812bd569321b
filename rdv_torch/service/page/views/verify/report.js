// The report on a verified document, to read, print or save.

import { button, el, saveFile } from "../../dom.js";

export async function reportView(question) {
  const html = await question.report();
  // A frame would be printed as one picture and cut anywhere. A shadow root keeps the styles apart
  // too.
  const parsed = new DOMParser().parseFromString(html, "text/html");
  const report = el("div.panel.report");
  report.attachShadow({ mode: "open" }).append(parsed.querySelector("style"), parsed.body);
  const save = () =>
    saveFile(new Blob([html], { type: "text/html" }), `Report on ${question.upload.name}.html`);
  const actions = el(
    "div.actions",
    button("Save", save),
    button("Print", () => print(), { class: "primary" }),
  );
  return el(
    "div.view.reporting",
    el("div.head", el("a.back", { href: "#/verify" }, "Verify"), el("h1", "Report"), actions),
    report,
  );
}
