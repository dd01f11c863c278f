import { useState } from "preact/hooks";
import { get, graphPath, jobPath, untilDone } from "../base/api.js";
import { jobName } from "../base/format.js";
import { useLoad, useTitle } from "../base/hooks.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";
import { Problem, Waiting } from "../parts/basics.js";
import { Dropzone } from "./dropzone.js";
import { sortFiles, stamp } from "./files.js";
import { Plan } from "./plan.js";
import { Step } from "./step.js";
import { Tables } from "./tables.js";
import { useUpload } from "./upload.js";

const ABOUT = "Tables, with or without a mapping. Or one job file, as for POST /jobs.";

export function NewJobPage({ params }) {
  useTitle("New job");
  return html`
    <div class="page steps">
      <header class="heading"><h1>New job</h1></header>
      ${params.from ? html`<${FromJob} key=${params.from} id=${params.from} />` : html`<${FromFiles} />`}
    </div>
  `;
}

function FromFiles() {
  const [files, setFiles] = useState([]);
  const { data, last, error, loading } = useLoad(() => sortFiles(files), files.map(stamp));
  const upload = useUpload(data?.graph);
  const stored = useLoad(
    (signal) => data?.given?.graph_id && storedGraph(data.given.graph_id, signal),
    data?.given?.graph_id,
  );
  const graph = upload.data ?? stored.data;
  return html`
    <${Step} title="Data" about=${ABOUT}>
      <${Dropzone} files=${files} onChange=${setFiles} />
      <${Problem} error=${error ?? upload.error ?? stored.error} />
      ${files.length > 0 && (loading || upload.loading) && html`<${Waiting}>Reading…<//>`}
    <//>
    ${last?.tables?.length > 0 && html`<${Tables} key=${stamp(last.mappingFile)} ...${last} />`}
    ${graph && html`<${Plan} key=${graph.id} graph=${graph} given=${data.given} onStart=${upload.keep} />`}
  `;
}

function FromJob({ id }) {
  const { data, error, loading } = useLoad(async (signal) => {
    const job = await get(jobPath(id), { signal });
    return { job, graph: await storedGraph(job.graph_id, signal) };
  }, []);
  const { name, target, metapaths, config } = data?.job ?? {};
  return html`
    <${Step} title="Data" about="A stored graph needs no upload.">
      ${loading && html`<${Waiting} />`}
      <${Problem} error=${error} />
      <div class="row between">
        ${data && html`<p>The graph of <a href=${link(jobPath(id))}>${jobName(data.job)}</a></p>`}
        <a href=${link("new")}>Use other data</a>
      </div>
    <//>
    ${data && html`<${Plan} graph=${data.graph} given=${{ name, target, metapaths, config }} />`}
  `;
}

const storedGraph = async (id, signal) => untilDone(await get(graphPath(id), { signal }), graphPath(id), { signal });
