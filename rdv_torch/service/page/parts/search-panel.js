// The left side of a view that shows one of many: a search, and a list of links.

import { withQuery } from "../api.js";
import { el, field, fill, form } from "../dom.js";
import { onlyLatest } from "./notices.js";

/** So many are listed. Whoever wants another types more of its name. */
export const LISTED = 50;

/**
 * `find(search)` gives entries with a `name` and a `detail`, each of which links to `#/view/name`.
 * The search is a part of the address, so the back button returns to it.
 */
export async function searchPanel({ view, title, searchLabel, find, chosen, query, action }) {
  const input = el("input", {
    type: "search",
    value: query.search,
    autocomplete: "off",
    autofocus: !chosen,
  });
  const list = el("ul.entries");
  const status = el("p.muted", { role: "status" });

  function show(entries) {
    const link = ({ name, detail }) => {
      const href = withQuery(`#/${view}/${encodeURIComponent(name)}`, { search: input.value });
      return el(
        "li",
        el(
          "a",
          { href, "aria-current": name === chosen && "true" },
          el("span.name", name),
          " ",
          el("span.muted", detail),
        ),
      );
    };
    fill(list, entries.map(link));
    const none = input.value ? "Nothing matches." : "There are none yet.";
    status.textContent =
      entries.length >= LISTED
        ? `These are the first ${LISTED}. Type more to narrow them.`
        : entries.length
          ? ""
          : none;
  }

  const search = onlyLatest(find, show);
  let searching = search(input.value);
  await searching;
  input.addEventListener("input", () => {
    history.replaceState(null, "", withQuery(location.hash.split("?")[0], { search: input.value }));
    searching = search(input.value);
  });
  const openFirst = () => searching.then(() => list.querySelector("a")?.click());
  return el(
    "div.panel.index",
    el("div.head", el("h1", title), action),
    form("form", openFirst, field(searchLabel, input)),
    list,
    status,
  );
}
