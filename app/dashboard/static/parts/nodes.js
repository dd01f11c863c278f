// Nodes, and paths of them, as links to the map.
import { ask, jobPath } from "../base/api.js";
import { distinctId, distinctName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";

/** Looks nodes up by their ids, for their names. */
export const useNodes = (job, type, nodes) =>
  useLoad(
    async (signal) => (nodes.length ? (await ask("embeddings", { job, type, nodes }, { signal })).results : []),
    [type, nodes],
  );

/** It has the node's id too, where another of `among` has the same name. `params` go into its address. */
export const NodeLink = ({ job, node, among, params }) => html`
  <a class="clip" href=${link(jobPath(job, "/explore"), { type: node.type, node: node.node, ...params })}>
    ${distinctName(node, among)}
  </a>
`;

/** Only where another of `among` has the same name. */
export function NodeId({ node, among }) {
  const id = distinctId(node, among);
  return id && html`<small class="clip node-id" title=${node.node}>id ${id}</small>`;
}

export const EntryName = ({ job, node, among, params }) => html`
  <div class="row">
    <b class="row"><${NodeLink} job=${job} node=${node} params=${params} /></b><${NodeId} node=${node} among=${among} />
  </div>
`;

/** Each stop is a list of nodes of one type, which `linked` draws. */
export const Path = ({ metapath, stops, linked }) => html`
  <ol class="path" aria-label="Path by ${metapath}">
    ${stops.map((nodes) => html`<li><div>${nodes.map(linked)}</div><small class="clip">${nodes[0].type}</small></li>`)}
  </ol>
`;

export const attributeFacts = ({ attributes = {} }) =>
  Object.entries(attributes).map(([name, value]) => [name, value == null ? null : [value].flat().join(", ")]);
