// Talking to the service, and who is signed in.

/** Whatever kept a request from succeeding, in a sentence. `answer` is the service's JSON. */
export class ServiceError extends Error {
  constructor(message, answer = {}) {
    super(message);
    this.answer = answer;
  }
}

/** The answers of /v1/me and /v1/words, once someone is signed in. */
export const session = { me: null, words: null };

export const may = (right) => session.me.rights.includes(right);

/** Whether the service refused a request for this reason. */
export const isRefusal = (error, reason) => error.answer?.reasons?.includes(reason) ?? false;

/** A template tag for paths, which percent-encodes each value: path`writers/${name}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** A path or an address, with those fields that are not empty as its query. */
export function withQuery(place, fields) {
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value)).toString();
  return query ? `${place}?${query}` : place;
}

export const get = async (place, query = {}) =>
  jsonOf(await request("GET", withQuery(place, query)));

export const getFile = async (place, query = {}) =>
  (await request("GET", withQuery(place, query))).blob();

/** Send `content` as JSON, if there is any. */
export async function send(method, place, content, conditions = {}) {
  const headers = { "Content-Type": "application/json", ...conditions };
  return jsonOf(await request(method, place, JSON.stringify(content), headers));
}

/**
 * Post a multipart form. An array gives its field several values, and empty fields are left out.
 */
export async function upload(place, fields) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat().filter(Boolean)) form.append(name, value);
  }
  return jsonOf(await request("POST", place, form));
}

/** A decoded image. Its URL holds it, because a plain address could not carry the token. */
export async function getImage(place) {
  const file = await getFile(place);
  const reader = new FileReader();
  const image = new Image();
  await new Promise((resolve, reject) => {
    Object.assign(image, { onload: resolve, onerror: () => reject(new ServiceError(NOT_OURS)) });
    reader.onload = () => (image.src = reader.result);
    reader.readAsDataURL(file);
  });
  return image;
}

const NOT_OURS = "Something other than the service answered. Check your connection, and try again.";

async function request(method, place, body, headers = {}) {
  const Authorization = `Bearer ${sessionStorage.getItem("token")}`;
  const response = await fetch(`v1/${place}`, {
    method,
    body,
    headers: { Authorization, ...headers },
  }).catch(() => {
    throw new ServiceError("The service did not answer. Check your connection, and try again.");
  });
  if (response.ok) return response;
  // A proxy in between sends its own errors, as a page or as JSON of another form.
  const answer = await response.json().catch(() => null);
  if (!answer?.reasons) throw new ServiceError(aboutProxy(response.status));
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  throw new ServiceError(asSentence(answer.error), answer);
}

function aboutProxy(status) {
  if (status === 413) {
    return "The files are too large for the server in between. Send fewer or smaller ones.";
  }
  return `The service cannot be reached just now (error ${status}). Try again in a moment.`;
}

function jsonOf(response) {
  return response.json().catch(() => {
    throw new ServiceError(NOT_OURS);
  });
}

/** With a capital and a full stop. A file's name at its start keeps its spelling. */
export function asSentence(text) {
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()).replace(/\.?$/, ".");
}
