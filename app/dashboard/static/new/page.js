import { get, graphPath, jobPath, onlyReads, untilDone } from "../base/api.js";
import { jobLabel } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";
import { DeadEnd, ONLY_READS, Problem, Waiting, Warnings } from "../parts/basics.js";
import { Dropzone } from "./dropzone.js";
import { sortFiles, stamp, stem } from "./files.js";
import { useForm } from "./form.js";
import { Plan } from "./plan.js";
import { Step } from "./step.js";
import { Tables } from "./tables.js";
import { useUpload } from "./upload.js";

const ABOUT = "Tables, a SQLite file, a workbook or graph files, with or without a mapping. Or one job, as JSON.";

export function NewJobPage({ params }) {
  useTitle("New job");
  const form = useForm(params.from ?? "files");
  if (onlyReads.get()) return html`<${DeadEnd} error=${new Error(ONLY_READS)} />`;
  return html`
    <div class="page steps">
      <header class="heading">
        <h1>New job</h1>
        <div class="row">
          ${form.discarded && html`
            <span class="muted" role="status">You started over.</span>
            <button type="button" class="text-button" onClick=${form.undoStartOver}>Undo</button>
          `}
          ${!form.isBlank && html`
            <button type="button" class="text-button" onClick=${form.startOver}>Start over</button>
          `}
        </div>
      </header>
      ${params.from
        ? html`<${FromJob} key=${params.from} id=${params.from} form=${form} />`
        : html`<${FromFiles} form=${form} />`}
    </div>
  `;
}

function FromFiles({ form }) {
  const { files, awaited } = form;
  const { data, last, error, loading } = useLoad(async (signal) => {
    const sorted = await sortFiles(files);
    if (sorted.given && !signal.aborted) form.fill(sorted.given);
    return sorted;
  }, files.map(stamp));
  const upload = useUpload(data?.graph);
  const stored = useLoad(
    (signal) => data?.given?.graph_id && storedGraph(data.given.graph_id, signal),
    data?.given?.graph_id,
  );
  const graph = upload.data ?? stored.data;
  const lost = awaited.length > 0 && `Your entries are kept. Add ${awaited.join(", ")} again to go on.`;
  function setFiles(next) {
    const added = next.filter((file) => !files.includes(file)).map((file) => file.name);
    // Any other file shows that the user has moved on.
    const isResuming = added.every((name) => awaited.includes(name));
    const still = isResuming ? awaited.filter((name) => !added.includes(name)) : [];
    form.change({ files: next, awaited: still, isRead: false });
  }
  return html`
    <${Step} title="Data" about=${ABOUT}>
      <${Dropzone} files=${files} error=${error ?? upload.error ?? stored.error} onChange=${setFiles} />
      <${Warnings} warnings=${lost && [lost]} />
      ${files.length > 0 && (loading || upload.loading) && html`<${Waiting}>Reading…<//>`}
    <//>
    ${files.length > 0 && last?.tables?.length > 0 && html`<${Tables} form=${form} ...${last} isStale=${loading} />`}
    ${graph && html`<${Plan} form=${form} graph=${graph} usualName=${stem(files[0])} onStart=${upload.keep} />`}
  `;
}

function FromJob({ id, form }) {
  const { data, error, loading } = useLoad(async (signal) => {
    const job = await get(jobPath(id), { signal });
    return { job, graph: await storedGraph(job.graph_id, signal) };
  }, []);
  const filled = useLoad(() => data && form.fill(again(data.job)), [Boolean(data), Boolean(form.filledWith)]);
  return html`
    <${Step} title="Data" about="A stored graph needs no upload.">
      ${loading && html`<${Waiting} />`}
      <${Problem} error=${error ?? filled.error} />
      <div class="row between">
        ${data && html`<p>The graph of <a href=${link(jobPath(id))}>${jobLabel(data.job)}</a></p>`}
        <a href=${link("new")}>Use other data</a>
      </div>
    <//>
    ${data && form.filledWith && html`<${Plan} form=${form} graph=${data.graph} usualName="" />`}
  `;
}

const again = ({ id, name, target, predict, metapaths, overrides, ...job }) => ({
  name,
  target,
  predict: predict ?? "",
  metapaths: metapaths.length ? metapaths : null,
  config: overrides,
  start_from: job.extends && job.status === "succeeded" ? id : job.start_from,
});

const storedGraph = async (id, signal) => untilDone(await get(graphPath(id), { signal }), graphPath(id), { signal });
