// The labels that were given on the page. Each is kept here until the service has it.
import { jobPath, request } from "../base/api.js";
import { kept } from "../base/hooks.js";

export const FEWEST_NUMBERS = 10; // as in stencil_core/tuning

/**
 * `labels` are the `[node, label]` pairs that are not saved yet, and `given` all that were given since the page loaded.
 * A new set has a `kind`, or a set to `startFrom`. There may also be an `error`.
 */
const BLANK = { labels: [], given: new Map(), saves: 0, exists: false, isSaving: false };

/** By job, type and set. */
const drafts = kept("stencil-labels", {}, (all) => {
  const lasting = ({ labels, startFrom, kind, exists }) => ({ labels, startFrom, kind, exists });
  const unsaved = Object.entries(all).filter(([, { labels }]) => labels.length);
  return Object.fromEntries(unsaved.map(([key, draft]) => [key, lasting(draft)]));
});

const draftAt = (key) => ({ ...BLANK, ...drafts.get()[key] });
const change = (key, changes) => drafts.set({ ...drafts.get(), [key]: { ...draftAt(key), ...changes } });

export const setPath = (job, name, rest = "") => jobPath(job, `/labels/${encodeURIComponent(name)}${rest}`);

addEventListener("beforeunload", (event) => {
  // Those of a job that has been deleted can never be saved.
  const isWaiting = ({ labels, error }) => labels.length && error?.status !== 404;
  if (Object.values(drafts.get()).some(isWaiting)) event.preventDefault();
});
// Those that a reload interrupted, whichever view it opens.
Object.keys(drafts.get()).forEach(save);

/** The names of the sets that have labels waiting. */
export const useDraftNames = (job, type) =>
  Object.entries(drafts.use()).flatMap(([key, { labels }]) => {
    const [ofJob, ofType, name] = JSON.parse(key);
    return ofJob === job && ofType === type && labels.length ? [name] : [];
  });

/** `basis` has what the view knows of the set: whether it `exists`, and else its `kind` or what to `startFrom`. */
export function useLabelDraft(job, type, name, basis) {
  const key = JSON.stringify([job, type, name]);
  const without = (node) => draftAt(key).labels.filter(([other]) => other.node !== node.node);
  drafts.use();
  return {
    ...draftAt(key),
    discard: () => drafts.set({ ...drafts.get(), [key]: BLANK }),
    setStart(startFrom) {
      change(key, { startFrom });
      save(key);
    },
    withdraw(node) {
      const given = new Map(draftAt(key).given);
      given.delete(node.node);
      change(key, { labels: without(node), given, error: null });
      save(key);
    },
    give(node, label) {
      const labels = [...without(node), [{ node: node.node, name: node.name }, label]];
      change(key, { ...basis, labels, given: new Map(draftAt(key).given).set(node.node, label) });
      save(key);
    },
  };
}

/** The service fits a model to a set, so a new one must have labels that differ. */
function canFit({ labels, exists, startFrom, kind }) {
  const values = labels.flatMap(([, label]) => label ?? []);
  const areEnough = new Set(values).size > 1 && (kind !== "number" || values.length >= FEWEST_NUMBERS);
  return exists || startFrom || areEnough;
}

async function save(key) {
  const draft = draftAt(key);
  if (draft.isSaving || !draft.labels.length || !canFit(draft)) return;
  const [job, type, name] = JSON.parse(key);
  const body = {
    labels: Object.fromEntries(draft.labels.map(([{ node }, label]) => [node, label])),
    start_from: draft.startFrom,
    kind: draft.kind,
  };
  change(key, { isSaving: true, error: null });
  try {
    await request("PATCH", setPath(job, name), { params: { type }, body, waits: true });
  } catch (error) {
    return change(key, { isSaving: false, error: Object.assign(error, { retry: () => save(key) }) });
  }
  const later = draftAt(key).labels.filter((pair) => !draft.labels.includes(pair));
  change(key, { isSaving: false, exists: true, saves: draft.saves + 1, labels: later });
  save(key);
}
