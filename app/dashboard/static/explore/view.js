// What the address says to show, with defaults for the rest.
import { changed, link, route } from "../base/router.js";

export const GRAPH_LABELS = "graph";

export function viewOf({ job, graph, labelSets }, params) {
  const types = Object.keys(graph.nodes);
  const type = types.includes(params.type) ? params.type : job.target;
  const { count: total, labelled } = graph.nodes[type];
  const later = labelSets.filter((set) => set.type === type && set.name !== GRAPH_LABELS).map((set) => set.name);
  const sets = labelled ? [GRAPH_LABELS, ...later] : later;
  const labels = sets.includes(params.labels) ? params.labels : sets[0];
  const isByCluster = total > 1 && (params.colour === "cluster" || !labels);
  return {
    job: job.id,
    types,
    type,
    total,
    sets,
    labels,
    labelSet: labels === GRAPH_LABELS ? undefined : labels,
    size: Number(params.size) || 5000,
    k: isByCluster ? Number(params.k) || Math.min(8, total) : null,
    only: params.only,
    node: params.node,
    among: types.includes(params.among) ? params.among : type,
    unlinked: Boolean(params.unlinked),
    why: params.why,
  };
}

/** A link to a node, from the map of `shownType`. Another type has another map, so its options start afresh. */
export const nodeLink = ({ type, node }, shownType) =>
  type === shownType ? changed({ node, why: null }) : link(route.get().path, { type, node });
