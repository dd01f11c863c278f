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

export const Status = ({ job }) => html`<span class="status ${job.status}">${job.status}</span>`;

export function Progress({ job }) {
  if (!isUnfinished(job)) return null;
  const { phase, step, steps, seconds_left: left, waiting_for: need } = job.progress;
  if (need) return html`<div class="progress">Waiting for ${need}</div>`;
  const isTraining = job.status === "running" && phase === "training";
  const doing = isTraining ? `Step ${count(step)} of ${count(steps)}` : (PHASES[phase] ?? "Working");
  const most = job.config.early_stopping ? "up to " : "";
  return html`
    <div class="progress">
      <span>${doing}</span>
      ${isTraining && left != null && html`<span>${most}${duration(Math.ceil(left)).replace(".0", "")} left</span>`}
      <span class="meter ${isTraining ? "" : "busy"}" role="progressbar" aria-label="Progress"
        aria-valuemax=${steps} aria-valuenow=${isTraining ? step : undefined}>
        <i style=${{ width: isTraining ? `${(100 * step) / steps}%` : undefined }}></i>
      </span>
    </div>
  `;
}
