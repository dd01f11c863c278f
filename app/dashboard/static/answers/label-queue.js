// The nodes to label next, each with its prediction and a button for each class.
import { useState } from "preact/hooks";
import { ask, get } from "../base/api.js";
import { distinctName, percent } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { isForecast } from "../explore/view.js";
import { Card, Input, Problem, Select, Tabs, Waiting } from "../parts/basics.js";
import { EntryName } from "../parts/nodes.js";
import { Search } from "../parts/search.js";
import { setPath } from "./label-drafts.js";

const [LIMIT, MOST_BUTTONS] = [10, 8];
const LISTS = [
  ["uncertain", "Uncertain"],
  ["likely", "Likely"],
  ["suspect", "Suspect"],
];

/** With no `draft`, the set cannot be changed. */
export function Queue({ job, type, set, classes, isNumber, draft, params }) {
  const name = set?.name;
  const lists = LISTS.filter(([key]) => !(key === "likely" && set?.kind === "number")).filter(
    ([key]) => !(key === "suspect" && isForecast(set)),
  );
  const list = lists.some(([key]) => key === params.list) ? params.list : "uncertain";
  const known = Object.keys(set?.classes ?? {});
  const label = list === "likely" && (known.includes(params.label) ? params.label : known[0]);
  const [found, setFound] = useState(null);
  // A node that was searched for heads only the list that was then open.
  const picked = found?.list === list && found.label === label ? found.node : null;
  const [given, setGiven] = useState(null);
  const {
    last: nodes,
    error,
    loading,
  } = useLoad(
    async (signal) => {
      const options = { type, limit: LIMIT };
      const listed = set
        ? await get(setPath(job, name, `/${list}`), { params: { ...options, label }, signal })
        : await get("nodes", { params: { ...options, job }, signal });
      if (!picked) return listed.nodes;
      const body = { job, type, nodes: [picked.node], label_set: name };
      const own = set
        ? (await ask(set.kind === "number" ? "regress" : "classify", body, { signal })).results
        : [picked];
      return [...own, ...listed.nodes.filter((node) => node.node !== picked.node)];
    },
    [list, label, name, set?.created_at, set?.status, picked?.node],
  );
  // The list may be older than a label that was saved a moment ago.
  const unsaved = draft?.labels.map(([{ node }, value]) => [node, value]);
  const pending = new Map(draft ? [...draft.given, ...unsaved] : []);
  const labelOf = (node) => (pending.has(node.node) ? pending.get(node.node) : knownOf(node));
  function give(node, value) {
    setGiven({ node, among: nodes, value, before: labelOf(node) });
    draft.give(node, value);
    // Several labels may take several clicks, so the node must not leave the list after the first.
    if (Array.isArray(value)) setFound({ node, list, label });
  }
  function undo() {
    draft.give(given.node, given.before);
    setGiven(null);
  }
  return html`
    <${Card} title=${isForecast(set) ? "Forecasts" : "Nodes to label"}>
      <${Search} job=${job} type=${type} onPick=${(node) => setFound({ node, list, label })} />
      ${set && html`
        <div class="row wrap">
          <${Tabs} label="Lists" param="list" value=${list} options=${lists} />
          ${label && html`
            <${Select} aria-label="Class" options=${known} value=${label}
              onChange=${(label) => go(changed({ label }))} />
          `}
        </div>
      `}
      <${Problem} error=${error} />
      ${!nodes && loading && html`<${Waiting} />`}
      ${nodes?.length === 0 && html`<p class="muted">There are none. Every node has a label.</p>`}
      ${given && html`
        <p class="row" role="status">
          <small class="clip">${distinctName(given.node, given.among)}: ${labelText(given.value)}</small>
          <button type="button" class="text-button" onClick=${undo}>Undo</button>
        </p>
      `}
      <ol class="entries" aria-label="Nodes">
        ${nodes?.map((node) => html`
          <li key=${node.node}>
            <header class="row between">
              <${EntryName} job=${job} node=${node} among=${nodes} params=${{ labels: name }} />
              <small>${predicted(node)}</small>
            </header>
            ${draft && html`
              <${Choices} node=${node} title=${distinctName(node, nodes)} classes=${classes} isNumber=${isNumber}
                current=${labelOf(node)} onGive=${(value) => give(node, value)} />
            `}
          </li>
        `)}
      </ol>
    <//>
  `;
}

export const labelText = (label) => [label ?? []].flat().join(", ") || "no label";

const knownOf = (node) => node.known_labels ?? node.known_label ?? node.known_value ?? null;

function predicted(node) {
  const known = knownOf(node) == null ? "" : `labelled ${[knownOf(node)].flat().join(", ")}; without that: `;
  if (node.probabilities) return `${known}${node.label}, ${percent(node.probabilities[node.label])}`;
  return (
    "value" in node &&
    `${known}${node.value.toPrecision(3)} (${node.low.toPrecision(3)} to ${node.high.toPrecision(3)})`
  );
}

function Choices({ node, title, classes, isNumber, current, onGive }) {
  const [text, setText] = useState("");
  const has = [current ?? []].flat();
  const isList = Array.isArray(node.labels) && "probabilities" in node;
  const toggled = (label) => (has.includes(label) ? has.filter((other) => other !== label) : [...has, label]);
  const choose = (label) => onGive(isList ? toggled(label) : has.includes(label) ? null : label);
  const likeliest = Object.keys(node.probabilities ?? {}).slice(0, MOST_BUTTONS);
  const shown =
    classes.length > MOST_BUTTONS && likeliest.length
      ? classes.filter((one) => [...likeliest, ...has].includes(one))
      : classes;
  function submit(event) {
    event.preventDefault();
    setText("");
    if (isNumber) onGive(Number(text));
    else if (!has.includes(text.trim())) choose(text.trim());
  }
  return html`
    <form class="row wrap choices" aria-label="Label of ${title}" onSubmit=${submit}>
      ${isNumber && current != null && html`<b>${current}</b>`}
      ${!isNumber && shown.map((label) => html`
        <button type="button" class="button small" aria-pressed=${has.includes(label)} onClick=${() => choose(label)}>
          ${label}
        </button>
      `)}
      <${Input} required aria-label=${isNumber ? "Its number" : "Another class"}
        placeholder=${isNumber ? "A number" : "A class, then Enter"}
        ...${isNumber ? { type: "number", step: "any" } : { pattern: ".*\\S.*" }} value=${text} onInput=${setText} />
    </form>
  `;
}
