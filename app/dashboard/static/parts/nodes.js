// Nodes, and paths of them, as links to the map.
import { ask, jobPath } from "../base/api.js";
import { nodeName, sharesName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";

/** Looks nodes up by their ids, for their names. */
export const useNodes = (job, type, nodes) =>
  useLoad(
    async (signal) => (nodes.length ? (await ask("embeddings", { job, type, nodes }, { signal })).results : []),
    [type, nodes],
  );

export const NodeLink = ({ job, node }) => html`
  <a class="clip" href=${link(jobPath(job, "/explore"), { type: node.type, node: node.node })}>${nodeName(node)}</a>
`;

/** Only where another of `among` has the same name. */
export const NodeId = ({ node, among }) =>
  sharesName(node, among) && html`<small class="clip node-id" title=${node.node}>id ${node.node}</small>`;

export const EntryName = ({ job, node, among }) => html`
  <div class="row">
    <b class="row"><${NodeLink} job=${job} node=${node} /></b><${NodeId} node=${node} among=${among} />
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
