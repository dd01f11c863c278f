// The map beside one node, or beside the matches of a text.
import { analysis, ask, get, jobPath } from "../base/api.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { JobHeading, ofFinishedJob } from "../jobs/heading.js";
import { Search } from "../parts/search.js";
import { groupsOf } from "./groups.js";
import { NodeMap } from "./map.js";
import { Matches, NodePanel, Suggestions } from "./node.js";
import { MapOptions } from "./options.js";
import { nodeLink, viewOf } from "./view.js";

export const ExplorePage = ofFinishedJob("Explore", ({ params, ...data }) => {
  const view = viewOf(data, params);
  const { job, type, node, text, among, size, k, isByCluster, labelSet } = view;
  const drawing = useLoad((signal) => loadMap(view, signal), [type, size, k, isByCluster, labelSet]);
  // While only the colours change, the map stays in view.
  const map = drawing.last?.type === type && drawing.last.asked === size ? drawing.last : null;
  const body = {
    job,
    type,
    ...(node ? { nodes: [node], among, exclude_linked: view.unlinked, by: view.by } : { texts: [text] }),
    where: view.where,
    label_set: among === type ? labelSet : undefined,
  };
  const near = useLoad((signal) => (node || text) && loadNear(body, signal), body);
  // While only the options change, the node stays in view.
  const subject = (node || text) && near.last?.node === (node ?? null) && near.last?.type === type ? near.last : null;
  const marked = useLoad(
    (signal) => map && subject && loadMarked(view, map, subject, signal),
    [map?.params, subject?.node, subject?.neighbors.map((other) => other.node)],
  );
  const points = map && subject ? marked.data : null;
  const cluster = map?.clusters?.[points?.get(node)?.cluster];
  return html`
    <div class="explore">
      <${JobHeading} job=${data.job} view="Explore">
        <${MapOptions} view=${{ ...view, size: map?.params.size ?? size }} k=${map?.clusters && map.params.clusters} />
      <//>
      <${Search} key=${type} job=${job} type=${type} labelSet=${labelSet}
        onPick=${(picked) => go(nodeLink(picked, type))}
        onText=${view.hasText && ((text) => go(changed({ text, node: null, why: null, among: null })))} />
      <aside key=${JSON.stringify([type, node, text])} aria-label="Node">
        <${node ? NodePanel : text ? Matches : Suggestions} view=${view} subject=${subject} near=${near}
          cluster=${cluster} />
      </aside>
      <${NodeMap} view=${view} drawing=${drawing} map=${map} subject=${subject} marked=${points} />
    </div>
  `;
});

async function loadMap({ job, type, size, k, isByCluster, labelSet }, signal) {
  const [map, found] = await Promise.all([
    analysis(job, "map", { type, size, label_set: labelSet }, signal),
    isByCluster && analysis(job, "clusters", { type, k }, signal).catch(unlessBarred),
  ]);
  const params = { type, size: map.size, label_set: labelSet, clusters: found?.k };
  const { points } = found ? await get(jobPath(job, "/map"), { params, signal }) : map;
  return {
    type,
    asked: size,
    params,
    total: map.total,
    points,
    clusters: found?.clusters,
    groups: groupsOf(points, found?.clusters),
  };
}

/** With a key that only reads, a map is worth showing even if nobody has had its clusters made. */
const unlessBarred = (error) => (error.status === 403 ? null : Promise.reject(error));

async function loadNear(body, signal) {
  // By POST, because a browser would rewrite the ids "." and ".." in a path.
  const { results } = await ask("neighbors", body, { signal });
  if (!results.length) throw new Error(`This job has no ${body.type} with the id “${body.nodes[0]}”.`);
  return results[0];
}

/** By id, the points of the node and of its neighbours. The service places those that the sample lacks. */
async function loadMarked({ job, type }, { points, params }, subject, signal) {
  const ids = new Set(
    [subject, ...subject.neighbors].filter((one) => one.node && one.type === type).map((one) => one.node),
  );
  const found = new Map(points.filter((point) => ids.has(point.node)).map((point) => [point.node, point]));
  const nodes = [...ids].filter((id) => !found.has(id));
  const placed = nodes.length ? (await get(jobPath(job, "/map"), { params: { ...params, nodes }, signal })).points : [];
  return new Map([...found, ...placed.map((point) => [point.node, point])]);
}
