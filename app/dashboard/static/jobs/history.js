// The jobs of one name: which answers for it, rolling back, and deleting the earlier ones.
import { useEffect, useRef, useState } from "preact/hooks";
import { get, isUnfinished, jobPath, onlyReads, sleep } from "../base/api.js";
import { jobKind, moment, shortId } from "../base/format.js";
import { useAction, useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, link, replace } from "../base/router.js";
import { Card, Problem, Waiting } from "../parts/basics.js";
import { Dialog } from "../parts/dialogs.js";
import { ShortVerdict } from "../parts/verdict.js";
import { DeleteEarlier } from "./delete-earlier.js";
import { EntryChanges, EntryNumber, EntryTitle, historyRows } from "./log-entries.js";
import { logOf, pin, pins, unpin } from "./names.js";
import { Status } from "./status.js";

/** With `isSought`, a link has led here to delete the earlier jobs. */
export function History({ job, isSought }) {
  const { last, error, reload } = useLoad((signal, publish) => watch(job, signal, publish), []);
  const [isDeleting, setDeleting] = useState(false);
  const [refusal, setRefusal] = useState(null);
  const pinning = useAction(async (other) => {
    try {
      await (other ? pin(job.name, other) : unpin(job.name));
      reload();
    } catch (error) {
      if (error.status !== 409 || !error.message.includes("has forgotten")) throw error;
      setRefusal({ job: other, message: error.message });
    }
  });
  const end = useRef();
  useEffect(() => {
    if (!isSought || !last) return;
    end.current?.focus();
    replace(changed({ at: null }));
  }, [isSought, Boolean(last)]);
  const jobs = last?.jobs ?? [];
  const pinned = last?.pins.find((one) => one.name === job.name)?.job;
  const { head, serves, entries = [] } = last?.log ?? {};
  const passedOver = new Set(entries.filter((one) => one.status === "passed_over").map((one) => one.job));
  const earlier = jobs.slice(jobs.findIndex((one) => one.id === job.id) + 1);
  function standing(one) {
    if (one.id === pinned) return "Pinned";
    if (one.id === serves) return "Answers for the name";
    return passedOver.has(one.id) && "Passed over";
  }
  function action(one) {
    if (one.id === pinned) return "Unpin";
    return one.id === head || passedOver.has(one.id) ? "Pin" : "Roll back to it";
  }
  return html`
    <${Card} title=${job.name ? `History of ${job.name}` : "History"}
      note=${pinned && "Later jobs do not answer until the pin is moved"}>
      <${Problem} error=${error ?? pinning.error} />
      ${!last && !error && html`<${Waiting} />`}
      <ol class="entries" aria-label="History">
        ${historyRows(jobs, entries).map(({ job: one, entry }) => !one ? html`
          <li key=${entry.number} class="row wrap">
            <${EntryNumber} entry=${entry} /><${EntryTitle} entry=${entry} />
            ${entry.status === "passed_over" && html`<span class="badge">Passed over</span>`}
            <${EntryChanges} entry=${entry} />
          </li>
        ` : html`
          <li key=${one.id} class="row wrap">
            <${EntryNumber} entry=${entry} />
            <a href=${link(jobPath(one.id))} aria-current=${one.id === job.id}>${jobKind(one)} ${shortId(one.id)}</a>
            <small>${moment(one.created_at)}${one.id === job.id && " · this job"}</small>
            ${one.status !== "succeeded" && html`<${Status} job=${one} />`}
            ${one.evaluation && html`<${ShortVerdict} evaluation=${one.evaluation} />`}
            ${standing(one) && html`<span class="badge">${standing(one)}</span>`}
            ${job.name && one.status === "succeeded" && !onlyReads.get() && html`
              <button type="button" class="button small last"
                onClick=${() => pinning.run(one.id === pinned ? null : one)}>
                ${action(one)}
              </button>
            `}
            <${EntryChanges} entry=${entry} />
          </li>
        `)}
      </ol>
      ${jobs.slice(0, -1).some((one) => one.kind === "update") && html`
        <small>
          An earlier job still holds any nodes that were forgotten since.
          ${job.name && " Rolling back to it asks before it serves them again."}
        </small>
      `}
      ${refusal && html`<${RestoreDialog} ...${refusal} onPinned=${reload} onClose=${() => setRefusal(null)} />`}
      ${earlier.length > 0 ? !onlyReads.get() && html`
        <button type="button" class="text-button" ref=${end} onClick=${() => setDeleting(true)}>
          Delete the jobs before this one
        </button>
      ` : last && job.extends && html`<small tabindex="-1" ref=${end}>No earlier job is left here.</small>`}
      ${isDeleting && html`
        <${DeleteEarlier} job=${job} earlier=${earlier} all=${jobs} pins=${last.pins} onDeleted=${reload}
          onClose=${() => setDeleting(false)} />
      `}
    <//>
  `;
}

async function watch(job, signal, publish) {
  for (;;) {
    const page = await get("jobs", { params: { name: job.name, limit: 1000 }, signal });
    const jobs = page.jobs.filter((one) => job.name || (!one.name && one.trained_as === job.trained_as));
    const log = job.name && jobs.length ? await logOf(job.name, 1000, signal) : null;
    publish({ jobs, log, pins: await pins(signal) });
    await sleep(jobs.some(isUnfinished) ? 1000 : 5000, signal);
  }
}

function RestoreDialog({ job, message, onPinned, onClose }) {
  const restore = () => pin(job.name, job, { restore_forgotten: true }).then(onPinned);
  const [cause] = message.split(" Pin a later job"); // the buttons stand for that advice
  return html`
    <${Dialog} title="Bring forgotten nodes back?" submit="Roll back and serve them" dismiss="Keep them forgotten"
      kind="danger" onSubmit=${restore} onClose=${onClose}>
      <p>${cause}</p>
    <//>
  `;
}
