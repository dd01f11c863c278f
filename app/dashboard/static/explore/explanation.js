// Why two nodes are close.
import { useLayoutEffect, useRef } from "preact/hooks";
import { get } from "../base/api.js";
import { counted, distinctName, fixed, nodeName, shortened } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { reveal } from "../base/scroll.js";
import { Bars, Chips, Problem, Waiting } from "../parts/basics.js";
import { Path } from "../parts/nodes.js";
import { nodeLink } from "./view.js";

export function Explanation({ job, source, target }) {
  const params = { job, source: source.node, source_type: source.type, target: target.node, target_type: target.type };
  const { data, error, loading } = useLoad((signal) => get("explain", { params, signal }), params);
  const box = useRef();
  useLayoutEffect(() => reveal(box.current.parentElement), [loading]);
  const shown = data && [...data.paths.flatMap((path) => path.nodes), ...data.shared_neighbors];
  const linked = (node) =>
    html`<a class="clip" href=${nodeLink(node, source.type)} title=${nodeName(node)}>${distinctName(node, shown)}</a>`;
  return html`
    <div class="explanation" role="region" aria-label="Explanation" ref=${box}>
      ${loading && html`<${Waiting}>Finding paths…<//>`}
      <${Problem} error=${error} />
      ${data && html`<${Reasons} ...${data} linked=${linked} />`}
      <a href=${nodeLink(target, source.type)}>Go to ${shortened(nodeName(target), 40)}</a>
    </div>
  `;
}

function Reasons({ note, shares, paths, shared_neighbors: neighbours, shared_features: features, linked }) {
  const rows = Object.entries(shares ?? {})
    .sort((first, second) => second[1] - first[1])
    .map(([name, share]) => ({ name, share, text: fixed(share, 3), colour: share < 0 ? "var(--bad)" : undefined }));
  return html`
    ${note && html`<p class="muted">${note}</p>`}
    ${d3.groups(paths, (path) => path.metapath).map(([metapath, group]) => html`
      <${Paths} metapath=${metapath} paths=${group} linked=${linked} />
    `)}
    ${neighbours.length > 0 && html`<${Part} title="Both reach"><${Chips} items=${neighbours.map(linked)} /><//>`}
    ${features.length > 0 && html`<${Part} title="Shared features"><${Chips} items=${features} /><//>`}
    ${rows.length > 0 && html`<${Part} title="What the similarity is made of"><${Bars} rows=${rows} /><//>`}
  `;
}

/** Paths with one node between their ends are drawn as one, which has all those nodes at its middle stop. */
function Paths({ metapath, paths, linked }) {
  const stopsOf = ({ nodes }) => nodes.map((node) => [node]);
  const isShort = paths[0].nodes.length === 3;
  const [first, ...rest] = isShort
    ? [
        stopsOf(paths[0]).with(
          1,
          paths.map(({ nodes }) => nodes[1]),
        ),
      ]
    : paths.map(stopsOf);
  const draw = (stops) => html`<${Path} metapath=${metapath} stops=${stops} linked=${linked} />`;
  return html`
    <${Part} title=${metapath}>
      ${draw(first)}
      ${rest.length > 0 && html`
        <details><summary>${counted(rest.length, "more path")}</summary>${rest.map(draw)}</details>
      `}
    <//>
  `;
}

const Part = ({ title, children }) => html`<div class="part"><h4>${title}</h4>${children}</div>`;
