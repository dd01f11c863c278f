// Calls the service, and is the one place that deals with a failed request. Paths are relative, so that the service
// may sit under a proxy's prefix.
import { plainly } from "./format.js";
import { shared } from "./hooks.js";

const KEY_ITEM = "stencil-key";
const [RETRY_MS, SLOW_MS, FIRST_DEADLINE_MS] = [2000, 4000, 10_000];
const FEW_TRIES = 3;
const AWAY = [502, 503, 504];

/** While the service wants a key: `{ wasWrong, answered, answer(key) }`. */
export const keyQuestion = shared(null);
export const hasKey = shared(KEY_ITEM in sessionStorage);
/** Whether the key only reads; null until the service has said. */
export const onlyReads = shared(null);
/** While some request gets no answer: why. */
export const outage = shared(null);
const troubles = new Map();

export const isUnfinished = ({ status }) => status === "queued" || status === "running";
export const jobPath = (id, rest = "") => `jobs/${encodeURIComponent(id)}${rest}`;
export const graphPath = (id, rest = "") => `graphs/${encodeURIComponent(id)}${rest}`;

export const get = (path, options) => request("GET", path, { isRead: true, ...options });
/** A POST that changes nothing. */
export const ask = (path, body, options) => request("POST", path, { isRead: true, body, ...options });
export const post = (path, options) => request("POST", path, options);

/**
 * Gives the answer's JSON, or what `read` makes of it, and asks for the key where one is needed.
 * A request that fails or hangs is sent again: a read until the service is back, and a change a few times, under one
 * Idempotency-Key. A change that `waits` is treated as a read is. An error has the `status`.
 */
export async function request(method, path, { params, body, signal, isRead, waits, read = json, ...options } = {}) {
  const isRaw = body === undefined || body instanceof FormData || body instanceof Blob;
  const content = isRaw ? body : new Blob([JSON.stringify(body)], { type: "application/json" });
  const isLong = read !== json || (body && (isRaw || content.size > 2 ** 20));
  const token = crypto.getRandomValues(new Uint32Array(4)).join("-");
  try {
    for (let tries = 1, deadline = FIRST_DEADLINE_MS; ; tries++) {
      const key = sessionStorage.getItem(KEY_ITEM);
      const headers = {
        ...(key && { Authorization: `Bearer ${asBytes(key)}` }),
        ...(!isRead && { "Idempotency-Key": token }),
      };
      const timeout = isLong ? null : AbortSignal.timeout(deadline);
      const signals = AbortSignal.any([signal, timeout].filter(Boolean));
      const watch = setInterval(() => checkHealth(token, isLong), SLOW_MS);
      const { status, answer } = await fetch(path + query(params), {
        method,
        headers,
        body: content,
        signal: signals,
        ...options,
      })
        .then(async (reply) => ({ status: reply.status, answer: await (reply.ok ? read(reply) : detailOf(reply)) }))
        .catch(() => ({ answer: "The service is not answering." }))
        .finally(() => clearInterval(watch));
      signal?.throwIfAborted();
      if (status < 300 || (status === 404 && method === "DELETE")) return answer;
      if (status === 401) {
        if (key === sessionStorage.getItem(KEY_ITEM)) await askForKey(Boolean(key));
        continue;
      }
      if (!status) await requireUnchanged(body);
      const isAway = !status || AWAY.includes(status);
      if (status < 500 || (tries >= FEW_TRIES && !((isRead || waits) && isAway)))
        throw Object.assign(new Error(answer), { status });
      report(token, answer);
      if (timeout?.aborted) deadline *= 2; // so that work which is only slow gets to end
      await sleep(RETRY_MS, signal);
    }
  } finally {
    report(token, null);
  }
}

/** Follows a graph or an analysis from its first answer until it has succeeded. */
export async function untilDone(task, path, options) {
  for (let wait = 150; isUnfinished(task); wait = Math.min(wait * 1.5, 1000)) {
    await sleep(wait, options.signal);
    task = await get(path, options);
  }
  if (task.status !== "succeeded") throw new Error(task.error ?? `It was ${task.status}.`);
  return task;
}

/** Has a worker make a job's map, clusters, duplicates or outliers, unless it has. */
export async function analysis(job, method, params, signal) {
  const path = jobPath(job, `/${method}`);
  const first = await (onlyReads.get() ? madeBefore(path, params, signal) : ask(path, undefined, { params, signal }));
  return untilDone(first, path, { params: { ...params, k: first.k, size: first.size, limit: first.limit }, signal });
}

/** The analysis that was asked for, or else the newest of any size. */
async function madeBefore(path, params, signal) {
  for (const sizes of [{}, { size: null, k: null, limit: null }]) {
    try {
      return await get(path, { params: { ...params, ...sizes }, signal });
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  const message = "Nobody has had this made yet, and your key only reads. It shows once a full key has opened it.";
  throw Object.assign(new Error(message), { status: 403 });
}

export async function checkAccess() {
  const access = await get("access").catch(() => null); // each view reports its own failure
  onlyReads.set(Boolean(access?.only_reads));
}

export async function sleep(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal?.throwIfAborted();
}

/** A query string without the values that are not set. A list repeats its key. */
export function query(params = {}) {
  const given = Object.entries(params)
    .flatMap(([key, value]) => [value].flat().map((one) => [key, one]))
    .filter(([, value]) => ![undefined, null, false, ""].includes(value));
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function forgetKey() {
  sessionStorage.removeItem(KEY_ITEM);
  location.reload();
}

function report(token, trouble) {
  if (trouble) troubles.set(token, trouble);
  else troubles.delete(token);
  outage.set([...troubles.values()][0] ?? null);
}

/** An upload or a download may rightly be slow, so for those the service is asked whether it is there. */
async function checkHealth(token, isLong) {
  if (!isLong) return report(token, troubles.get(token) ?? "The service is slow to answer.");
  const probe = Symbol();
  const reply = await fetch("health", { signal: AbortSignal.timeout(SLOW_MS) }).catch(() => null);
  if (reply?.ok) return;
  report(probe, "The service is not answering.");
  setTimeout(() => report(probe, null), SLOW_MS);
}

/** A browser will not send a file that was saved anew after it was picked, and that looks like an outage. */
async function requireUnchanged(body) {
  const files = (body instanceof FormData ? [...body.values()] : [body]).filter((one) => one instanceof File);
  for (const file of files) {
    try {
      await file.slice(0, 1).arrayBuffer();
    } catch {
      const message = `'${file.name}' has changed or moved since you added it. Add it again.`;
      throw Object.assign(new Error(message), { status: 400 });
    }
  }
}

function askForKey(wasWrong) {
  if (!keyQuestion.get()) {
    const { promise, resolve } = Promise.withResolvers();
    const answer = (key) => {
      sessionStorage.setItem(KEY_ITEM, key);
      hasKey.set(true);
      keyQuestion.set(null);
      resolve();
      if (onlyReads.get() !== null) checkAccess();
    };
    keyQuestion.set({ wasWrong, answered: promise, answer });
  }
  return keyQuestion.get().answered;
}

// A header holds bytes, and the service compares those of UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));
const json = (reply) => (reply.status === 204 ? null : reply.json());

async function detailOf(reply) {
  const problem = await reply.json().catch(() => null);
  if (problem?.detail) return plainly(problem.detail);
  if (reply.status === 413) return "That is more than the proxy before the service lets through.";
  return AWAY.includes(reply.status)
    ? "The service is not answering."
    : `The service failed, with status ${reply.status}.`;
}
