// One table of a mapping, as a form.
import { useEffect, useRef } from "preact/hooks";
import { html } from "../base/html.js";
import { Field, Input, Problem, Select } from "../parts/basics.js";
import { SINGLE_ROLES, SPLIT_ROLES } from "./mapping.js";

const ROLES = [
  ["id", "Id"],
  ["name", "Name"],
  ["label", "Label"],
  ["link", "Link"],
  ["feature", "Feature"],
  ["", "Not used"],
];
const KINDS = [["", "Infer its kind"], "number", "category", "text", "list", "vector"];
const WEIGHTS_OFF = { count_repeats: "", damp: "" };

export function TableForm({ table, error, onChange }) {
  const change = (changes) => onChange({ ...table, ...changes });
  const Form = table.uses ? NodesForm : EdgesForm;
  const box = useRef();
  // The button that brought the error may be far below.
  useEffect(() => {
    if (error) box.current.querySelector("[role=alert]").scrollIntoView({ block: "center" });
  }, [error]);
  return html`
    <div class="table-form" role="group" aria-label=${table.file} ref=${box}>
      <header class="row">
        <h3 class="clip">${table.file}</h3>
        ${table.uses
          ? html`<${Field} label="Each row is one"><${Input} value=${table.type}
            onInput=${(type) => change({ type })} /><//>`
          : html`<span class="muted">Each row is an edge</span>`}
      </header>
      <${Problem} error=${error} />
      <${Form} table=${table} change=${change} />
    </div>
  `;
}

function NodesForm({ table: { uses, split }, change }) {
  function changeUse(index, changes) {
    const isDisplaced = (use) => SINGLE_ROLES.includes(use.role) && use.role === changes.role;
    change({
      uses: uses.map((use, at) =>
        at === index ? { ...use, ...changes } : isDisplaced(use) ? { ...use, role: "" } : use,
      ),
    });
  }
  const add = () => change({ uses: [...uses, { column: "", role: "feature", isAdded: true }] });
  return html`
    <ul class="uses">
      <li class="titles" aria-hidden="true">
        <span>Column</span><span>Use</span><span>Linked type, or kind</span><span>Lists</span>
      </li>
      ${uses.map((use, index) => html`
        <${Use} use=${use} onChange=${(changes) => changeUse(index, changes)}
          mark=${Object.hasOwn(split ?? {}, use.column) ? split[use.column] : ""}
          onMark=${(mark) => change({ split: { ...split, [use.column]: mark } })} />
      `)}
    </ul>
    <button type="button" class="text-button" onClick=${add}>Add a column</button>
  `;
}

function Use({ use: { column, role, type, kind, isAdded }, mark, onChange, onMark }) {
  return html`
    <li class=${role ? "" : "muted"}>
      ${isAdded
        ? html`<${Input} aria-label="Column" placeholder="Column" value=${column}
          onInput=${(column) => onChange({ column })} />`
        : html`<code class="clip" title=${column}>${column}</code>`}
      <${Select} aria-label="Use of ${column}" options=${ROLES} value=${role}
        onChange=${(role) => onChange({ role })} />
      ${role === "link" && html`
        <${Input} aria-label="Type that ${column} links to" title="The node type that it links to" placeholder=${column}
          value=${type} onInput=${(type) => onChange({ type })} />
      `}
      ${role === "feature" && html`
        <${Select} aria-label="Kind of ${column}" options=${KINDS} value=${kind ?? ""}
          onChange=${(kind) => onChange({ kind })} />
      `}
      ${SPLIT_ROLES.includes(role) && html`
        <${Input} class="split" aria-label="Separator in ${column}" title="The separator, if a cell holds a list"
          placeholder="Split at" value=${mark} onInput=${onMark} />
      `}
    </li>
  `;
}

function EdgesForm({ table, change }) {
  const field = (label, key, placeholder, also = () => ({})) => html`
    <${Field} label=${label}>
      <${Input} placeholder=${placeholder} value=${table[key]}
        onInput=${(value) => change({ [key]: value, ...also(value) })} />
    <//>
  `;
  return html`
    <div class="fields edges">
      ${field("Source column", "source")} ${field("Source type", "source_type", table.source)}
      ${field("Target column", "target")} ${field("Target type", "target_type", table.target)}
      ${field("Relation", "relation", "Unnamed")}
      ${field("Weight column", "weight", "None", (value) => (value ? { count_repeats: "" } : WEIGHTS_OFF))}
    </div>
  `;
}
