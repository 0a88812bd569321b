// Asking for a token.

import { ServiceError, get, isRefusal } from "../api.js";
import { el, field, fill, form } from "../dom.js";
import { Task } from "../parts/notices.js";

export function signInView(problem = "") {
  const input = el("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    autofocus: true,
  });
  const submit = el("button.primary", "Sign in");
  const task = new Task(submit);
  task.problem.textContent = problem;
  for (const id of ["views", "person"]) fill(document.getElementById(id));
  return form(
    "form.panel.alone.sign-in",
    () => task.run(() => useToken(input.value.trim())),
    el("h1", "Sign in"),
    el("p.muted", "Enter the token that your administrator gave you."),
    field("Token", input),
    task.problem,
    submit,
  );
}

/** Load the page anew with this token, so that nothing of an earlier session stays on it. */
export async function useToken(token) {
  // A browser would refuse to send any other character, without saying why.
  const [stray] = token.match(/[^!-~]/u) ?? [];
  if (stray) {
    const named = stray.trim() ? `the character ${stray}` : "a space";
    throw new ServiceError(`No token has ${named}. Copy it again, without any quotes around it.`);
  }
  sessionStorage.setItem("token", token);
  try {
    await get("me");
  } catch (error) {
    sessionStorage.removeItem("token");
    throw isRefusal(error, "unauthorized") ? new ServiceError("That token is not valid.") : error;
  }
  location.reload();
}
