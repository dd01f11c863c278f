// Sorts a map's points into the groups that share a colour.
import { nodeName } from "../base/format.js";
import { PALETTE } from "../base/theme.js";

const MEMBERS_NAMED = 3;
const FEW_LABELS = 6;

/** Each is `{ key, name, about, colour, points }`. One with no colour is drawn in grey. */
export const groupsOf = (points, clusters) => (clusters ? byCluster(points, clusters) : byLabel(points));

function byCluster(points, clusters) {
  const members = d3.group(points, (point) => point.cluster);
  return clusters.map(({ cluster, members: central }, index) => ({
    key: String(cluster),
    name: `Around ${nodeName(central[0])}`,
    about: `Cluster ${cluster}. Most typical: ${central.slice(0, MEMBERS_NAMED).map(nodeName).join("; ")}`,
    colour: PALETTE[index % PALETTE.length],
    points: members.get(cluster) ?? [],
  }));
}

function byLabel(points) {
  const labelled = d3.groups(
    points.filter((point) => point.label != null),
    (point) => point.label,
  );
  labelled.sort((first, second) => second[1].length - first[1].length);
  const coloured = labelled.splice(0, PALETTE.length);
  // The first colours are the easiest to tell apart. A few labels get them by name, and so keep them in any sample.
  if (coloured.length <= FEW_LABELS)
    coloured.sort(([first], [second]) => first.localeCompare(second, undefined, { numeric: true }));
  return [
    ...coloured.map(([label, points], index) => ({ key: `=${label}`, name: label, colour: PALETTE[index], points })),
    { key: "other", name: "Other labels", points: labelled.flatMap(([, points]) => points) },
    { key: "none", name: "No label", points: points.filter((point) => point.label == null) },
  ].filter((group) => group.points.length);
}
