// Two jobs side by side.
import { get, jobPath } from "../base/api.js";
import { jobName, moment } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link } from "../base/router.js";
import { PALETTE } from "../base/theme.js";
import { Bars, Card, Dot, Problem, Select, Warnings } from "../parts/basics.js";
import { LossChart } from "../parts/loss-chart.js";
import { results, settings, weights } from "./figures.js";
import { useJob } from "./follow.js";
import { Progress, Status } from "./status.js";

export function ComparePage({ params }) {
  useTitle("Compare");
  const { data: recent } = useLoad((signal) => get("jobs", { params: { limit: 200 }, signal }), []);
  const sides = [useJob(params.a), useJob(params.b)];
  const pair = sides.map((side) => side.data);
  return html`
    <div class="page">
      <header class="heading"><h1>Compare</h1></header>
      <div class="halves">
        ${sides.map((side, index) => html`<${Side} index=${index} ...${side} recent=${recent?.jobs ?? []} />`)}
      </div>
      ${pair.every(Boolean) && html`<${Comparison} pair=${pair} />`}
    </div>
  `;
}

function Side({ index, data, error, recent }) {
  const job = data?.job;
  const label = ["First job", "Second job"][index];
  const jobs = !job || recent.some((other) => other.id === job.id) ? recent : [job, ...recent];
  const options = jobs.map((other) => [
    other.id,
    `${jobName(other)} · ${other.config.preset} · ${moment(other.created_at)}`,
  ]);
  return html`
    <section class="card" aria-label=${label}>
      <${Select} aria-label="Choose the ${label.toLowerCase()}" options=${[["", "Choose a job…"], ...options]}
        value=${job?.id ?? ""} onChange=${(id) => go(changed({ ["ab"[index]]: id }))} />
      <${Problem} error=${error} />
      ${job && html`
        <div class="row">
          <${Dot} colour=${PALETTE[index]} />
          <h2 class="clip"><a href=${link(jobPath(job.id))}>${jobName(job)}</a></h2>
          <${Status} job=${job} />
        </div>
        <${Progress} job=${job} />
        <${Problem} error=${job.error && new Error(job.error)} />
        ${data.metrics && html`<${Bars} rows=${d3.sort(weights(data.metrics, PALETTE[index]), (row) => row.name)} />`}
        <${Warnings} warnings=${job.warnings} />
      `}
    </section>
  `;
}

function Comparison({ pair }) {
  const names = pair.map(({ job }) => jobName(job));
  const curves = pair.map(({ curve }, index) => ({ name: names[index], ...curve }));
  const rows = (describe) => {
    const [first, second] = pair.map(describe);
    const others = new Map(second);
    return first.map(([name, value]) => [name, value, others.get(name)]).filter((row) => row[1] ?? row[2]);
  };
  const differences = rows(({ job }) => [
    ["graph", job.graph_id.slice(0, 8)],
    ["target", job.target],
    ...settings(job),
  ]).filter((row) => row[1] !== row[2]);
  return html`
    <div class="halves">
      <${Card} title="Results">
        <${Table} names=${names} rows=${rows(({ metrics }) => results(metrics))} blank="Neither job has succeeded." />
      <//>
      <${Card} title="Settings that differ"><${Table} names=${names} rows=${differences} blank="None." /><//>
    </div>
    ${curves.some((curve) => curve.steps.length) && html`<${Card} title="Loss"><${LossChart} curves=${curves} /><//>`}
  `;
}

function Table({ names, rows, blank }) {
  if (!rows.length) return html`<p class="muted">${blank}</p>`;
  return html`
    <table class="comparison">
      <thead>
        <tr>
          <td></td>
          ${names.map((name, index) => html`<th class="clip"><${Dot} colour=${PALETTE[index]} /> ${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(([name, ...values]) => html`
          <tr><th scope="row">${name}</th>${values.map((value) => html`<td>${value ?? "–"}</td>`)}</tr>
        `)}
      </tbody>
    </table>
  `;
}
