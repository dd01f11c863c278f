import { useState } from "preact/hooks";
import { get, isUnfinished, jobPath, onlyReads, post, sleep } from "../base/api.js";
import { ago, count, counted, duration, jobKind, jobName, moment, secondsOf, shortId } from "../base/format.js";
import { useAction, useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link } from "../base/router.js";
import { ActionButton, DeadEnd, Problem, Waiting } from "../parts/basics.js";
import { predictText } from "../parts/relations.js";
import { ShortVerdict } from "../parts/verdict.js";
import { JobActions } from "./actions.js";
import { logOf, pins } from "./names.js";
import { Progress, Status } from "./status.js";

const PAGE_SIZE = 25;

export function JobsPage({ params }) {
  useTitle("Jobs");
  const offset = Math.max(parseInt(params.offset) || 0, 0);
  const { last: page, error, reload } = useLoad((signal, publish) => watch(offset, signal, publish), [offset]);
  const [ticked, setTicked] = useState([]);
  if (error) return html`<${DeadEnd} error=${error} />`;
  if (!page) return html`<${Waiting} />`;
  if (!page.total) return html`<${Welcome} />`;

  const tick = (id) =>
    setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked.slice(-1), id]);
  function onDeleted(id) {
    setTicked(ticked.filter((other) => other !== id));
    reload();
  }
  const [a, b] = ticked;
  return html`
    <div class="page">
      <header class="heading">
        <h1>Jobs</h1>
        <div class="row">
          ${a && !b && html`<span class="muted">Tick another to compare</span>`}
          ${b && html`<a class="button" href=${link("compare", { a, b })}>Compare</a>`}
          ${!onlyReads.get() && html`<a class="button primary" href=${link("new")}>New job</a>`}
        </div>
      </header>
      <ul class="card jobs" aria-label="Jobs">
        ${page.jobs.map((job) => html`
          <${Row} key=${job.id} job=${job} isTicked=${ticked.includes(job.id)} onTick=${() => tick(job.id)}
            pinnedAs=${page.pins.filter((one) => one.job === job.id).map((one) => one.name)}
            isSuperseded=${page.superseded.includes(job.id)}
            onCancelled=${reload} onDeleted=${() => onDeleted(job.id)} />
        `)}
      </ul>
      <${Pages} offset=${offset} total=${page.total} />
    </div>
  `;
}

async function watch(offset, signal, publish) {
  for (;;) {
    const page = await get("jobs", { params: { limit: PAGE_SIZE, offset }, signal });
    if (offset && !page.jobs.length) location.replace(link(""));
    publish({ ...page, pins: await pins(signal), superseded: await superseded(page.jobs, offset, signal) });
    await sleep(page.jobs.some(isUnfinished) ? 1000 : 5000, signal);
  }
}

/** The ids of the jobs whose name is now served by a later one. */
async function superseded(jobs, offset, signal) {
  const named = jobs.filter((job) => job.name && job.status === "succeeded");
  const found = d3.groups(named, (job) => job.name).map(async ([name, own]) => {
    if (own.length === 1 && !offset) return []; // any later job would be on this page too
    const log = await logOf(name, 1, signal).catch(() => null);
    return log?.serves ? own.slice(own.findIndex((job) => job.id === log.serves) + 1) : [];
  });
  return (await Promise.all(found)).flat().map((job) => job.id);
}

function Row({ job, pinnedAs, isSuperseded, isTicked, onTick, ...handlers }) {
  const hasSucceeded = job.status === "succeeded";
  const paths = job.metapaths.length && counted(job.metapaths.length, "metapath");
  const took = hasSucceeded && `in ${duration(secondsOf(job))}`;
  const subject = predictText(job.predict) ?? job.target;
  const about = [`${jobKind(job)} ${shortId(job.id)}`, subject, job.config.preset, paths, took];
  return html`
    <li>
      <input type="checkbox" aria-label="Compare ${jobName(job)} ${shortId(job.id)}" checked=${isTicked}
        onChange=${onTick} />
      <div class="about">
        <a class="clip" href=${link(jobPath(job.id))}>${jobName(job)}</a>
        <span class="muted clip">${about.filter(Boolean).join(" · ")}</span>
      </div>
      <div class="state">
        ${job.evaluation ? html`<${ShortVerdict} evaluation=${job.evaluation} />` : html`<${Status} job=${job} />`}
        ${pinnedAs.length > 0 && html`
          <span class="badge" title="It answers for ${pinnedAs.join(" and ")}">Pinned</span>
        `}
        ${isSuperseded && html`<span class="status">Superseded</span>`}
        <${Progress} job=${job} />
        ${job.error && html`<span class="muted clip">${job.error}</span>`}
      </div>
      <time class="muted" datetime=${job.created_at} title=${moment(job.created_at)}>${ago(job.created_at)}</time>
      <div class="row end">
        ${hasSucceeded && html`<a class="button small" href=${link(jobPath(job.id, "/explore"))}>Explore</a>`}
        <${JobActions} job=${job} isCompact ...${handlers} />
      </div>
    </li>
  `;
}

function Pages({ offset, total }) {
  if (total <= PAGE_SIZE) return null;
  const end = Math.min(offset + PAGE_SIZE, total);
  return html`
    <nav class="row end" aria-label="Pages">
      <span class="muted">${count(offset + 1)}–${count(end)} of ${count(total)}</span>
      ${offset > 0 && html`
        <a class="button small" href=${changed({ offset: Math.max(offset - PAGE_SIZE, 0) })}>Newer</a>
      `}
      ${end < total && html`<a class="button small" href=${changed({ offset: end })}>Older</a>`}
    </nav>
  `;
}

function Welcome() {
  const example = useAction(async () => {
    const job = await post("jobs", { body: await get("example") });
    go(link(jobPath(job.id)));
  });
  return html`
    <div class="empty">
      <img src="assets/logo.svg" alt="" width="56" height="56" />
      <h1>Turn linked data into vectors</h1>
      <p>Give Stencil your tables or a graph. See what is alike, what to recommend and who will leave, and why.</p>
      ${onlyReads.get() ? html`<p>There are no jobs yet, and your key cannot start one.</p>` : html`
        <div class="row">
          <${ActionButton} action=${example} kind="primary">Train the example<//>
          <a class="button" href=${link("new")}>Use your own data</a>
        </div>
        <small>The example is a synthetic bibliography of 300 papers.</small>
      `}
      <${Problem} error=${example.error} />
    </div>
  `;
}
