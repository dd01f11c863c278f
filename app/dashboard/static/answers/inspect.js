// What a worker finds in a whole type: described clusters, likely duplicates and outliers.
import { analysis, jobPath } from "../base/api.js";
import { counted, fixed, percent } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link } from "../base/router.js";
import { JobHeading, ofFinishedJob, typeIn } from "../jobs/heading.js";
import { Card, Chips, Problem, Select, Tabs, Waiting } from "../parts/basics.js";
import { EntryName, NodeLink } from "../parts/nodes.js";

const LIMIT = 50;
const FINDINGS = {
  clusters: {
    title: "Clusters",
    note: "Lift is how many times commoner a trait is in the cluster",
    key: "clusters",
    Entry: Cluster,
  },
  duplicates: {
    title: "Likely duplicates",
    note: "Pairs that agree more than chance explains, the likeliest first",
    key: "pairs",
    Entry: Pair,
  },
  outliers: { title: "Outliers", note: "The least like their own neighbours first", key: "nodes", Entry: Outlier },
};

export const InspectPage = ofFinishedJob("Inspect", ({ job, graph, params }) => {
  const type = typeIn(params, job, graph);
  const show = Object.hasOwn(FINDINGS, params.show) ? params.show : "clusters";
  const { title, note, key, Entry } = FINDINGS[show];
  const options = { type, limit: show !== "clusters" && LIMIT };
  const { data, error, loading } = useLoad((signal) => analysis(job.id, show, options, signal), [show, type]);
  const linked = (nodes) => nodes.map((node) => html`<${NodeLink} job=${job.id} node=${node} among=${nodes} />`);
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Inspect" />
      <div class="row between wrap">
        <${Tabs} label="Findings" param="show" value=${show}
          options=${Object.entries(FINDINGS).map(([name, one]) => [name, one.title])} />
        <${Select} aria-label="Type" options=${Object.keys(graph.nodes)} value=${type}
          onChange=${(type) => go(changed({ type }))} />
      </div>
      <${Card} title=${title} note=${note}>
        ${loading && html`<${Waiting}>A worker is looking…<//>`}
        <${Problem} error=${error} />
        ${data && !data[key].length && html`<p class="muted">There are none.</p>`}
        <ol class="entries">
          ${data?.[key].map((one) => html`<li><${Entry} one=${one} found=${data} linked=${linked} /></li>`)}
        </ol>
      <//>
    </div>
  `;
});

const Line = ({ title, items }) =>
  items.length > 0 && html`<div class="line"><small>${title}</small><${Chips} items=${items} /></div>`;

function Cluster({ one, found: { job, type, k }, linked }) {
  const trait = ({ source, value, share, lift }) => html`
    <span title="${percent(share)} of the cluster">
      ${source}${value && `: ${value}`} <small>×${fixed(lift, 1)}</small>
    </span>
  `;
  const onMap = link(jobPath(job, "/explore"), { type, colour: "cluster", k, only: String(one.cluster) });
  return html`
    <header class="row between"><b>${one.title}</b><a href=${onMap}>${counted(one.size, "node")}</a></header>
    <${Line} title="Traits" items=${one.traits.map(trait)} />
    <${Line} title="Typical" items=${linked(one.members.slice(0, 4))} />
  `;
}

function Pair({ one, linked }) {
  const withId = (node) => html`
    <span class="row">${linked([node])}${node.name && html`<small>id ${node.node}</small>`}</span>
  `;
  const alike = Object.entries({ names: one.name_likeness, features: one.feature_likeness })
    .filter(([, likeness]) => likeness != null)
    .map(([what, likeness]) => `${what} ${percent(likeness)}`);
  return html`
    <header class="row between">
      <b class="about">${[one.first, one.second].map(withId)}</b><small title="Score">${fixed(one.score, 3)}</small>
    </header>
    <${Line} title="Alike in" items=${alike} />
    <${Line} title="Both have" items=${[...one.shared_features, ...linked(one.shared_neighbors)]} />
  `;
}

function Outlier({ one, found, linked }) {
  return html`
    <header class="row between">
      <${EntryName} job=${found.job} node=${one} among=${found.nodes} />
      <small title="Score">${fixed(one.score, 3)}</small>
    </header>
    <${Line} title="Unlike" items=${linked(one.neighbors)} />
    <${Line} title="It has" items=${one.unusual_features} />
    <${Line} title="They have" items=${one.missing_features} />
  `;
}
