// Cancelling, exporting and deleting a job.
import { useState } from "preact/hooks";
import { get, graphPath, isUnfinished, jobPath, post, request } from "../base/api.js";
import { jobName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Field, IconButton, Select } from "../parts/basics.js";
import { Dialog } from "../parts/dialogs.js";

const FORMATS = [
  ["csv", "CSV"],
  ["jsonl", "JSON Lines"],
  ["parquet", "Parquet"],
  ["npz", "NumPy (.npz)"],
];

export function JobActions({ job, isCompact, onCancelled, onDeleted }) {
  const [Open, setOpen] = useState(null);
  function button(icon, label, View) {
    const open = () => setOpen(() => View);
    return isCompact || View === DeleteDialog
      ? html`<${IconButton} icon=${icon} label=${label} onClick=${open} />`
      : html`<button type="button" class="button" onClick=${open}>${label}</button>`;
  }
  return html`
    ${isUnfinished(job) && button("stop", "Cancel", CancelDialog)}
    ${job.status === "succeeded" && button("download", "Export", ExportDialog)}
    ${button("trash", "Delete", DeleteDialog)}
    ${Open && html`<${Open} ...${{ job, onCancelled, onDeleted }} onClose=${() => setOpen(null)} />`}
  `;
}

function CancelDialog({ job, onCancelled, onClose }) {
  const cancel = () => post(jobPath(job.id, "/cancel")).then(onCancelled);
  return html`
    <${Dialog} title="Cancel ${jobName(job)}?" submit="Cancel the job" dismiss="Let it run" kind="danger"
      onSubmit=${cancel} onClose=${onClose}>
      <p class="muted">It stops without vectors, and cannot be resumed.</p>
    <//>
  `;
}

function DeleteDialog({ job, onDeleted, onClose }) {
  const remove = () => request("DELETE", jobPath(job.id)).then(onDeleted);
  return html`
    <${Dialog} title="Delete ${jobName(job)}?" submit="Delete the job" dismiss="Keep it" kind="danger"
      onSubmit=${remove} onClose=${onClose}>
      <p class="muted">Its vectors go with it, and so does whatever else only it uses. This cannot be undone.</p>
    <//>
  `;
}

function ExportDialog({ job, onClose }) {
  const [format, setFormat] = useState("csv");
  const [type, setType] = useState(job.target);
  const { data: graph } = useLoad((signal) => get(graphPath(job.graph_id), { signal }), []);
  // A plain link could not send the key.
  async function download() {
    const reply = await request("GET", jobPath(job.id, "/embeddings"), { params: { format, type } });
    const href = URL.createObjectURL(await reply.blob());
    Object.assign(document.createElement("a"), { href, download: `${jobName(job)}.${type}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return html`
    <${Dialog} title="Export vectors" submit="Download" onSubmit=${download} onClose=${onClose}>
      <${Field} label="Node type">
        <${Select} options=${graph ? Object.keys(graph.nodes) : [type]} value=${type} onChange=${setType} />
      <//>
      <${Field} label="Format"><${Select} options=${FORMATS} value=${format} onChange=${setFormat} /><//>
    <//>
  `;
}
