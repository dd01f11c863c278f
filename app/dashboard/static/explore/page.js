// The map beside one node. The address holds: type, size, colour, k, only, node, among, unlinked and why.
import { get, graphPath, jobPath, post } from "../base/api.js";
import { count, jobName } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link, route } from "../base/router.js";
import { JobHeading } from "../jobs/heading.js";
import { DeadEnd, Field, Select, Waiting } from "../parts/basics.js";
import { NodeMap } from "./map.js";
import { NodePanel, Suggestions } from "./node.js";
import { Search } from "./search.js";

const SIZES = [1000, 5000, 20000];
const CLUSTER_COUNTS = [2, 3, 4, 5, 6, 8, 10, 12];

export function ExplorePage({ id, params }) {
  const { data, error } = useLoad(async (signal) => {
    const job = await get(jobPath(id), { signal });
    if (job.status !== "succeeded") return location.replace(link(jobPath(id)));
    return { job, graph: await get(graphPath(job.graph_id), { signal }) };
  }, []);
  useTitle(data ? `Explore ${jobName(data.job)}` : "Explore");
  if (error) return html`<${DeadEnd} error=${error} />`;
  return data ? html`<${Explorer} ...${data} params=${params} />` : html`<${Waiting} />`;
}

function Explorer({ job, graph, params }) {
  const types = Object.keys(graph.nodes);
  const type = types.includes(params.type) ? params.type : job.target;
  const hasLabels = graph.nodes[type].labelled > 0;
  const size = Number(params.size) || 5000;
  const colouring = params.colour ?? (hasLabels ? "label" : "cluster");
  const k = colouring === "cluster" ? Number(params.k) || Math.min(8, graph.nodes[type].count) : null;
  const { node, among = type, unlinked } = params;

  // By POST, because a browser would rewrite the ids "." and ".." in a path.
  const near = useLoad(async (signal) => {
    if (!node) return null;
    const body = { job: job.id, type, nodes: [node], k: 10, among, exclude_linked: Boolean(unlinked) };
    const { results } = await post("neighbors", { body, signal });
    if (!results.length) throw new Error(`This job has no ${type} with the id “${node}”.`);
    return results[0];
  }, [type, node, among, unlinked]);
  // While only the options change, the node stays in view.
  const subject = near.last?.node === node && near.last?.type === type ? near.last : null;

  const scope = { job: job.id, type };
  const set = (key) => (value) => go(changed({ [key]: value, only: null }));
  const withOwn = (options, own) => d3.sort(new Set([...options, own]));
  return html`
    <div class="explore">
      <${JobHeading} job=${job} view="Explore">
        <${Field} label="Type">
          <${Select} options=${types} value=${type} onChange=${(type) => go(link(route.get().path, { type, size: params.size }))} />
        <//>
        <${Field} label="Colour">
          <${Select} options=${[...(hasLabels ? [["label", "by label"]] : []), ["cluster", "by cluster"]]} value=${colouring} onChange=${set("colour")} />
        <//>
        ${k && html`<${Field} label="Clusters"><${Select} options=${withOwn(CLUSTER_COUNTS, k)} value=${k} onChange=${set("k")} /><//>`}
        ${graph.nodes[type].count > SIZES[0] && html`
          <${Field} label="Points">
            <${Select} options=${withOwn(SIZES, size).map((most) => [most, `up to ${count(most)}`])} value=${size} onChange=${set("size")} />
          <//>
        `}
      <//>
      <${Search} key=${type} ...${scope} />
      <${NodeMap} ...${scope} size=${size} k=${k} only=${params.only} subject=${subject} why=${among === type ? params.why : null} />
      <aside aria-label="Node">
        ${node
          ? html`<${NodePanel} ...${{ ...scope, subject, near, types, hasLabels, among, params }} />`
          : html`<${Suggestions} ...${scope} />`}
      </aside>
    </div>
  `;
}
