// A view's whole state is in the address after its #, so that a link can be shared.
import { query } from "./api.js";
import { shared } from "./hooks.js";
import { followHistory } from "./scroll.js";

const lastParams = new Map();

export const route = shared(read());
addEventListener("hashchange", arrive);
followHistory(true);

export const link = (path, params) => `#/${path}${query(params)}`;
/** A link to this view with some of its parameters changed. */
export const changed = (changes) => link(route.get().path, { ...route.get().params, ...changes });
/** A link to a view as it was left. */
export const resumed = (path) => link(path, lastParams.get(path));

export function go(address) {
  location.hash = address;
  arrive();
}

/** As `go`, but with no step for the Back button. */
export function replace(address) {
  history.replaceState(history.state, "", address);
  route.set(read());
}

/** A parameter that holds JSON. An address may be cut short, or edited. */
export function jsonParam(text, otherwise) {
  try {
    const value = JSON.parse(text);
    return value.constructor === otherwise.constructor ? value : otherwise;
  } catch {
    return otherwise;
  }
}

function arrive() {
  const next = read();
  followHistory(next.path !== route.get().path);
  route.set(next);
}

function read() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  lastParams.set(path, Object.fromEntries(new URLSearchParams(search)));
  return { path, params: lastParams.get(path) };
}
