// An evaluation, split by relation or into repeats and discoveries.
import { count } from "../base/format.js";
import { html } from "../base/html.js";
import { baselineName, scoreText } from "../parts/verdict.js";

const MOST_OPEN = 12;

/** Each row is a list of cells, of which the first heads it. */
const Table = ({ label, columns, rows }) => html`
  <table class="comparison" aria-label=${label}>
    <thead><tr><td></td>${columns.map((column) => html`<th scope="col">${column}</th>`)}</tr></thead>
    <tbody>
      ${rows.map(([name, ...cells]) => html`
        <tr><th scope="row">${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>
      `)}
    </tbody>
  </table>
`;

export function ByRelation({ figures }) {
  const largestFirst = d3.sort(Object.entries(figures), ([, one]) => -one.cases);
  if (!largestFirst.length) return null;
  const rows = largestFirst.map(([name, one]) => [
    name,
    count(one.cases),
    ...[one.mrr, one.commonest_mrr, one["hits@10"]].map(scoreText),
  ]);
  return html`
    <details open=${rows.length <= MOST_OPEN}>
      <summary>By relation</summary>
      <${Table} label="By relation" rows=${rows}
        columns=${["Questions", "MRR", "MRR of the commonest answers", "Among its first 10"]} />
    </details>
  `;
}

export function RepeatsApart({ evaluation }) {
  const recalls = Object.entries({
    "Repeats found": evaluation.other_metrics["repeat_recall@20"],
    "Discoveries found": evaluation.other_metrics["discovery_recall@20"],
  }).filter(([, scores]) => scores);
  if (!recalls.length) return null;
  const rows = Object.keys(recalls[0][1]).map((method) => [
    method === "score" ? "this job" : baselineName(method),
    ...recalls.map(([, scores]) => scoreText(scores[method])),
  ]);
  return html`<${Table} label="Repeats and discoveries" columns=${recalls.map(([name]) => name)} rows=${rows} />`;
}
