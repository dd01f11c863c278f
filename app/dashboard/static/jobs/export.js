// Downloads a job's vectors or recommendations.
import { useState } from "preact/hooks";
import { get, graphPath, jobPath } from "../base/api.js";
import { jobName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Field, Select } from "../parts/basics.js";
import { DownloadDialog } from "../parts/download.js";
import { EVERY_RELATION, questionIn, RelationFields } from "../parts/relations.js";

const FORMATS = ["csv", "jsonl", "parquet"];

export function ExportDialog({ job, onClose }) {
  const [type, setType] = useState(job.target); // empty for the recommendations
  const [chosen, setChosen] = useState({});
  const { data: graph } = useLoad((signal) => get(graphPath(job.graph_id), { signal }), []);
  const vectors = (graph ? Object.keys(graph.nodes) : [job.target]).map((kind) => [kind, `Vectors of ${kind}`]);
  const question = graph && !type && job.predict === EVERY_RELATION ? questionIn(chosen, graph) : null;
  const file = type
    ? { path: jobPath(job.id, "/embeddings"), params: { type }, formats: [...FORMATS, "npz"] }
    : { path: jobPath(job.id, "/recommendations"), params: question?.params, formats: FORMATS };
  const name = [jobName(job), type || "recommendations", question?.name].filter(Boolean).join(".");
  return html`
    <${DownloadDialog} title="Export" ...${file} name=${name} onClose=${onClose}>
      <${Field} label="What">
        <${Select} options=${graph && job.predict ? [...vectors, ["", "Recommendations"]] : vectors} value=${type}
          onChange=${setType} />
      <//>
      ${question && html`<${RelationFields} graph=${graph} question=${question} onChange=${setChosen} />`}
    <//>
  `;
}
