// The order in which a clerk meets the cases, and loading the next one ahead of time.

import { get, path, session, withQuery } from "../../api.js";
import { KeptCase } from "./kept.js";

/** The case that is loaded ahead: its `id`, its `summary` once that is fresh, and its `loading`. */
let ahead = null;

export const caseAddress = (id, query) => withQuery(path`#/cases/${id}`, query);

/** What /v1/cases is asked for an address's query. Open cases come oldest first. */
export function filterOf({ state, account, writer, reason }) {
  const isSettled = state === "settled";
  return {
    state: isSettled ? "settled" : "open",
    newest_first: isSettled,
    account,
    writer,
    reason,
  };
}

/**
 * A case with its first pictures. One that was loaded ahead is used only on the way from the last.
 */
export async function openCase(id) {
  const { summary, loading } = ahead?.id === id ? ahead : {};
  ahead = null;
  const kept = summary && (await loading);
  if (!kept) return KeptCase.load(id);
  Object.assign(kept.verdict, summary); // Somebody may have accepted it since.
  return kept;
}

export async function loadAhead(verdict, query, signal) {
  const next = await following(verdict, query).catch(() => null); // It is asked again when needed.
  if (next && !signal.aborted) {
    ahead = { id: next.id, loading: KeptCase.load(next.id).catch(() => null) };
  }
}

/**
 * The address of the next case, or of the list if there is none. Others may have settled some
 * since.
 */
export async function nextAddress(verdict, query) {
  const next = await following(verdict, query);
  if (!next) return withQuery("#/cases", query);
  if (ahead?.id === next.id) ahead.summary = next;
  return caseAddress(next.id, query);
}

/**
 * After the last open case come those that were skipped. One's own, awaiting another person, never
 * do.
 */
async function following({ id, number }, query) {
  const filter = filterOf(query);
  const awaitsAnother = (each) =>
    each.state === "open" && each.decisions.some(({ person }) => person === session.me.name);
  for (let after of filter.state === "open" ? [number, 0] : [number]) {
    while (after !== null) {
      const page = await get("cases", { ...filter, after });
      const next = page.cases.find((each) => each.id !== id && !awaitsAnother(each));
      if (next) return next;
      after = page.next;
    }
  }
  return null;
}
