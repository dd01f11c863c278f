// Two jobs side by side.
import { get, jobPath } from "../base/api.js";
import { jobLabel, jobName, shortId } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link } from "../base/router.js";
import { PALETTE } from "../base/theme.js";
import { Bars, Card, Dot, Problem, Select, Warnings } from "../parts/basics.js";
import { LossChart } from "../parts/loss-chart.js";
import { scoreText, Verdict } from "../parts/verdict.js";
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
      ${pair.every(Boolean) && html`<p class="card outcome" role="status">${outcome(pair)}</p>`}
      <div class="halves">
        ${sides.map((side, index) => html`<${Side} index=${index} ...${side} recent=${recent?.jobs ?? []} />`)}
      </div>
      ${pair.every(Boolean) && html`<${Comparison} pair=${pair} />`}
    </div>
  `;
}

const nameOf = (job) => (job.name ? `${job.name} ${shortId(job.id)}` : jobName(job));

// What these baselines score depends on the held-out data, and on nothing that a job chooses.
const OF_THE_DATA = ["commonest_class", "popular", "item_cosine", "features"];

function whyNotComparable(pair) {
  const differ = (read) => read(pair[0]) !== read(pair[1]);
  const differIn = (read) => differ(({ metrics }) => read(metrics.evaluation));
  const hasDigests = pair.every(({ metrics }) => metrics.labels_digest);
  if (differ(({ job }) => job.target) || differ(({ job }) => job.predict)) return "different tasks";
  if (hasDigests) return differ(({ metrics }) => metrics.labels_digest) && "different labels";
  // The description of a hold-out also has its size, and the preset that was fitted.
  const method = (evaluation) => evaluation.held_out.replace(/[\d,]+|'[^']*'/g, "");
  if (differIn((evaluation) => evaluation.metric) || differIn(method)) return "different tasks";
  if (!differ(({ job }) => job.graph_id)) return false;
  const readers = [(one) => one.cases, ...OF_THE_DATA.map((name) => (one) => one.baselines[name]?.toFixed(3))];
  return readers.some(differIn) && "different data";
}

function outcome(pair) {
  const [first, second] = pair.map(({ metrics }) => metrics?.evaluation);
  const unscored = pair.find(({ metrics }) => !metrics?.evaluation);
  if (unscored) return `Which is better cannot be said, since ${nameOf(unscored.job)} has no evaluation of its own.`;
  const obstacle = whyNotComparable(pair);
  if (obstacle) return `These do not compare, since they were scored on ${obstacle}.`;
  const [better, worse] = first.score >= second.score ? pair : pair.toReversed();
  const scores = [better, worse].map(({ metrics }) => scoreText(metrics.evaluation.score)).join(" against ");
  // Two standard errors of a share, which is the most that a mean of scores from 0 to 1 can have.
  const noise = 2 * Math.sqrt((first.score * (1 - first.score)) / Math.min(first.cases, second.cases));
  const caveat = pair[0].job.graph_id === pair[1].job.graph_id ? "" : " They were given different uploads.";
  const name = nameOf(better.job);
  if (Math.abs(first.score - second.score) <= noise)
    return `${name} is level or a little ahead in ${first.metric}, ${scores}, which may be chance.${caveat}`;
  return `${name} is better in ${first.metric}: ${scores}.${caveat}`;
}

function Side({ index, data, error, recent }) {
  const job = data?.job;
  const label = ["First job", "Second job"][index];
  const jobs = !job || recent.some((other) => other.id === job.id) ? recent : [job, ...recent];
  const options = jobs.map((other) => [other.id, jobLabel(other)]);
  return html`
    <section class="card" aria-label=${label}>
      <${Select} aria-label="Choose the ${label.toLowerCase()}" options=${[["", "Choose a job…"], ...options]}
        value=${job?.id ?? ""} onChange=${(id) => go(changed({ ["ab"[index]]: id }))} />
      <${Problem} error=${error} />
      ${job && html`
        <div class="row">
          <${Dot} colour=${PALETTE[index]} />
          <h2 class="clip"><a href=${link(jobPath(job.id))}>${nameOf(job)}</a></h2>
          <${Status} job=${job} />
        </div>
        <${Progress} job=${job} />
        <${Problem} error=${job.error && new Error(job.error)} />
        ${data.metrics?.evaluation && html`
          <${Verdict} evaluation=${data.metrics.evaluation} colour=${PALETTE[index]} />
        `}
        ${data.metrics && html`
          <h3>Metapaths</h3>
          <${Bars} rows=${d3.sort(weights(data.metrics, PALETTE[index]), (row) => row.name)} />
        `}
        <${Warnings} warnings=${job.warnings} />
      `}
    </section>
  `;
}

function Comparison({ pair }) {
  const areScored = pair.every(({ metrics }) => metrics?.evaluation);
  const isOneName = pair[0].job.name === pair[1].job.name;
  const names = pair.map(({ job }) => (isOneName ? shortId(job.id) : nameOf(job)));
  const curves = pair.map(({ curve }, index) => ({ name: names[index], ...curve }));
  const rows = (describe) => {
    const [first, second] = pair.map(describe);
    const sides = [new Map(first), new Map(second)];
    const all = [...new Map([...first, ...second]).keys()];
    return all.map((name) => [name, ...sides.map((side) => side.get(name))]).filter((row) => row[1] ?? row[2]);
  };
  const differences = rows(({ job }) => [
    ["graph", shortId(job.graph_id)],
    ["target", job.target],
    ...job.metapaths.map((name) => [name, "used"]),
    ["recommends", job.predict],
    ["started from", job.start_from && shortId(job.start_from)],
    ["built on", job.extends && shortId(job.extends)],
    ...settings(job),
  ]).filter((row) => row[1] !== row[2]);
  return html`
    <div class="halves">
      <${Card} title="Results" note=${areScored && whyNotComparable(pair) && "The scores do not compare"}>
        <${Table} names=${names} rows=${rows(({ job, metrics }) => results(job, metrics))}
          blank="Neither job has succeeded." />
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
