// The entries of a name's log, in words.
import { count, counted, moment, shortId } from "../base/format.js";
import { html } from "../base/html.js";

const VERBS = ["added", "changed", "removed"];
const NAME_EVENTS = ["labels", "pin", "unpin", "deletion"];
const KINDS = { training: "Training", extension: "Extension", update: "Update", sync: "Sync", catch_up: "Catch-up" };

const listed = (texts) => new Intl.ListFormat("en").format(texts);
const numbered = (numbers) => listed(d3.sort(numbers).map((number) => `#${number}`));

/** Each is `{ job, entry }`, newest first, and may lack either: a job may have no log, and an entry no job. */
export function historyRows(jobs, entries) {
  const isOfJob = (entry) => !NAME_EVENTS.includes(entry.kind);
  const byId = d3.index(jobs, (job) => job.id);
  const logged = withLabelsJoined(entries).map((entry) => ({ entry, job: isOfJob(entry) && byId.get(entry.job) }));
  const others = jobs.filter((job) => !logged.some((row) => row.job === job)).map((job) => ({ job }));
  return [...logged, ...others];
}

/** Each label that is given on a page is an entry, so a run of them for one set is told as one, from `first`. */
function withLabelsJoined(entries) {
  const joined = [];
  for (const entry of entries) {
    const later = joined.at(-1);
    if (entry.kind !== "labels" || later?.kind !== "labels" || later.label_set !== entry.label_set) {
      joined.push({ ...entry });
      continue;
    }
    later.first = entry.number;
    for (const verb of VERBS) later[verb] = { ...later[verb], labels: later[verb].labels + entry[verb].labels };
  }
  return joined;
}

export const EntryNumber = ({ entry }) =>
  entry && html`<code class="muted">#${entry.first ? `${entry.first}–` : ""}${entry.number}</code>`;

/** The heading of an entry that has no job to open. */
export function EntryTitle({ entry }) {
  const job = entry.job && shortId(entry.job);
  const titles = {
    labels: `Label set “${entry.label_set}”`,
    pin: entry.passed_over.length ? `Rolled back to ${job}` : `Held at ${job}`,
    unpin: "The pin was removed",
    deletion: `Deleted ${job}`,
  };
  return html`
    <span>${titles[entry.kind] ?? `${KINDS[entry.kind]} ${job}, since deleted`}</span>
    <small>${moment(entry.created_at)}</small>
  `;
}

function changeText(verb, { nodes, edges, labels }) {
  const parts = [
    ...Object.entries(nodes).map(([type, number]) => `${count(number)} ${type} node${number === 1 ? "" : "s"}`),
    edges > 0 && counted(edges, "edge"),
    labels > 0 && counted(labels, "label"),
  ].filter(Boolean);
  return parts.length > 0 && `${verb} ${listed(parts)}.`;
}

export function EntryChanges({ entry }) {
  if (!entry) return null;
  const isApplied = ["applied", "passed_over"].includes(entry.status);
  const changes = [
    changeText(entry.kind === "training" ? "Trained on" : "Added", entry.added),
    changeText("Changed", entry.changed),
    changeText("Removed", entry.removed),
  ].filter(Boolean);
  const sentences = [
    ...changes,
    !changes.length && isApplied && ["extension", "update", "sync"].includes(entry.kind) && "Changed no node or edge.",
    entry.replays.length > 0 && `Applied ${numbered(entry.replays)} to the new model.`,
    entry.passed_over.length > 0 && `It passed over ${numbered(entry.passed_over)}.`,
  ].filter(Boolean);
  return sentences.length > 0 && html`<small class="changes">${sentences.join(" ")}</small>`;
}
