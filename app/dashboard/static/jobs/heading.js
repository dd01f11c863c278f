// The top of a job's views, and the loading that those of a finished job share.
import { get, graphPath, jobPath } from "../base/api.js";
import { jobName, shortId } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { link, resumed } from "../base/router.js";
import { DeadEnd, Waiting } from "../parts/basics.js";
import { Standing } from "./standing.js";
import { Status } from "./status.js";

export function JobHeading({ job, view, children }) {
  const tab = (name) => html`
    <a href=${resumed(jobPath(job.id, name === "Overview" ? "" : `/${name.toLowerCase()}`))}
      aria-current=${name === view ? "page" : undefined}>${name}</a>
  `;
  const views = ["Overview", job.predict && "Recommend", "Forecast", "Explore", "Inspect", "Labels", "Changes"];
  return html`
    <header class="heading">
      <div class="row title">
        <h1 class="clip">${jobName(job)}</h1>
        ${job.name && html`<code class="muted">${shortId(job.id)}</code>`}
        ${view === "Overview" && html`<span role="status"><${Status} job=${job} /></span>`}
        ${job.status === "succeeded" && html`
          <nav class="segments" aria-label="Views">${views.filter(Boolean).map(tab)}</nav>
        `}
      </div>
      <${Standing} job=${job} />
      <div class="row wrap">${children}</div>
    </header>
  `;
}

/** Makes a page of a `View` that needs a succeeded `job`, its `graph` and its `labelSets`. */
export const ofFinishedJob = (title, View) =>
  function Page({ id, params }) {
    const {
      last: data,
      error,
      reload,
    } = useLoad(async (signal) => {
      const job = await get(jobPath(id), { signal });
      if (job.status !== "succeeded") return location.replace(link(jobPath(id)));
      const [graph, sets] = await Promise.all(
        [graphPath(job.graph_id), jobPath(id, "/labels")].map((path) => get(path, { signal })),
      );
      return { job, graph, labelSets: sets.label_sets };
    }, []);
    useTitle(data ? `${title} · ${jobName(data.job)}` : title);
    if (error) return html`<${DeadEnd} error=${error} />`;
    return data ? html`<${View} ...${data} params=${params} reload=${reload} />` : html`<${Waiting} />`;
  };

/** The node type that the address names, or the target. */
export const typeIn = (params, job, graph) => (Object.hasOwn(graph.nodes, params.type) ? params.type : job.target);
