import { get, graphPath, isUnfinished, jobPath, onlyReads } from "../base/api.js";
import { count, jobName } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { go, link } from "../base/router.js";
import { ForecastOffer } from "../forecasts/offer.js";
import { Bars, Card, DeadEnd, Facts, Problem, Waiting, Warnings } from "../parts/basics.js";
import { LossChart } from "../parts/loss-chart.js";
import { Schema } from "../parts/schema.js";
import { JobActions } from "./actions.js";
import { details, results, settings, weights } from "./figures.js";
import { useJob } from "./follow.js";
import { JobHeading } from "./heading.js";
import { Progress } from "./status.js";
import { JobVerdict } from "./verdict.js";

export function JobPage({ id }) {
  const { data, error } = useJob(id);
  useTitle(data ? jobName(data.job) : "Job");
  if (error) return html`<${DeadEnd} error=${error} />`;
  if (!data) return html`<${Waiting} />`;
  const { job, metrics, curve } = data;
  const related = (other) => other && html`<a href=${link(jobPath(other))}>${other}</a>`;
  const origins = Object.entries({ "Built on": related(job.extends), "Started from": related(job.start_from) });
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Overview">
        <a class="button" href=${link("compare", { a: job.id })}>Compare</a>
        ${!onlyReads.get() && html`<${Again} job=${job} />`}
        <${JobActions} job=${job} onDeleted=${() => go(link(""))} />
      <//>
      ${isUnfinished(job) && html`<div class="card"><${Progress} job=${job} /></div>`}
      <${Problem} error=${job.error && new Error(job.error)} />
      ${metrics && html`
        <${JobVerdict} job=${job}>
          <div class="row wrap">
            ${job.predict && html`
              <a class="button primary" href=${link(jobPath(job.id, "/recommend"))}>See recommendations</a>
            `}
            <a class="button ${job.predict ? "" : "primary"}" href=${link(jobPath(job.id, "/explore"))}>See the map</a>
          </div>
        <//>
        <${ForecastOffer} job=${job} />
        <${Results} job=${job} metrics=${metrics} />
      `}
      <${Warnings} warnings=${job.warnings} />
      <div class="columns">
        <div>
          <${Loss} job=${job} curve=${curve} />
          <${GraphCard} job=${job} />
        </div>
        <div>
          ${job.metapaths.length > 0 && html`<${Metapaths} job=${job} metrics=${metrics} />`}
          <${Card} title="Details">
            <${Facts} facts=${[...details(job), ...origins]} />
            <details><summary>Settings</summary><${Facts} facts=${settings(job)} /></details>
          <//>
        </div>
      </div>
    </div>
  `;
}

/** A change that did not succeed has no graph to train on, so it is sent again. */
function Again({ job }) {
  const isLostChange = job.extends && ["failed", "cancelled"].includes(job.status);
  return isLostChange
    ? html`<a class="button" href=${link(jobPath(job.extends, "/changes"))}>Send the change again</a>`
    : html`<a class="button" href=${link("new", { from: job.id })}>Train again</a>`;
}

const Results = ({ job, metrics }) => html`
  <section class="card" aria-label="Results">
    <${Facts} kind="figures" facts=${results(job, metrics)} />
    ${metrics.scored_nodes > 0 && html`
      <small>
        Scores are out of 100, on ${count(metrics.scored_nodes)} labelled nodes. Training never saw the labels.
      </small>
    `}
    ${Object.values(metrics.removed_nodes ?? {}).some(Boolean) && html`
      <p>
        Removed nodes stay in storage for as long as any job holds them. <a
        href=${link(jobPath(job.id, "/changes"), { at: "history" })}>Delete the earlier jobs</a> to have them erased.
      </p>
    `}
  </section>
`;

function Loss({ job, curve }) {
  const curves = [{ name: "Loss", ...curve }];
  if (curve.steps.length) return html`<${Card} title="Loss"><${LossChart} curves=${curves} /><//>`;
  const isComing = isUnfinished(job) && job.progress.steps > 0;
  return isComing && html`<${Card} title="Loss"><p class="blank loss">The curve appears when training starts.</p><//>`;
}

function Metapaths({ job, metrics }) {
  if (metrics) {
    return html`<${Card} title="Metapaths" note="Share of each vector"><${Bars} rows=${weights(metrics)} /><//>`;
  }
  return html`
    <${Card} title="Metapaths" note=${isUnfinished(job) && "Weights come at the end"}>
      <ul class="bars">${job.metapaths.map((name) => html`<li><span>${name}</span></li>`)}</ul>
    <//>
  `;
}

function GraphCard({ job }) {
  // A job may be submitted before its graph is read.
  const inputs = [job.graph_id, job.status === "queued"];
  const { last: graph, error } = useLoad((signal) => get(graphPath(job.graph_id), { signal }), inputs);
  return html`
    <${Card} title="Graph">
      <${Problem} error=${error} />
      ${graph?.status === "succeeded" && html`<${Schema} graph=${graph} target=${job.target} />`}
      ${graph && graph.status !== "succeeded" && html`<p class="blank">The graph has not been read.</p>`}
    <//>
  `;
}
