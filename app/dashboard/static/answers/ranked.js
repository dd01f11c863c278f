// A ranked list of recommendations, each with its reasons.
import { useLayoutEffect, useRef } from "preact/hooks";
import { ask } from "../base/api.js";
import { fixed } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, jsonParam, replace, route } from "../base/router.js";
import { reveal } from "../base/scroll.js";
import { Chips, Facts, Problem, Waiting } from "../parts/basics.js";
import { attributeFacts, EntryName, NodeLink, Path } from "../parts/nodes.js";

const BASES = {
  side_relations: "It has no links yet, so the list rests on its other relations.",
  popular: "Nothing is known of it yet, so these are the most popular.",
};

/** `body` is that of `POST /recommend`, for one node or one basket. */
export function Ranked({ job, body }) {
  const { last, error, loading } = useLoad((signal) => rank(body, signal), body);
  if (error) return html`<${Problem} error=${error} />`;
  if (!last) return html`<${Waiting}>Ranking…<//>`;
  const { basis, repeats, discoveries } = last;
  const list = (label, items) => html`<${Items} job=${job} label=${label} items=${items} isStale=${loading} />`;
  if (!repeats.length) {
    return html`${BASES[basis] && html`<p class="muted">${BASES[basis]}</p>`}${list("Recommendations", discoveries)}`;
  }
  return html`
    <div class="halves">
      <div><h3>Repeats</h3><small>The likeliest of those that it has had</small>${list("Repeats", repeats)}</div>
      <div><h3>Discoveries</h3><small>The likeliest of the others</small>${list("Discoveries", discoveries)}</div>
    </div>
  `;
}

async function rank(body, signal) {
  async function answerTo(body) {
    const { results } = await ask("recommend", body, { signal });
    if (!results.length) throw new Error(`This job has no node with the id “${body.nodes[0]}”.`);
    return results[0];
  }
  const all = await answerTo(body);
  const repeats = all.recommendations.filter((one) => one.repeat);
  // Repeats often fill the whole list, so the discoveries are asked for by themselves.
  const fresh = repeats.length ? await answerTo({ ...body, exclude_linked: true }) : all;
  return { basis: all.basis, repeats, discoveries: fresh.recommendations };
}

const Items = ({ job, label, items, isStale }) => html`
  ${!items.length && html`<p class="muted">None is left to recommend.</p>`}
  <ol class="entries ${isStale ? "stale" : ""}" aria-label=${label}>
    ${items.map((one, rank) => html`
      <li key=${one.node}>
        <header class="row between">
          <${EntryName} job=${job} node=${one} among=${items} />
          <${Score} score=${one.score} />
        </header>
        <${Reasons} job=${job} id=${one.node} reasons=${one.reasons} isFirst=${!rank}>
          <${Facts} facts=${attributeFacts(one)} />
        <//>
      </li>
    `)}
  </ol>
`;

export const Score = ({ score }) =>
  html`<small title="From 0 to 1, but not a probability">score ${fixed(score, 3)}</small>`;

/** The first of a list is open. The address has, as `why`, the `id` of each that the user has opened or closed. */
export function Reasons({ job, id, reasons, isFirst, children }) {
  const box = useRef();
  const toggled = () => jsonParam(route.get().params.why, []);
  const isOpen = isFirst !== toggled().includes(id);
  const isLatest = isOpen && toggled().at(-1) === id;
  useLayoutEffect(() => void (isLatest && reveal(box.current.parentElement)), [isLatest]);
  function toggle({ target }) {
    if (target.open === isOpen) return;
    const ids = toggled().includes(id) ? toggled().filter((other) => other !== id) : [...toggled(), id];
    replace(changed({ why: ids.length > 0 && JSON.stringify(ids) }));
  }
  const shown = reasons.flatMap((reason) => reason.nodes);
  const linked = (node) => html`<${NodeLink} job=${job} node=${node} among=${shown} />`;
  return html`
    <details open=${isOpen} ref=${box} onToggle=${toggle}>
      <summary>${reasons[0].text}</summary>
      <div class="explanation">
        ${reasons.map(({ signal, text, metapath, nodes, shared_features: features }, index) => html`
          <div class="part">
            ${index > 0 && html`<h4>${text}</h4>`}
            ${nodes.length > 0 && html`
              <${Path} metapath=${metapath ?? signal} stops=${nodes.map((node) => [node])} linked=${linked} />
            `}
            <${Chips} items=${features} />
          </div>
        `)}
        ${children}
      </div>
    </details>
  `;
}
