// The top of a job's two views.
import { jobPath } from "../base/api.js";
import { jobName } from "../base/format.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";
import { Status } from "./status.js";

export function JobHeading({ job, view, children }) {
  const tab = (name, rest) =>
    html`<a href=${link(jobPath(job.id, rest))} aria-current=${name === view ? "page" : undefined}>${name}</a>`;
  const hasVectors = job.status === "succeeded";
  return html`
    <header class="heading">
      <div class="row title">
        <h1 class="clip">${jobName(job)}</h1>
        ${view === "Overview" && html`<span role="status"><${Status} job=${job} /></span>`}
        ${hasVectors && html`
          <nav class="segments" aria-label="Views">${tab("Overview")}${tab("Explore", "/explore")}</nav>
        `}
      </div>
      <div class="row">${children}</div>
    </header>
  `;
}
