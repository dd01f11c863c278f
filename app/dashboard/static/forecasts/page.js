// Questions about the future: asking one, how far to trust it, and its answers.
import { useState } from "preact/hooks";
import { setPath } from "../answers/label-drafts.js";
import { get, jobPath, onlyReads, request, sleep } from "../base/api.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { go, link, route } from "../base/router.js";
import { GRAPH_LABELS, isForecast } from "../explore/view.js";
import { JobHeading, ofFinishedJob } from "../jobs/heading.js";
import { Card, ONLY_READS, Problem, Select, Waiting, Warnings } from "../parts/basics.js";
import { Dialog } from "../parts/dialogs.js";
import { Backtest } from "./backtest.js";
import { QuestionForm } from "./question.js";
import { Ranking } from "./ranking.js";
import { questionText } from "./wording.js";

const POLL_MS = 700;

const here = (params) => link(route.get().path, params);

export const ForecastPage = ofFinishedJob("Forecast", ({ job, labelSets, params, reload }) => {
  const { data, error } = useLoad((signal) => get(jobPath(job.id, "/tables"), { signal }), []);
  const [isDeleting, setDeleting] = useState(false);
  const forecasts = labelSets.filter(isForecast);
  const shown = shownIn(params, forecasts, job);
  const hasPast = data?.tables.length > 0;
  const canAsk = hasPast && !onlyReads.get();
  function show(forecast) {
    reload();
    go(here(forecast));
  }
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Forecast">
        ${forecasts.length > 0 && html`<${Chooser} forecasts=${forecasts} shown=${shown} />`}
        ${shown && canAsk && html`<a class="button" href=${here({ ask: true })}>Ask another</a>`}
        ${shown && shown.set !== GRAPH_LABELS && !onlyReads.get() && html`
          <button type="button" class="button" onClick=${() => setDeleting(true)}>Delete</button>
        `}
      <//>
      <${Problem} error=${error} />
      ${!data && !error && html`<${Waiting}>Reading the tables…<//>`}
      ${data && shown && html`
        <${Forecast} key=${JSON.stringify(shown)} ...${{ job, shown, params }} tables=${data.tables} />
      `}
      ${!shown && canAsk && html`
        <${QuestionForm} ...${{ job, labelSets, params }} tables=${data.tables} onAsked=${show} />
      `}
      ${data && !shown && !hasPast && html`<${NoPast} />`}
      ${!shown && hasPast && !canAsk && html`<${Warnings} warnings=${[ONLY_READS]} />`}
      ${isDeleting && shown && html`
        <${DeleteForecast} job=${job} shown=${shown} onDeleted=${() => show({})} onClose=${() => setDeleting(false)} />
      `}
    </div>
  `;
});

/** The `type` and the `set` that the address names, or else the newest. While a question is asked, there is none. */
function shownIn(params, forecasts, job) {
  if (params.set) return { type: params.type ?? job.target, set: params.set };
  return params.ask || !forecasts.length ? null : { type: forecasts[0].type, set: forecasts[0].name };
}

function Chooser({ forecasts, shown }) {
  const hasSeveralTypes = new Set(forecasts.map((one) => one.type)).size > 1;
  const options = forecasts.map(({ type, name }) => [
    JSON.stringify({ type, set: name }),
    hasSeveralTypes ? `${type}: ${name}` : name,
  ]);
  return html`
    <${Select} aria-label="Question" options=${shown ? options : [["", "A new question"], ...options]}
      value=${shown ? JSON.stringify(shown) : ""} onChange=${(value) => go(here(JSON.parse(value)))} />
  `;
}

function Forecast({ job, shown, tables, params }) {
  const { last: set, error } = useLoad(async (signal, publish) => {
    for (;;) {
      const answer = await get(setPath(job.id, shown.set), { params: { type: shown.type, scores: true }, signal });
      if (!isForecast(answer)) throw new Error(`The label set “${shown.set}” is not about the future. See Labels.`);
      if (answer.status !== "improving") return answer;
      publish(answer);
      await sleep(POLL_MS, signal);
    }
  }, []);
  if (error) return html`<${Problem} error=${error} />`;
  if (!set) return html`<${Waiting} />`;
  const doing = set.scores ? "Learning again. The earlier model answers meanwhile." : "Learning from the past…";
  return html`
    <h2 class="question">
      ${set.outcome ? questionText(set.type, set.outcome) : `${set.name}, from dated examples of each ${set.type}`}
    </h2>
    <${Problem} error=${set.error && new Error(set.error)} />
    ${set.status === "improving" && html`<div class="card"><${Waiting}>${doing}<//></div>`}
    ${set.scores && html`<${Backtest} set=${set} /><${Ranking} ...${{ job, set, tables, params }} />`}
  `;
}

const NoPast = () => html`
  <${Card} title="Ask about the future">
    <p class="muted">
      That takes a table with a time and a key to a node, such as orders with their dates and customers. This job has
      none. In a new job's mapping, give such a table its <code>time</code> column.
    </p>
  <//>
`;

function DeleteForecast({ job, shown, onDeleted, onClose }) {
  const remove = () => request("DELETE", setPath(job.id, shown.set), { params: { type: shown.type } }).then(onDeleted);
  return html`
    <${Dialog} title="Delete “${shown.set}”?" submit="Delete it" dismiss="Keep it" kind="danger" onSubmit=${remove}
      onClose=${onClose}>
      <p class="muted">Its model and any examples that you gave it go, and programs can no longer ask it.</p>
    <//>
  `;
}
