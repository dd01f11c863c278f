// Extending or updating a job from tables, and forgetting a node.
import { useState } from "preact/hooks";
import { get, isUnfinished, jobPath, onlyReads, post, sleep } from "../base/api.js";
import { nodeName } from "../base/format.js";
import { shared, useAction, useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link } from "../base/router.js";
import { Dropzone } from "../new/dropzone.js";
import { asForm, readJson, roleOf } from "../new/files.js";
import { ActionButton, Card, ONLY_READS, Options, Select, Warnings } from "../parts/basics.js";
import { Dialog } from "../parts/dialogs.js";
import { Search } from "../parts/search.js";
import { JobHeading, ofFinishedJob, typeIn } from "./heading.js";
import { History } from "./history.js";
import { pins } from "./names.js";
import { Progress } from "./status.js";

const POLL_MS = 400;
const ROUTES = [
  ["update", "Update", "Rows replace what they say, and new ones are added"],
  ["extend", "Extend", "Only adds; no earlier vector moves"],
];
/** By job, so that they outlast a look at another view. */
const entries = shared({});

const follow = (job) => go(link(jobPath(job.id)));

export const ChangesPage = ofFinishedJob("Changes", ({ job, graph, params }) => {
  const type = typeIn(params, job, graph);
  const [node, setNode] = useState(null);
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Changes" />
      ${onlyReads.get() ? html`<${Warnings} warnings=${[ONLY_READS]} />` : html`
        <div class="columns">
          <div><${FromTables} job=${job} graph=${graph} /></div>
          <div>
            <${Card} title="Forget a node">
              <${Select} aria-label="Type" options=${Object.keys(graph.nodes)} value=${type}
                onChange=${(type) => go(changed({ type }))} />
              <${Search} job=${job.id} type=${type} label="Search for a node to forget" onPick=${setNode} />
            <//>
          </div>
        </div>
      `}
      <${History} job=${job} isSought=${params.at === "history"} />
      ${node && html`<${ForgetDialog} job=${job.id} node=${node} onClose=${() => setNode(null)} />`}
    </div>
  `;
});

function FromTables({ job, graph }) {
  const { files = [], route = "update", sent } = entries.use()[job.id] ?? {};
  const sending = useAction(async () => {
    const made = await post(jobPath(job.id, `/${route}`), { body: await bodyOf(files) });
    change({ sent: made.id });
  });
  // A worker reads the rows. The page stays until it has, so that a fault shows beside its file.
  const applying = useLoad(async (signal, publish) => {
    while (sent) {
      const made = await get(jobPath(sent), { signal });
      if (made.status === "succeeded") {
        change({ files: [] });
        return follow(made);
      }
      if (!isUnfinished(made)) throw Object.assign(new Error(made.error ?? "It was cancelled."), { status: 422 });
      publish(made);
      await sleep(POLL_MS, signal);
    }
  }, sent);
  const isApplying = Boolean(sent) && !applying.error;
  /** Any change lets go of the job that was `sent`. */
  function change(changes) {
    sending.clear();
    entries.set({ ...entries.get(), [job.id]: { files, route, ...changes } });
  }
  const known = new Set(graph.mapping?.tables.map(({ file, table }) => (table ? `${table}.csv` : file)));
  const names = new Intl.ListFormat("en", { type: "disjunction" }).format(known);
  const wanted = names ? `Give the rows as ${names}, with the same columns.` : "Give tables and a mapping, or JSON.";
  return html`
    <${Card} title="New or changed rows">
      <p class="muted">
        ${wanted} It takes no training, and makes a new job.
        ${job.name && " That job also has the changes that this name has had since this one."}
      </p>
      <${Dropzone} files=${files} error=${sending.error ?? applying.error} onChange=${(files) => change({ files })} />
      <${Options} label="What the rows do" options=${ROUTES} value=${route} onChange=${(route) => change({ route })} />
      ${applying.data && html`<${Progress} job=${applying.data} />`}
      <div class="row end">
        ${isApplying && html`<a href=${link(jobPath(sent))}>See its job</a>`}
        <${ActionButton} action=${sending} kind="primary" disabled=${!files.length || isApplying}>Send the rows<//>
      </div>
    <//>
  `;
}

async function bodyOf(files) {
  const roles = await Promise.all(files.map(roleOf));
  const [tables, mappings, documents] = ["table", "mapping", "document"].map((role) =>
    files.filter((_, at) => roles[at] === role),
  );
  if (!documents.length) return asForm(tables, { mapping: await mappings[0]?.text() });
  if (files.length > 1) throw new Error("A change as JSON goes by itself. Remove the other files.");
  const content = await readJson(documents[0]);
  return content.graph || content.remove ? content : { graph: content };
}

async function pinOfName(job, signal) {
  const { name } = await get(jobPath(job), { signal });
  return (await pins(signal)).find((one) => one.name === name);
}

export function ForgetDialog({ job, node, onClose }) {
  const { data: pinned } = useLoad((signal) => pinOfName(job, signal), [job]);
  const forget = () =>
    post(jobPath(job, "/update"), { body: { remove: { nodes: { [node.type]: [node.node] } } } }).then(follow);
  return html`
    <${Dialog} title="Forget ${nodeName(node)}?" submit="Forget it" dismiss="Keep it" kind="danger" onSubmit=${forget}
      onClose=${onClose}>
      <p class="muted">
        A new job will be without this ${node.type} (id ${node.node}), its edges and its labels. Its part in the fitted
        weights, and in other nodes' vectors, stays until you train again.
      </p>
      <p class="muted">
        This does not erase it from storage, since the earlier jobs still hold it. The command${" "}
        <code>stencil forget --erase</code> deletes those, and says when it is erased.
      </p>
      ${pinned && html`
        <p role="status">“${pinned.name}” is pinned, and goes on serving this ${node.type} until you unpin it.</p>
      `}
    <//>
  `;
}
