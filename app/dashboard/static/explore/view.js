// What the address says to show, with defaults for the rest.
import { changed, link, route } from "../base/router.js";
import { typeIn } from "../jobs/heading.js";
import { whereIn } from "../parts/filters.js";

export const GRAPH_LABELS = "graph";
/** The graph's own labels cannot change, so corrections go to a copy of this name. */
export const CORRECTED_LABELS = "corrected";

/** A set about the future has no known labels to colour by, and takes none. */
export const isForecast = (set) => set?.model === "forecast";

export function viewOf({ job, graph, labelSets }, params) {
  const types = Object.keys(graph.nodes);
  const type = typeIn(params, job, graph);
  const { count: total, labelled, feature_width: width } = graph.nodes[type];
  const own = labelSets.filter((set) => set.type === type);
  const undated = own.filter((set) => !isForecast(set));
  const later = undated.filter((set) => set.kind === "class" && set.name !== GRAPH_LABELS).map((set) => set.name);
  const numbers = undated.find((set) => set.kind === "number")?.name;
  const sets =
    labelled && !own.some((set) => set.kind === "number" && set.name === GRAPH_LABELS)
      ? [GRAPH_LABELS, ...later]
      : later;
  const among = params.node && types.includes(params.among) ? params.among : type;
  const joins = ({ source_type: source, target_type: target }) =>
    (source === type && target === among) || (source === among && target === type);
  const { attributes } = graph.nodes[among];
  const labels = [params.labels, CORRECTED_LABELS].find((name) => sets.includes(name)) ?? sets[0];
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
    numbers,
    isByCluster,
    k: Number(params.k) || null,
    zoom: params.zoom,
    text: params.node ? undefined : params.text,
    hasText: Boolean(graph.mapping) || !width,
    only: params.only,
    node: params.node,
    among,
    by: among === type && params.by === "features" ? "features" : undefined,
    attributes,
    where: whereIn(params, attributes),
    areLinked: graph.relations.some(joins),
    unlinked: Boolean(params.unlinked),
    why: params.why,
  };
}

/** A link to a node, from the map of `shownType`. Another type has another map, so its options start afresh. */
export const nodeLink = ({ type, node }, shownType) =>
  type === shownType ? changed({ node, why: null, text: null }) : link(route.get().path, { type, node });
