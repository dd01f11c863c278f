// Picks the node to ask about, by a search or from a few examples. It stands in the address, as `node`.
import { get } from "../base/api.js";
import { distinctName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { Chips } from "../parts/basics.js";
import { Search } from "../parts/search.js";

const suggestion = (one, _, all) =>
  html`<a class="clip" href=${changed({ node: one.node, why: null })}>${distinctName(one, all)}</a>`;

export function SourcePicker({ job, type }) {
  const examples = useLoad((signal) => get("nodes", { params: { job, type, limit: 12 }, signal }), []);
  return html`
    <${Search} job=${job} type=${type} label="Search for a ${type}"
      onPick=${({ node }) => go(changed({ node, why: null }))} />
    <${Chips} items=${examples.data?.nodes.map(suggestion)} />
  `;
}
