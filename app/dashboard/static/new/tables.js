// From tables to a graph: shows the mapping, lets the user adjust it, and sends both.
import { useMemo, useState } from "preact/hooks";
import { counted } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Field, Input, Problem } from "../parts/basics.js";
import { brought, opened, started } from "./drafting.js";
import { asForm, stamp, stem } from "./files.js";
import { hasLabel, tableKey, tableTitle, toText, typesOf } from "./mapping.js";
import { Plan } from "./plan.js";
import { renaming } from "./renaming.js";
import { Step } from "./step.js";
import { Reasons, TableForm } from "./table-form.js";
import { useUpload } from "./upload.js";

const ABOUT =
  "Links become nodes and edges. Training never sees the label, so leave out any column that gives it away.";

export function Tables({ form, tables, mappingFile, isStale }) {
  const { drafting, label, encoding, isRead } = form;
  // What is typed in the two boxes takes effect on Enter, on leaving them, or on reading the tables.
  const [hints, setHints] = useState({ label, encoding });
  const [renamed, setRenamed] = useState(null);
  const inputs = [tables.map(stamp), stamp(mappingFile), hints];
  const sync = useLoad(async (signal) => {
    for (;;) {
      const before = form.now().drafting;
      const next = await brought(before, { tables, mappingFile, ...hints }, signal);
      if (signal.aborted) return;
      if (form.now().drafting === before) return form.change({ drafting: next }); // or it was edited meanwhile
    }
  }, inputs);
  const isSettled = !isStale && !sync.loading && !sync.error;
  const body = useMemo(
    () => isRead && isSettled && asForm(tables, { mapping: drafting.text }),
    [isRead, isSettled, drafting?.text, tables],
  );
  const upload = useUpload(body);

  const commit = () => setHints({ label: form.now().label.trim(), encoding: form.now().encoding.trim() });
  function edit(changes) {
    const next = { ...form.now().drafting, isEdited: true, fresh: [], ...changes };
    const isUnlabelled = hints.label && next.form && !hasLabel(next.form, hints.label) && isSettled;
    form.change({ drafting: next, isRead: false, ...(isUnlabelled && { label: "" }) });
    if (isUnlabelled) commit();
  }
  function read() {
    commit();
    form.change({ isRead: true });
    upload.error?.retry();
    if (sync.error) sync.reload(); // the YAML that stood in its way may be mended
  }
  function editTable(index, table) {
    const { form: mapping } = form.now().drafting;
    editMapping({ ...mapping, tables: mapping.tables.with(index, table) });
  }
  function editMapping(mapping) {
    edit({ form: mapping, text: toText(mapping) });
  }
  function rename(from, to, options) {
    const before = form.now();
    // A field is also left when it is removed, and the mapping may then be another.
    const outcome = before.drafting?.form && renaming(before.drafting.form, from, to, options);
    if (!outcome) return;
    const choices = outcome.choices(before);
    editMapping(outcome.mapping);
    form.change(choices);
    function undo() {
      editMapping(before.drafting.form);
      form.change(Object.fromEntries(Object.keys(choices).map((key) => [key, before[key]])));
    }
    const { text } = form.now().drafting;
    if (before.drafting.form.tables.flatMap(typesOf).includes(from)) setRenamed({ from, to, undo, text });
  }
  async function write() {
    form.change({ drafting: await started({ tables, ...hints }) });
    sync.reload();
  }
  const hint = (title, key, placeholder) => html`
    <${Field} label=${title}>
      <${Input} placeholder=${placeholder} value=${form[key]} onChange=${commit}
        onInput=${(value) => form.change({ [key]: value, isRead: false })} />
    <//>
  `;
  return html`
    <${Step} title="Mapping" about=${ABOUT}>
      ${!upload.data && html`
        <div class="fields">${hint("Label column", "label", "Optional")} ${hint("Encoding", "encoding", "utf-8")}</div>
        ${!drafting && html`<${Problem} error=${sync.error} />`}
        ${!drafting && sync.loading && html`<p class="waiting" role="status">Drafting a mapping…</p>`}
        ${!drafting && sync.error && html`
          <button type="button" class="text-button" onClick=${write}>Write the mapping yourself</button>
        `}
        ${drafting && html`
          <${Editor} drafting=${drafting} error=${sync.error ?? upload.error} onEdit=${edit}
            onEditTable=${editTable} onRename=${rename} renamed=${renamed?.text === drafting.text && renamed}
            onShow=${(changes) => form.change({ drafting: { ...drafting, ...changes } })}>
            <button type="button" class="button primary" aria-busy=${upload.loading || sync.loading} onClick=${read}>
              Read the tables
            </button>
          <//>
        `}
      `}
      ${upload.data && html`
        <${Counts} tables=${upload.data.tables} onChange=${() => form.change({ isRead: false })} />
      `}
    <//>
    ${upload.data && html`
      <${Plan} form=${form} graph=${upload.data} usualName=${stem(mappingFile ?? tables[0])} onStart=${upload.keep} />
    `}
  `;
}

function Editor({ drafting, error, renamed, onEdit, onEditTable, onRename, onShow, children }) {
  const { text, form, problem, reasons } = drafting;
  const blamed = error && form ? blamedTable(form.tables, error.message) : -1;
  return html`
    <${Reasons} title="Why this draft" reasons=${form && reasons[""]} />
    ${form?.tables.map((table, index) => html`
      <${TableForm} table=${table} reasons=${reasons[tableKey(table)]} error=${index === blamed && error}
        isOpen=${form.tables.length <= 3} onChange=${(next) => onEditTable(index, next)}
        onRename=${onRename} />
    `)}
    ${!form && html`
      <textarea aria-label="Mapping as YAML" spellcheck=${false} wrap="off"
        rows=${Math.min(text.split("\n").length + 2, 24)}
        value=${text} onInput=${(event) => onEdit({ text: event.target.value, problem: null })}></textarea>
    `}
    <${Problem} error=${blamed < 0 && (error ?? (problem && new Error(problem)))} />
    <footer class="row between">
      <button type="button" class="text-button" onClick=${() => onShow(form ? { form: null } : opened(text))}>
        ${form ? "Edit as YAML" : "Edit as a form"}
      </button>
      ${children}
    </footer>
    ${renamed && html`
      <p class="row wrap renamed" role="status">
        <small>“${renamed.from}” is now “${renamed.to}” wherever it was named.</small>
        <button type="button" class="text-button" onClick=${renamed.undo}>Change only that field</button>
      </p>
    `}
  `;
}

const Counts = ({ tables, onChange }) => html`
  <ul class="files">
    ${[...new Map(tables.map(({ file, rows }) => [file, rows]))].map(([file, rows]) => html`
      <li class="read">
        <span class="clip">${file.split(": ").at(-1)}</span><small>${counted(rows, "row")} read</small>
      </li>
    `)}
  </ul>
  <button type="button" class="text-button" onClick=${onChange}>Change the mapping</button>
`;

/** The service names a table by its place in the mapping, or by its file. */
function blamedTable(tables, message) {
  const [, place] = message.match(/^mapping\.tables\[(\d+)\]/) ?? [];
  return place ? Number(place) : tables.findIndex((table) => message.includes(`'${tableTitle(table)}'`));
}
