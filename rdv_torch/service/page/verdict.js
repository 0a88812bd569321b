// Asking for a verdict, and showing it with its evidence.

import { byId, call, formOf, onSubmit, statusLine } from "./api.js";
import { question } from "./sheet.js";
import { chosenWriter } from "./writers.js";

const DECISIONS = { accept: "Accepted", review: "Needs review", reject: "Rejected", unjudged: "Not judged" };

const status = statusLine("verify-status");

function verify() {
  byId("verdict").hidden = true;
  status.run("Comparing…", async (isCurrent) => {
    const writer = chosenWriter();
    if (!writer) {
      byId("writer").focus();
      throw new Error("Choose the writer first.");
    }
    const head = Object.fromEntries(["case", "examiner", "date"].map((id) => [id, byId(id).value]));
    const form = formOf({ ...question(), ...head, writer, report: true });
    const verdict = await call("POST", "verify", form).catch((error) => {
      if (error.answer?.decision !== "unjudged") throw error;
      return error.answer;
    });
    if (isCurrent()) show(verdict, writer);
  });
}

function show(verdict, writer) {
  const sentences = verdict.error ? [verdict.error] : [...verdict.explanation, ...verdict.reference_warnings];
  byId("verdict").dataset.decision = verdict.decision;
  byId("decision").textContent = `${DECISIONS[verdict.decision]}: ${verdict.file}, against ${writer}`;
  byId("explanation").textContent = sentences.join(" ");
  byId("evidence").hidden = !verdict.report;
  byId("report").srcdoc = verdict.report ?? "";
  URL.revokeObjectURL(byId("save").href);
  byId("save").href = URL.createObjectURL(new Blob([verdict.report ?? ""], { type: "text/html" }));
  byId("verdict").hidden = false;
  byId("decision").focus({ preventScroll: true });
  byId("verdict").scrollIntoView();
}

/** The frame is as tall as the report, so that the page has one scroll bar. */
function fitReport() {
  const report = byId("report").contentDocument?.documentElement;
  if (report) byId("report").style.height = `${report.offsetHeight + 1}px`;
}

onSubmit("ask", verify);
addEventListener("questionchanged", () => {
  status.clear();
  byId("verdict").hidden = true;
});
addEventListener("resize", fitReport);
byId("report").addEventListener("load", () => {
  fitReport();
  if (!byId("verdict").hidden) byId("verdict").scrollIntoView();
});
byId("print").addEventListener("click", () => byId("report").contentWindow.print());
