// One table of a mapping, as a form.
import { useEffect, useRef } from "preact/hooks";
import { html } from "../base/html.js";
import { Check, Facts, Field, Input, Problem, Select } from "../parts/basics.js";
import { endTypes, isOn, SINGLE_ROLES, SPLIT_ROLES, tableTitle } from "./mapping.js";

const ROLES = [
  ["id", "Id"],
  ["name", "Name"],
  ["label", "Label"],
  ["link", "Link"],
  ["feature", "Feature"],
  ["", "Not used"],
];
const KINDS = [["", "Infer its kind"], "number", "date", "category", "text", "list", "vector"];
const LABEL_KINDS = [
  ["", "Classes"],
  ["number", "Numbers"],
];
const ONLY_AS_YAML = ["where", "query", "join", "alias"];

/** A table that is unsure, or has an error, is open whatever `isOpen` says. */
export function TableForm({ table, reasons, error, isOpen, onChange, onRename }) {
  const change = (changes) => onChange({ ...table, ...changes });
  const Form = table.uses ? NodesForm : EdgesForm;
  const box = useRef();
  useEffect(() => {
    if (isOpen || error || reasons?.some(isDoubt)) box.current.open = true;
    // The button that brought the error may be far below.
    if (error) box.current.querySelector("[role=alert]").scrollIntoView({ block: "center" });
  }, [error, isOpen]);
  const ends = ["source", "target"].map((end) => endTypes(table, end).join(" or "));
  return html`
    <details class="table-form" aria-label=${tableTitle(table)} ref=${box}>
      <summary>
        <b>${table.table ?? table.file}</b>
        <small>${table.uses ? `Each row is one ${table.type}` : `Each row joins ${ends.join(" and ")}`}</small>
      </summary>
      <div class="stack">
        <${Problem} error=${error} />
        <${Form} table=${table} change=${change} onRename=${onRename} />
        <${Facts} facts=${ONLY_AS_YAML.map((key) => [key, table[key] && JSON.stringify(table[key])])} />
        <${Reasons} title="Why" reasons=${reasons} />
      </div>
    </details>
  `;
}

const isDoubt = (reason) => reason.startsWith("Unsure");

export const Reasons = ({ title, reasons }) =>
  reasons?.length > 0 &&
  html`
    <ul class="reasons" aria-label=${title}>
      ${reasons.map((reason) => html`<li class=${isDoubt(reason) ? "doubt" : ""}>${reason}</li>`)}
    </ul>
  `;

/** Renaming waits until the field is left, since a name may pass through another type's while it is typed. */
function TypeInput({ value, placeholder, onInput, onRename, ...rest }) {
  const former = useRef(null);
  function type(text) {
    former.current ??= value || placeholder;
    onInput(text);
  }
  function leave({ target }) {
    const name = target.value || placeholder;
    if (!name?.trim()) return;
    onRename(former.current, name);
    former.current = null;
  }
  return html`<${Input} value=${value} placeholder=${placeholder} onInput=${type} onChange=${leave} ...${rest} />`;
}

function NodesForm({ table: { type, uses, split, attributes }, change, onRename }) {
  function changeUse(index, changes) {
    const isDisplaced = (use) =>
      (SINGLE_ROLES.includes(use.role) && use.role === changes.role) ||
      (changes.role === "label" && use.column === uses[index].column && SPLIT_ROLES.includes(use.role));
    change({
      uses: uses.map((use, at) =>
        at === index ? { ...use, ...changes, isEdited: true } : isDisplaced(use) ? { ...use, role: "" } : use,
      ),
    });
  }
  const others = (column) => attributes.filter(([name]) => name !== column);
  const add = () => change({ uses: [...uses, { column: "", role: "feature", isAdded: true }] });
  return html`
    <div class="fields">
      <${Field} label="Each row is one">
        <${TypeInput} value=${type} onInput=${(type) => change({ type })}
          onRename=${(from, to) => onRename(from, to, { isOwnTable: true })} />
      <//>
    </div>
    <ul class="uses">
      <li class="titles" aria-hidden="true">
        <span>Column</span><span>Use</span><span>Linked type, or kind</span><span>Lists</span><span>Filter</span>
      </li>
      ${uses.map((use, index) => html`
        <${Use} use=${use} onChange=${(changes) => changeUse(index, changes)} onRename=${onRename}
          mark=${Object.hasOwn(split ?? {}, use.column) ? split[use.column] : ""}
          onMark=${(mark) => change({ split: { ...split, [use.column]: mark } })}
          isAttribute=${others(use.column).length < attributes.length}
          onAttribute=${(is) => change({ attributes: [...others(use.column), ...(is ? [[use.column, null]] : [])] })} />
      `)}
    </ul>
    <button type="button" class="text-button" onClick=${add}>Add a column</button>
  `;
}

