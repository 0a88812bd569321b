// Making elements. A child that is a string always stays text, whatever it holds.

/** A download has certainly begun after this long. */
const DOWNLOAD_MILLISECONDS = 60_000;

/**
 * A new element, such as `el("a.button", { href }, "Open")`. The attributes may be left out.
 *
 * An attribute that is a function listens to its event, and `style` is an object. Attributes and
 * children that are false, null or undefined are left out, and arrays of children are flattened.
 */
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return furnished(element, content);
}

export function svg(tag, ...content) {
  return furnished(document.createElementNS("http://www.w3.org/2000/svg", tag), content);
}

/** Replace an element's children. The focus stays with the control that has the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...present(children));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** A button that submits no form. */
export function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

/** A reminder of a control's key. A screen reader has `aria-keyshortcuts` instead. */
export function keyCap(key) {
  return el("kbd", { "aria-hidden": "true" }, key);
}

export function field(label, control) {
  return el("label.field", el("span", label), control);
}

/** A list to choose from. `options` are pairs of a value and its label. */
export function choice(options, chosen, attributes = {}) {
  const option = ([value, label]) => el("option", { value, selected: value === chosen }, label);
  return el("select", attributes, options.map(option));
}

/** A form that calls `onSubmit` in place of being sent. */
export function form(selector, onSubmit, ...content) {
  const made = el(selector, ...content);
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return made;
}

/** Draw the present view anew, with what the service holds now. */
export function refresh() {
  dispatchEvent(new Event("hashchange"));
}

/** Hand a file to the browser's downloads. */
export function saveFile(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}

function furnished(element, content) {
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (name === "style") {
      Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    } else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(content));
  return element;
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;
const present = (children) => children.flat(Infinity).filter(isPresent);
