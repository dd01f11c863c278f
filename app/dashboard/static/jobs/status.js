import { isUnfinished } from "../base/api.js";
import { count, duration } from "../base/format.js";
import { html } from "../base/html.js";

const PHASES = {
  queued: "Starting",
  reading: "Reading the graph",
  choosing: "Choosing metapaths",
  preparing: "Preparing",
  embedding: "Computing vectors",
  scoring: "Scoring",
  factorising: "Learning the relations",
  ranking: "Fitting the recommender",
  storing: "Storing vectors",
};
const COUNTED_PHASES = ["factorising", "ranking"];

export const Status = ({ job }) => html`<span class="status ${job.status}">${job.status}</span>`;

export function Progress({ job }) {
  if (!isUnfinished(job)) return null;
  const { phase, step, steps, seconds_left: left, waiting_for: need } = job.progress;
  if (need) return html`<div class="progress">Waiting for ${need}</div>`;
  const isTraining = job.status === "running" && phase === "training";
  const isCounted = isTraining || (job.status === "running" && COUNTED_PHASES.includes(phase) && steps > 0);
  const place = isCounted && `${count(step)} of ${count(steps)}`;
  const doing = isTraining ? `Step ${place}` : `${PHASES[phase] ?? "Working"}${place ? `: step ${place}` : ""}`;
  const most = isTraining && job.config.early_stopping ? "up to " : "";
  return html`
    <div class="progress">
      <span>${doing}</span>
      ${isCounted && left != null && html`<span>${most}${duration(Math.ceil(left)).replace(".0", "")} left</span>`}
      <span class="meter ${isCounted ? "" : "busy"}" role="progressbar" aria-label="Progress"
        aria-valuemax=${steps} aria-valuenow=${isCounted ? step : undefined}>
        <i style=${{ width: isCounted ? `${(100 * step) / steps}%` : undefined }}></i>
      </span>
    </div>
  `;
}