function Use({
  use: { column, role, type, kind, labelKind, isAdded },
  mark,
  isAttribute,
  onChange,
  onRename,
  onMark,
  onAttribute,
}) {
  return html`
    <li class=${role || isAttribute ? "" : "muted"}>
      ${isAdded && !isAttribute
        ? html`<${Input} aria-label="Column" placeholder="Column" value=${column}
          onInput=${(column) => onChange({ column })} />`
        : html`<code class="clip">${[column].flat().join(" + ")}</code>`}
      <${Select} aria-label="Use of ${column}" options=${ROLES} value=${role}
        onChange=${(role) => onChange({ role })} />
      ${role === "link" && html`
        <${TypeInput} aria-label="Type that ${column} links to" title="The node type that it links to"
          placeholder=${String(column)} value=${type} onInput=${(type) => onChange({ type })} onRename=${onRename} />
      `}
      ${role === "feature" && html`
        <${Select} aria-label="Kind of ${column}" options=${KINDS} value=${kind ?? ""}
          onChange=${(kind) => onChange({ kind })} />
      `}
      ${role === "label" && html`
        <${Select} aria-label="Kind of ${column}" options=${LABEL_KINDS}
          value=${labelKind === "number" ? labelKind : ""}
          onChange=${(labelKind) => onChange({ labelKind })} />
      `}
      ${(SPLIT_ROLES.includes(role) || isAttribute) && html`
        <${Input} class="split" aria-label="Separator in ${column}" title="The separator, if a cell holds a list"
          placeholder="Split at" value=${mark} onInput=${onMark} />
      `}
      <input type="checkbox" aria-label="Filter by ${column}" title="Keep it as an attribute, to filter by and to show"
        disabled=${!column || Array.isArray(column)} checked=${isAttribute}
        onChange=${({ target }) => onAttribute(target.checked)} />
    </li>
  `;
}

function EdgesForm({ table, change, onRename }) {
  function field(label, key, placeholder) {
    const isText = typeof (table[key] ?? "") === "string";
    const isType = key.endsWith("_type");
    return html`
      <${Field} label=${label}>
        <${isType ? TypeInput : Input} placeholder=${placeholder && String(placeholder)} readonly=${!isText}
          value=${isText ? table[key] : JSON.stringify(table[key])} ...${isType && { onRename }}
          title=${isText ? undefined : "Edit as YAML to change this"} onInput=${(value) => change({ [key]: value })} />
      <//>
    `;
  }
  const isCounted = !table.weight && isOn(table.count_repeats);
  return html`
    <div class="fields edges">
      ${field("Source column", "source")} ${field("Source type", "source_type", table.source)}
      ${field("Target column", "target")} ${field("Target type", "target_type", table.target)}
      ${field("Relation", "relation", "Unnamed")} ${field("Time column", "time", "None")}
      ${field("Weight column", "weight", "None")}
    </div>
    <div class="row wrap">
      <${Check} label="Count repeated rows as the weight" checked=${isCounted} disabled=${Boolean(table.weight)}
        onChange=${(is) => change({ count_repeats: is ? "true" : "" })} />
      <${Check} label="Damp large weights" checked=${Boolean(table.damp && (table.weight || isCounted))}
        disabled=${!table.weight && !isCounted} onChange=${(is) => change({ damp: is ? "log1p" : "" })} />
    </div>
  `;
}
