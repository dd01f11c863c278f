// Cancelling, exporting and deleting a job.
import { useState } from "preact/hooks";
import { isUnfinished, jobPath, onlyReads, post } from "../base/api.js";
import { jobLabel, jobName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { IconButton, Warnings } from "../parts/basics.js";
import { Dialog } from "../parts/dialogs.js";
import { ExportDialog } from "./export.js";
import { deleteJob, logOf, pins } from "./names.js";

export function JobActions({ job, isCompact, onCancelled, onDeleted }) {
  const [Open, setOpen] = useState(null);
  function button(icon, label, View) {
    const open = () => setOpen(() => View);
    return isCompact || View === DeleteDialog
      ? html`<${IconButton} icon=${icon} label=${label} onClick=${open} />`
      : html`<button type="button" class="button" onClick=${open}>${label}</button>`;
  }
  return html`
    ${isUnfinished(job) && !onlyReads.get() && button("stop", "Cancel", CancelDialog)}
    ${job.status === "succeeded" && button("download", "Export", ExportDialog)}
    ${!onlyReads.get() && button("trash", "Delete", DeleteDialog)}
    ${Open && html`<${Open} ...${{ job, onCancelled, onDeleted }} onClose=${() => setOpen(null)} />`}
  `;
}

function CancelDialog({ job, onCancelled, onClose }) {
  const cancel = () => post(jobPath(job.id, "/cancel")).then(onCancelled);
  return html`
    <${Dialog} title="Cancel ${jobName(job)}?" submit="Cancel the job" dismiss="Let it run" kind="danger"
      onSubmit=${cancel} onClose=${onClose}>
      <p>${jobLabel(job)}</p>
      <p class="muted">It stops without vectors, and cannot be resumed.</p>
    <//>
  `;
}

function DeleteDialog({ job, onDeleted, onClose }) {
  const { data: known = [], reload } = useLoad(pins, []);
  const names = known.filter((one) => one.job === job.id).map((one) => one.name);
  const remove = () => deleteJob(job, known).then(onDeleted).finally(reload);
  const { data: log } = useLoad(async (signal) => job.name && logOf(job.name, 1, signal), []);
  const warnings = [
    names.length > 0 && `It is pinned to ${names.join(" and ")}, and that pin goes too.`,
    log?.head === job.id &&
      `“${job.name}” then falls back to its latest other job that holds no forgotten node, and loses the changes ` +
        "made since that job. With no other job, its history and labels go too.",
  ];
  return html`
    <${Dialog} title="Delete ${jobName(job)}?" submit=${names.length ? "Unpin and delete" : "Delete the job"}
      dismiss="Keep it"
      kind="danger" onSubmit=${remove} onClose=${onClose}>
      <p>${jobLabel(job)}</p>
      <p class="muted">Its vectors go with it, and so does whatever else only it uses. This cannot be undone.</p>
      <${Warnings} warnings=${warnings.filter(Boolean)} />
    <//>
  `;
}
