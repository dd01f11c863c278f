// The panel beside the map: one node with its prediction and neighbours, or the matches of a text.
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, get, onlyReads } from "../base/api.js";
import { focusIfLost } from "../base/focus.js";
import { fixed, nodeName, percent } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { ForgetDialog } from "../jobs/changes.js";
import { Bars, Check, Facts, IconButton, Problem, Select, Waiting } from "../parts/basics.js";
import { Filters } from "../parts/filters.js";
import { Icon } from "../parts/icons.js";
import { attributeFacts, NodeId } from "../parts/nodes.js";
import { Explanation } from "./explanation.js";
import { nodeLink } from "./view.js";

const CLASSES_SHOWN = 3;
const WAYS = [
  ["", "by vector"],
  ["features", "by content"],
];

export function Suggestions({ view: { job, type, labelSet } }) {
  const params = { job, type, label_set: labelSet, limit: 6 };
  const { data, error } = useLoad((signal) => get("nodes", { params, signal }), params);
  return html`
    <section class="stack">
      <h2>Pick a node</h2>
      <p class="muted">Search or click a point to see its neighbours, and why they are close. Or try one of these.</p>
      <${Problem} error=${error} />
      <${Links} nodes=${data?.nodes} type=${type} />
    </section>
  `;
}

const Links = ({ nodes, type }) => html`
  <ul class="nodes">
    ${nodes?.map((node) => html`
      <li><a href=${nodeLink(node, type)}><${Named} node=${node} among=${nodes} /><${Icon} name="chevron" /></a></li>
    `)}
  </ul>
`;

export const Matches = ({ view: { job, type, text, attributes, where }, subject, near }) => html`
  <section class="stack" aria-label="Matches of the text">
    <header class="row between">
      <h2>Most like “${text}”</h2>
      <${IconButton} icon="close" label="Close the matches" onClick=${() => go(changed({ text: null }))} />
    </header>
    <${Filters} job=${job} type=${type} attributes=${attributes} where=${where} />
    <${Problem} error=${near.error} />
    ${near.loading && html`<${Waiting} />`}
    ${subject?.note && html`<p class="muted">${subject.note}</p>`}
    <${Links} nodes=${subject?.neighbors.filter((node) => node.score > 0)} type=${type} />
  </section>
`;

export function NodePanel({ view, subject, near, cluster }) {
  const { job, type, types, labels, numbers, among, by, unlinked, areLinked, attributes, where, why } = view;
  const [isForgetting, setForgetting] = useState(false);
  const heading = useRef();
  useEffect(() => focusIfLost(heading.current, { preventScroll: true }), [Boolean(subject)]);
  const leave = () => go(changed({ node: null, why: null, among: null }));
  const close = html`<${IconButton} icon="close" label="Close the node" onClick=${leave} />`;
  const filters = html`<${Filters} job=${job} type=${among} attributes=${attributes} where=${where} />`;
  if (near.error)
    return html`
      <section class="stack">
        <div class="row between"><${Problem} error=${near.error} />${close}</div>${filters}
      </section>
    `;
  const facts = subject && attributeFacts(subject).filter(([, value]) => value != null);
  if (!subject) return html`<${Waiting} />`;
  return html`
    <section class="subject">
      <h2 ref=${heading} tabindex="-1">${nodeName(subject)}</h2>
      ${close}
      <small class="clip" title=${subject.node}>${type}${subject.name && ` · id ${subject.node}`}</small>
      ${cluster && html`
        <small>In the cluster <a href=${changed({ only: String(cluster.cluster) })}>${cluster.title}</a></small>
      `}
      ${facts.length > 0 && html`<details><summary>Attributes</summary><${Facts} facts=${facts} /></details>`}
    </section>
    ${numbers && html`<${PredictedNumber} view=${view} />`}
    ${labels && html`<${Prediction} view=${view} />`}
    <section class="stack" aria-label="Neighbours">
      <header class="row between wrap">
        <div class="row">
          <h3>Nearest</h3>
          <${Select} aria-label="Type of the neighbours" options=${types} value=${among}
            onChange=${(among) => go(changed({ among, why: null }))} />
          ${among === type && html`
            <${Select} aria-label="Nearest by" options=${WAYS} value=${by ?? ""}
              onChange=${(by) => go(changed({ by, why: null }))} />
          `}
        </div>
        ${areLinked && html`
          <${Check} label="Not yet linked" checked=${unlinked} onChange=${(is) => go(changed({ unlinked: is && 1 }))} />
        `}
      </header>
      ${filters}
      ${!subject.neighbors.length && html`<p class="muted">${subject.note ?? "There are none."}</p>`}
      <ol class="nodes ${near.loading ? "stale" : ""}">
        ${subject.neighbors.map((other) => html`
          <${Neighbour} key=${other.node} job=${job} subject=${subject} other=${other} isOpen=${other.node === why} />
        `)}
      </ol>
    </section>
    ${!onlyReads.get() && html`
      <section>
        <button type="button" class="text-button" onClick=${() => setForgetting(true)}>Forget this ${type}…</button>
      </section>
    `}
    ${isForgetting && html`<${ForgetDialog} job=${job} node=${subject} onClose=${() => setForgetting(false)} />`}
  `;
}

function PredictedNumber({ view: { job, type, node, numbers } }) {
  const body = { job, type, nodes: [node], label_set: numbers };
  const { data, error } = useLoad((signal) => ask("regress", body, { signal }), body);
  const { value, low, high, known_value: known } = data?.results[0] ?? {};
  const text = (number) => (number == null ? null : Number(number.toPrecision(4)).toLocaleString("en"));
  return html`
    <section class="stack" aria-label="Predicted number">
      <${Problem} error=${error} />
      <${Facts} facts=${[
        ["Predicted number", text(value)],
        ["90% interval", data && `${text(low)} to ${text(high)}`],
        ["Known", text(known)],
      ]} />
    </section>
  `;
}

function Prediction({ view: { job, type, node, labelSet } }) {
  const body = { job, type, nodes: [node], label_set: labelSet };
  const { data, error } = useLoad((signal) => ask("classify", body, { signal }), body);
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
      <${Named} node=${other} among=${[subject, ...subject.neighbors]} />
      <b title="Similarity">${fixed(other.score, 3)}</b>
      <${Icon} name="chevron" />
    </button>
    ${isOpen && html`<${Explanation} job=${job} source=${subject} target=${other} />`}
  </li>
`;

const Named = ({ node, among }) => html`
  <span class="clip" title=${nodeName(node)}>${nodeName(node)}</span>
  <${NodeId} node=${node} among=${among} />
  <small class="clip" title=${node.labels?.join(", ")}>
    ${node.label}${node.labels?.length > 1 && ` +${node.labels.length - 1}`}
  </small>
`;
