// Why two nodes are close.
import { get } from "../base/api.js";
import { fixed, nodeName, shortened } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Bars, Problem, Waiting } from "../parts/basics.js";
import { nodeLink } from "./links.js";

export function Explanation({ job, source, target }) {
  const params = { job, source: source.node, source_type: source.type, target: target.node, target_type: target.type };
  const { data, error, loading } = useLoad((signal) => get("explain", { params, signal }), params);
  const chip = (node) => html`
    <a class="chip" href=${nodeLink(node, source.type)} title=${nodeName(node)}>
      <small>${node.type}</small><span class="clip">${nodeName(node)}</span>
    </a>
  `;
  return html`
    <div class="explanation" role="region" aria-label="Explanation">
      ${loading && html`<${Waiting}>Finding paths…<//>`}
      <${Problem} error=${error} />
      ${data && html`<${Reasons} ...${data} chip=${chip} />`}
      <a href=${nodeLink(target, source.type)}>Go to ${shortened(nodeName(target), 40)}</a>
    </div>
  `;
}

function Reasons({ note, shares, paths, shared_neighbors: neighbours, shared_features: features, chip }) {
  const onPaths = new Set(paths.flatMap((path) => path.nodes.map(identity)));
  const others = neighbours.filter((node) => !onPaths.has(identity(node)));
  const rows = Object.entries(shares ?? {})
    .sort((first, second) => second[1] - first[1])
    .map(([name, share]) => ({ name, share, text: fixed(share, 3), colour: share < 0 ? "var(--bad)" : undefined }));
  return html`
    ${note && html`<p class="muted">${note}</p>`}
    ${d3.groups(paths, (path) => path.metapath).map(([metapath, group]) => html`
      <${Part} title=${metapath}>
        <ul class="paths" aria-label="Paths by ${metapath}">${group.map((path) => html`<${Path} nodes=${path.nodes} chip=${chip} />`)}</ul>
      <//>
    `)}
    ${others.length > 0 && html`<${Part} title="Both are linked to"><div class="chips">${others.map(chip)}</div><//>`}
    ${features.length > 0 && html`
      <${Part} title="Shared features"><div class="chips">${features.map((name) => html`<span class="chip">${name}</span>`)}</div><//>
    `}
    ${rows.length > 0 && html`<${Part} title="Parts of the similarity"><${Bars} rows=${rows} /><//>`}
  `;
}

// Every path has the same two ends, so only what lies between is shown.
function Path({ nodes, chip }) {
  const between = nodes.slice(1, -1);
  return html`
    <li title=${nodes.map(nodeName).join(" → ")}>
      ${between.length ? between.map(chip) : html`<span class="chip">Linked directly</span>`}
    </li>
  `;
}

const Part = ({ title, children }) => html`<div><h4>${title}</h4>${children}</div>`;
const identity = ({ type, node }) => JSON.stringify([type, node]);
