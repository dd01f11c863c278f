// From tables to a graph: drafts a mapping, lets the user adjust it, and sends both.
import { useRef, useState } from "preact/hooks";
import { post } from "../base/api.js";
import { counted } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Field, Input, Problem, Waiting } from "../parts/basics.js";
import { asForm, head, stamp, stem } from "./files.js";
import { toForm, toText } from "./mapping.js";
import { Plan } from "./plan.js";
import { Step } from "./step.js";
import { TableForm } from "./table-form.js";
import { useUpload } from "./upload.js";

const ABOUT =
  "Links become nodes and edges. Training never sees the label, so leave out any column that gives it away.";

export function Tables({ tables, mappingFile }) {
  // `text` is what is sent. `form` is the same mapping, while it is shown as a form.
  const [mapping, setMapping] = useState(null);
  const [hints, setHints] = useState({ label: "", encoding: "" });
  const [body, setBody] = useState(null);
  const isEdited = useRef(false);
  const upload = useUpload(body);

  const first = useLoad(async (signal) => {
    setBody(null);
    if (isEdited.current) return;
    setMapping(null);
    const text = mappingFile ? await mappingFile.text() : await draft(tables, hints, signal);
    if (!signal.aborted) setMapping(opened(text));
  }, tables.map(stamp));

  function edit(next) {
    isEdited.current = true;
    setBody(null);
    setMapping(next);
  }
  function draftAgain(event) {
    event.preventDefault();
    isEdited.current = false;
    first.reload();
  }
  const hint = (label, key, placeholder) => html`
    <${Field} label=${label}>
      <${Input} placeholder=${placeholder} value=${hints[key]}
        onInput=${(value) => setHints({ ...hints, [key]: value })} />
    <//>
  `;
  const read = () => upload.loading || setBody(asForm(tables, { mapping: mapping.text }));
  const isRead = Boolean(upload.data);
  return html`
    <${Step} title="Mapping" about=${ABOUT}>
      ${!mappingFile && !isRead && html`
        <form class="hints" onSubmit=${draftAgain}>
          ${hint("Label column", "label", "Optional")} ${hint("Encoding", "encoding", "utf-8")}
          <button class="button">Draft again</button>
        </form>
      `}
      <${Problem} error=${first.error} />
      ${first.error && !mapping && html`
        <button type="button" class="text-button" onClick=${() => edit(blank(tables))}>
          Write the mapping yourself
        </button>
      `}
      ${first.loading && html`<${Waiting}>Drafting a mapping…<//>`}
      ${mapping && !isRead && html`
        <${Editor} mapping=${mapping} error=${upload.error} onEdit=${edit} onShow=${setMapping}>
          <button type="button" class="button primary" aria-busy=${upload.loading} onClick=${read}>
            Read the tables
          </button>
        <//>
      `}
      ${isRead && html`<${Counts} tables=${upload.data.tables} onChange=${() => setBody(null)} />`}
    <//>
    ${isRead && html`
      <${Plan} graph=${upload.data} given=${{ name: stem(mappingFile ?? tables[0]) }} onStart=${upload.keep} />
    `}
  `;
}

function Editor({ mapping: { text, form, problem }, error, onEdit, onShow, children }) {
  const blamed = error && form ? blamedTable(form.tables, error.message) : -1;
  function editTable(index, table) {
    const next = { ...form, tables: form.tables.with(index, table) };
    onEdit({ form: next, text: toText(next) });
  }
  return html`
    ${form?.tables.map((table, index) => html`
      <${TableForm} table=${table} error=${index === blamed && error} onChange=${(next) => editTable(index, next)} />
    `)}
    ${!form && html`
      <textarea aria-label="Mapping as YAML" spellcheck=${false} wrap="off"
        rows=${Math.min(text.split("\n").length + 2, 24)}
        value=${text} onInput=${(event) => onEdit({ text: event.target.value })}></textarea>
    `}
    <${Problem} error=${blamed < 0 && (error ?? problem)} />
    <footer class="row between">
      <button type="button" class="text-button" onClick=${() => onShow(form ? { text } : opened(text))}>
        ${form ? "Edit as YAML" : "Edit as a form"}
      </button>
      ${children}
    </footer>
  `;
}

const Counts = ({ tables, onChange }) => html`
  <ul class="files">
    ${tables.map(({ file, rows }) => html`
      <li class="read"><span class="clip">${file}</span><small>${counted(rows, "row")} read</small></li>
    `)}
  </ul>
  <button type="button" class="text-button" onClick=${onChange}>Change the mapping</button>
`;

async function draft(tables, hints, signal) {
  const body = asForm(await Promise.all(tables.map(head)), hints);
  return (await post("graphs/draft", { body, signal })).yaml;
}

function opened(text) {
  try {
    return { text, form: toForm(text) };
  } catch (error) {
    return { text, problem: new Error(`The mapping cannot be shown as a form. ${error.message.split("\n")[0]}`) };
  }
}

const blank = (tables) => ({
  text: toText({ tables: tables.map(({ name }) => ({ file: name, type: "node", id: "id" })) }),
});

/** The service names a table by its place in the mapping, or by its file. */
function blamedTable(tables, message) {
  const [, place] = message.match(/^mapping\.tables\[(\d+)\]/) ?? [];
  return place ? Number(place) : tables.findIndex(({ file }) => message.includes(`'${file}'`));
}
