// On the overview of a job whose rows have times: the way to its forecasts.
import { get, graphPath, jobPath } from "../base/api.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";
import { Card } from "../parts/basics.js";

export function ForecastOffer({ job }) {
  const { data: graph } = useLoad((signal) => get(graphPath(job.graph_id), { signal }), [job.graph_id]);
  if (graph?.now == null) return null;
  return html`
    <${Card} title="What will happen next?">
      <div class="row between wrap">
        <p class="muted">These rows have times, so you can ask who will stop coming, or what each will spend.</p>
        <a class="button primary" href=${link(jobPath(job.id, "/forecast"))}>Ask about the future</a>
      </div>
    <//>
  `;
}
