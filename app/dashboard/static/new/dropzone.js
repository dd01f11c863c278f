import { useLayoutEffect, useState } from "preact/hooks";
import { bytes } from "../base/format.js";
import { html } from "../base/html.js";
import { IconButton, Problem } from "../parts/basics.js";
import { Icon } from "../parts/icons.js";

/** An `error` stands under the files, and those that it names are marked. */
export function Dropzone({ files, error, onChange }) {
  const [isOver, setOver] = useState(false);
  const add = (added) => onChange([...files.filter((file) => !added.some(({ name }) => name === file.name)), ...added]);
  // The whole window takes files, since a near miss would otherwise leave the page to open one.
  useLayoutEffect(() => {
    function onDrag(event) {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") add([...event.dataTransfer.files]);
    }
    const controller = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag, { signal: controller.signal });
    return () => controller.abort();
  }, [files]);
  function pick({ target }) {
    add([...target.files]);
    target.value = ""; // so that a mended file can be picked again
  }
  return html`
    <label class="dropzone ${isOver ? "over" : ""} ${files.length ? "used" : ""}">
      <input type="file" class="unseen" multiple onChange=${pick} />
      <${Icon} name="upload" />
      <span>Drop ${files.length ? "more " : ""}files here, or <u>choose them</u></span>
      ${!files.length && html`<small>CSV, TSV, Parquet, SQLite, DuckDB, Excel, GraphML, N-Triples or JSON lines</small>`}
    </label>
    ${files.length > 0 && html`
      <ul class="files">
        ${files.map((file) => html`
          <li key=${file.name} class=${error?.message.includes(file.name) ? "faulty" : ""}>
            <span class="clip">${file.name}</span><small>${bytes(file.size)}</small>
            <${IconButton} icon="close" label="Remove ${file.name}"
              onClick=${() => onChange(files.filter((other) => other !== file))} />
          </li>
        `)}
      </ul>
    `}
    <${Problem} error=${error} />
  `;
}
