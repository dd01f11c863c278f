// Calls the service. Paths are relative, so that it may sit under a proxy's prefix.
import { shared } from "./hooks.js";

const KEY_ITEM = "stencil-key";
const RETRY_MS = 2000;

/** While the service wants a key: `{ wasWrong, answered, answer(key) }`. */
export const keyQuestion = shared(null);
export const hasKey = shared(KEY_ITEM in sessionStorage);
/** While the service does not answer: why. */
export const outage = shared(null);

export const isUnfinished = ({ status }) => status === "queued" || status === "running";
export const jobPath = (id, rest = "") => `jobs/${encodeURIComponent(id)}${rest}`;
export const graphPath = (id, rest = "") => `graphs/${encodeURIComponent(id)}${rest}`;

export const get = async (path, options) => (await request("GET", path, options)).json();
export const post = async (path, options) => (await request("POST", path, options)).json();

/** Asks for the key where one is needed. A GET also waits out an outage, since it is safe to repeat. */
export async function request(method, path, { params, body, ...options } = {}) {
  const isRaw = body === undefined || body instanceof FormData || body instanceof Blob;
  const content = isRaw ? body : new Blob([JSON.stringify(body)], { type: "application/json" });
  for (;;) {
    const key = sessionStorage.getItem(KEY_ITEM);
    const headers = key ? { Authorization: `Bearer ${asBytes(key)}` } : {};
    const reply = await fetch(path + query(params), { method, headers, body: content, ...options }).catch(() => null);
    options.signal?.throwIfAborted();
    const isDown = !reply || [502, 503, 504].includes(reply.status);
    if (!isDown) outage.set(null);
    if (reply?.ok) return reply;
    if (reply?.status === 401) {
      if (key === sessionStorage.getItem(KEY_ITEM)) await askForKey(Boolean(key));
    } else if (isDown && method === "GET") {
      outage.set(await detailOf(reply));
      await sleep(RETRY_MS, options.signal);
    } else {
      throw new Error(await detailOf(reply));
    }
  }
}

/** Follows a graph, a map or clusters from its first answer until it has succeeded. */
export async function untilDone(task, path, options, onUpdate) {
  for (let wait = 150; isUnfinished(task); wait = Math.min(wait * 1.5, 1000)) {
    onUpdate?.(task);
    await sleep(wait, options.signal);
    task = await get(path, options);
  }
  if (task.status !== "succeeded") throw new Error(task.error ?? `It was ${task.status}.`);
  return task;
}

/** Server-sent events, read through `fetch` because `EventSource` cannot send the key. */
export async function* events(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

export async function sleep(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal?.throwIfAborted();
}

/** A query string without the values that are not set. */
export function query(params = {}) {
  const given = Object.entries(params).filter(([, value]) => ![undefined, null, false, ""].includes(value));
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function forgetKey() {
  sessionStorage.removeItem(KEY_ITEM);
  location.reload();
}

function askForKey(wasWrong) {
  if (!keyQuestion.get()) {
    const { promise, resolve } = Promise.withResolvers();
    const answer = (key) => {
      sessionStorage.setItem(KEY_ITEM, key);
      hasKey.set(true);
      keyQuestion.set(null);
      resolve();
    };
    keyQuestion.set({ wasWrong, answered: promise, answer });
  }
  return keyQuestion.get().answered;
}

// A header holds bytes, and the service compares those of UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function detailOf(reply) {
  if (!reply) return "The service is not answering.";
  const problem = await reply.json().catch(() => null);
  return problem?.detail ?? `The service answered with status ${reply.status}.`;
}
