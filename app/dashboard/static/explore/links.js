import { changed, link, route } from "../base/router.js";

/** A link to a node, from the map of `shownType`. Another type has another map, so its options start afresh. */
export function nodeLink({ type, node }, shownType) {
  const { path, params } = route.get();
  return type === shownType ? changed({ node, why: null }) : link(path, { type, node, size: params.size });
}
