// Asks which of the jobs before one are to be deleted.
import { useState } from "preact/hooks";
import { counted, jobKind, moment, shortId } from "../base/format.js";
import { html } from "../base/html.js";
import { Check } from "../parts/basics.js";
import { Dialog } from "../parts/dialogs.js";
import { deleteJob } from "./names.js";

/** Those of `all` that share a model, a graph or a start with the job, be it by way of others. */
function relativesOf(job, all) {
  const ties = (one) => [one.id, one.trained_as, one.extends, one.start_from, one.graph_id].filter(Boolean);
  const relatives = new Set([job]);
  for (const relative of relatives) {
    const own = ties(relative);
    for (const other of all) if (ties(other).some((tie) => own.includes(tie))) relatives.add(other);
  }
  return [...relatives].map((one) => one.id);
}

/** `earlier` are the jobs of the name before `job`, among `all`. Only its relatives are ticked at first. */
export function DeleteEarlier({ job, earlier, all, pins, onDeleted, onClose }) {
  const [relatives] = useState(() => relativesOf(job, all));
  const [ticked, setTicked] = useState(relatives);
  const going = earlier.filter((one) => ticked.includes(one.id));
  const names = pins.filter((pin) => going.some((one) => one.id === pin.job)).map((pin) => pin.name);
  async function remove() {
    if (!going.length) throw new Error("Tick the jobs to delete.");
    for (const one of going) await deleteJob(one, pins);
    onDeleted();
  }
  const about = (one) => (one.status === "succeeded" ? one.target : one.status);
  const entry = (one) => html`
    <li key=${one.id}>
      <${Check} label="${jobKind(one)} ${shortId(one.id)} · ${about(one)} · ${moment(one.created_at)}"
        checked=${ticked.includes(one.id)}
        onChange=${(is) => setTicked(is ? [...ticked, one.id] : ticked.filter((id) => id !== one.id))} />
    </li>
  `;
  const group = (title, jobs) =>
    jobs.length > 0 && html`<h3>${title}</h3><ul class="stack" aria-label=${title}>${jobs.map(entry)}</ul>`;
  const others = earlier.filter((one) => !relatives.includes(one.id));
  return html`
    <${Dialog} title="Delete ${counted(going.length, "earlier job")}?" submit="Delete them" dismiss="Keep them"
      kind="danger" onSubmit=${remove} onClose=${onClose}>
      ${group("Earlier versions of this job", earlier.filter((one) => relatives.includes(one.id)))}
      ${group("Other uploads under this name", others)}
      ${others.length > 0 && html`<small>Tick such a job too if it holds a node that you want erased.</small>`}
      <p class="muted">
        The ticked jobs go, with their vectors and the labels that only they have, so you can no longer roll back to
        them. A worker then erases the forgotten nodes that no other job holds, which takes a while.
        ${names.length > 0 && ` The pin of ${names.join(" and ")} goes too.`} This cannot be undone.
      </p>
    <//>
  `;
}
