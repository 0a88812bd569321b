// Talking to the service, and the few helpers that every part of the page uses.

export const byId = (id) => document.getElementById(id);

/** A new element. Children that are strings stay text, whatever they hold. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A multipart form. An array gives its field several values, and empty fields are left out. */
export function formOf(fields) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat().filter(Boolean)) form.append(name, value);
  }
  return form;
}

/** The service's JSON or image. An error is thrown with the service's words and its `answer`. */
export async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`v1/${path}`, { method, headers, body }).catch(() => {
    throw new Error("The service did not answer. Is it still running?");
  });
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  if (response.ok && response.headers.get("Content-Type") === "image/png") return response.blob();
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { answer });
  return answer;
}

/** Whether an error of the service is about a PDF's missing or wrong password. */
export const needsPassword = (answer) => answer?.reasons.includes("needs_password") ?? false;

/**
 * A line that says what one part of the page is doing.
 *
 * `run(doing, work)` shows `doing`, and then what `work` returns or throws. A later `run` or `clear`
 * overtakes it, which `work` learns from the function that it is given. So the answer to an old
 * question is never shown beside a new one.
 */
export function statusLine(id) {
  let turn = 0;
  function show(text, failed = false) {
    byId(id).textContent = text;
    byId(id).classList.toggle("failed", failed);
  }
  return {
    clear() {
      turn += 1;
      show("");
    },
    async run(doing, work) {
      const own = ++turn;
      const isCurrent = () => own === turn;
      show(doing);
      try {
        const said = await work(isCurrent);
        if (isCurrent()) show(said ?? "");
      } catch (error) {
        if (isCurrent()) show(error.message, true);
      }
    },
  };
}

/** Call `handle` in place of sending the form. */
export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** Whatever changes the writer, the document or the box calls this. */
export function questionChanged() {
  dispatchEvent(new Event("questionchanged"));
}
