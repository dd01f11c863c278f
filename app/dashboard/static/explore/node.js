// One node: its predicted class and its neighbours.
import { useEffect, useRef } from "preact/hooks";
import { get, post } from "../base/api.js";
import { fixed, nodeName, percent } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { Bars, IconButton, Problem, Select, Waiting } from "../parts/basics.js";
import { Icon } from "../parts/icons.js";
import { Explanation } from "./explanation.js";
import { nodeLink } from "./view.js";

const CLASSES_SHOWN = 3;

export function Suggestions({ view: { job, type } }) {
  const { data, error } = useLoad((signal) => get("nodes", { params: { job, type, limit: 6 }, signal }), []);
  return html`
    <section class="stack">
      <h2>Pick a node</h2>
      <p class="muted">Search or click a point to see its neighbours, and why they are close. Or try one of these.</p>
      <${Problem} error=${error} />
      <ul class="nodes">
        ${data?.nodes.map((node) => html`
          <li><a href=${nodeLink(node, type)}><${Named} node=${node} /><${Icon} name="chevron" /></a></li>
        `)}
      </ul>
    </section>
  `;
}

export function NodePanel({ view, subject, near }) {
  const { job, type, types, labels, among, unlinked, why } = view;
  const heading = useRef();
  // The link that led here is gone, and took the focus with it.
  useEffect(() => {
    if (document.activeElement === document.body) heading.current?.focus({ preventScroll: true });
  }, [Boolean(subject)]);
  const leave = () => go(changed({ node: null, why: null, among: null }));
  const close = html`<${IconButton} icon="close" label="Close the node" onClick=${leave} />`;
  if (near.error) return html`<section class="row between"><${Problem} error=${near.error} />${close}</section>`;
  if (!subject) return html`<${Waiting} />`;
  return html`
    <section class="subject">
      <h2 ref=${heading} tabindex="-1">${nodeName(subject)}</h2>
      ${close}
      <small class="clip" title=${subject.node}>${type}${subject.name && ` · ${subject.node}`}</small>
    </section>
    ${labels && html`<${Prediction} view=${view} />`}
    <section class="stack" aria-label="Neighbours">
      <header class="row between">
        <div class="row">
          <h3>Nearest</h3>
          <${Select} aria-label="Type of the neighbours" options=${types} value=${among}
            onChange=${(among) => go(changed({ among, why: null }))} />
        </div>
        <label class="row muted">
          <input type="checkbox" checked=${unlinked}
            onChange=${({ target }) => go(changed({ unlinked: target.checked && 1 }))} />
          Not yet linked
        </label>
      </header>
      ${!subject.neighbors.length && html`<p class="muted">There are none.</p>`}
      <ol class="nodes ${near.loading ? "stale" : ""}">
        ${subject.neighbors.map((other) => html`
          <${Neighbour} key=${other.node} job=${job} subject=${subject} other=${other} isOpen=${other.node === why} />
        `)}
      </ol>
    </section>
  `;
}

function Prediction({ view: { job, type, node, labelSet } }) {
  const body = { job, type, nodes: [node], label_set: labelSet };
  const { data, error } = useLoad((signal) => post("classify", { body, signal }), body);
  const answer = data?.results[0];
  const known = answer?.known_labels?.join(", ") ?? answer?.known_label;
  const rows = Object.entries(answer?.probabilities ?? {})
    .sort((first, second) => second[1] - first[1])
    .slice(0, Math.max(CLASSES_SHOWN, answer?.labels?.length ?? 0))
    .filter(([, share]) => share >= 0.005)
    .map(([name, share]) => ({ name, share, text: percent(share) }));
  return html`
    <section class="stack prediction" aria-label="Predicted class">
      <header class="row between">
        <h3 title="The node's own label has no part in it">Predicted class</h3>
        ${answer && html`<small class="clip" title=${known}>${known ? `Known: ${known}` : "It has no label"}</small>`}
      </header>
      <${Problem} error=${error} />
      <${Bars} rows=${rows} />
    </section>
  `;
}

const Neighbour = ({ job, subject, other, isOpen }) => html`
  <li class=${isOpen ? "open" : ""}>
    <button type="button" aria-expanded=${isOpen} onClick=${() => go(changed({ why: isOpen ? null : other.node }))}>
      <${Named} node=${other} />
      <b title="Cosine similarity">${fixed(other.score, 3)}</b>
      <${Icon} name="chevron" />
    </button>
    ${isOpen && html`<${Explanation} job=${job} source=${subject} target=${other} />`}
  </li>
`;

const Named = ({ node }) => html`
  <span class="clip" title=${nodeName(node)}>${nodeName(node)}</span>
  <small class="clip" title=${node.labels?.join(", ")}>
    ${node.label}${node.labels?.length > 1 && ` +${node.labels.length - 1}`}
  </small>
`;
