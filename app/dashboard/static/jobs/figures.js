// A job's scores, costs and settings, as pairs of a name and its text.
import { bytes, count, duration, fixed, moment, percent, secondsOf } from "../base/format.js";
import { predictText } from "../parts/relations.js";

const SCORES = { micro_f1: "Micro-F1", macro_f1: "Macro-F1", nmi: "NMI", ari: "ARI" };

const shown = (value, format) => (value == null ? null : format(value));

const total = (byType) => count(d3.sum(Object.values(byType)));

export const results = (job, metrics = {}) => [
  ...Object.entries(SCORES).map(([key, name]) => [name, shown(metrics[key], (score) => fixed(100 * score, 1))]),
  ["New nodes", shown(metrics.new_nodes, total)],
  ["Changed nodes", shown(metrics.changed_nodes, total)],
  ["Removed nodes", shown(metrics.removed_nodes, total)],
  ["Cosine to the earlier vectors", shown(metrics.drift?.mean_cosine, (cosine) => fixed(cosine, 3))],
  ["Time", job.status === "succeeded" ? duration(secondsOf(job)) : null],
  ["Peak memory", shown(metrics.peak_memory_bytes, bytes)],
  ["Peak GPU memory", shown(metrics.peak_device_memory_bytes, bytes)],
];

export const details = (job) => [
  ["Id", job.id],
  ["Graph", job.graph_id],
  ["Target", job.target],
  ["Recommends", predictText(job.predict)],
  ["Ran on", job.device],
  ["Attempts", job.attempts > 1 ? count(job.attempts) : null],
  ["Submitted", moment(job.created_at)],
  ["Finished", shown(job.finished_at, moment)],
];

export const settings = ({ config }) => Object.entries(config).map(([key, value]) => [key, String(value)]);

export const weights = (metrics, colour) =>
  Object.entries(metrics.metapath_weights)
    .sort((first, second) => second[1] - first[1])
    .map(([name, share]) => ({ name, share, text: percent(share), colour }));
