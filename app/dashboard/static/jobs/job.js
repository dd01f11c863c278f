import { get, graphPath, isUnfinished, jobPath } from "../base/api.js";
import { count, jobName } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { go, link } from "../base/router.js";
import { Bars, Card, DeadEnd, Facts, Problem, Waiting, Warnings } from "../parts/basics.js";
import { LossChart } from "../parts/loss-chart.js";
import { Schema } from "../parts/schema.js";
import { JobActions } from "./actions.js";
import { details, results, settings, weights } from "./figures.js";
import { useJob } from "./follow.js";
import { JobHeading } from "./heading.js";
import { Progress } from "./status.js";

export function JobPage({ id }) {
  const { data, error } = useJob(id);
  useTitle(data ? jobName(data.job) : "Job");
  if (error) return html`<${DeadEnd} error=${error} />`;
  if (!data) return html`<${Waiting} />`;
  const { job, metrics, curve } = data;
  const related = (other) => other && html`<a href=${link(jobPath(other))}>${other}</a>`;
  const origins = Object.entries({ Extends: related(job.extends), "Started from": related(job.start_from) });
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Overview">
        <a class="button" href=${link("compare", { a: job.id })}>Compare</a>
        ${!job.extends && html`<a class="button" href=${link("new", { from: job.id })}>Train again</a>`}
        <${JobActions} job=${job} onDeleted=${() => go(link(""))} />
      <//>
      ${isUnfinished(job) && html`<div class="card"><${Progress} job=${job} /></div>`}
      <${Problem} error=${job.error && new Error(job.error)} />
      ${metrics && html`<${Results} job=${job} metrics=${metrics} />`}
      <${Warnings} warnings=${job.warnings} />
      <div class="columns">
        <${Card} title="Loss"><${Loss} job=${job} curve=${curve} /><//>
        <${Metapaths} job=${job} metrics=${metrics} />
        <${GraphCard} job=${job} />
        <${Card} title="Details">
          <${Facts} facts=${[...details(job), ...origins]} />
          <details><summary>Settings</summary><${Facts} facts=${settings(job)} /></details>
        <//>
      </div>
    </div>
  `;
}

const Results = ({ job, metrics }) => html`
  <section class="card results" aria-label="Results">
    <${Facts} kind="figures" facts=${results(metrics)} />
    <small>
      ${
        metrics.scored_nodes
          ? `Scores are out of 100, on ${count(metrics.scored_nodes)} labelled nodes. Training never saw the labels.`
          : job.extends
            ? "An extension is not scored."
            : "This job has no scores. They need labels on the target type."
      }
    </small>
    <a class="button primary" href=${link(jobPath(job.id, "/explore"))}>See the map</a>
  </section>
`;

function Loss({ job, curve }) {
  if (curve.steps.length) return html`<${LossChart} curves=${[{ name: "Loss", ...curve }]} />`;
  const isComing = isUnfinished(job) && job.config.steps && !job.extends;
  const remark = isComing ? "The curve appears when training starts." : "There are no training steps to show.";
  return html`<p class="blank">${remark}</p>`;
}

const Metapaths = ({ job, metrics }) => html`
  <${Card} title="Metapaths" note=${metrics && "Share of each vector"}>
    ${metrics && html`<${Bars} rows=${weights(metrics)} />`}
    ${!metrics && html`<ul class="bars">${job.metapaths.map((name) => html`<li><span>${name}</span></li>`)}</ul>`}
    ${!metrics && html`
      <small>${job.metapaths.length ? "They get their weights when the job succeeds." : "None chosen yet."}</small>
    `}
  <//>
`;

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
