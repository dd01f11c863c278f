// Numbers, times and names as people read them.

const SHORT_ID = 12;

export const count = (number) => Math.round(number).toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const fixed = (number, digits = 2) =>
  number
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
export const percent = (share) => `${fixed(100 * share, 0)}%`;
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);

export const nodeName = (node) => node.name || node.node;
export const shortId = (id) => id.slice(0, 6);
export const jobName = (job) => job.name ?? `Job ${shortId(job.id)}`;
export const jobKind = ({ kind, start_from: start }) =>
  ({ update: "Update", extension: "Extension" })[kind] ?? (start ? "Retraining" : "Training");
/** Enough to tell a job from the others of its name. */
export const jobLabel = (job) =>
  [job.name, `${jobKind(job)} ${shortId(job.id)}`, job.config.preset, moment(job.created_at)]
    .filter(Boolean)
    .join(" · ");
export const secondsOf = (job) => (new Date(job.finished_at) - new Date(job.started_at)) / 1000;

/** Where another of `nodes` has the same name: the id, or of a long one the part that differs. */
export function distinctId(node, nodes = []) {
  const isTwin = (other) => other.node !== node.node && other.type === node.type && nodeName(other) === nodeName(node);
  const others = nodes.filter(isTwin).map((other) => other.node);
  if (!others.length) return null;
  if (node.node.length <= SHORT_ID) return node.node;
  // From the start of the word in which they first differ, or as much of that as fits.
  const isShared = (length) => others.every((other) => other.startsWith(node.node.slice(0, length)));
  const differs = d3.range(node.node.length).find((index) => !isShared(index + 1)) ?? node.node.length;
  const word = node.node.slice(0, differs).search(/[\p{L}\p{N}]*$/u);
  const start = Math.max(word, differs - SHORT_ID / 2);
  return `${start ? "…" : ""}${shortened(node.node.slice(start), SHORT_ID)}`;
}

export function distinctName(node, nodes) {
  const id = distinctId(node, nodes);
  return id ? `${shortened(nodeName(node), 30)} (id ${id})` : nodeName(node);
}

const FOR_PROGRAMS = /\b(GET|POST|PUT|DELETE) \/|\bat \/\w|`stencil |\bjob=|asked by \//;
const UNREAD_GRAPH = /^Graph \w{32} could not be read\. (?=.)/; // the cause follows, and the id means nothing to a user

/** The service's words, less the sentences that tell a program what to call. The page has buttons for those. */
export function plainly(text) {
  const [cause, ...mends] = text.replace(UNREAD_GRAPH, "").split(/(?<=[.?]) (?=[A-Z`])/);
  return [cause, ...mends.filter((sentence) => !FOR_PROGRAMS.test(sentence))].join(" ");
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 4);
  return `${Number((size / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}
