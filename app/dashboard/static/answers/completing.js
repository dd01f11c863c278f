// Recommend for a knowledge graph: one node's likeliest links by a relation, and the likeliest that the graph lacks.
import { get, jobPath } from "../base/api.js";
import { nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { JobHeading } from "../jobs/heading.js";
import { JobVerdict } from "../jobs/verdict.js";
import { Card, Field, Problem, Select, Tabs, Waiting } from "../parts/basics.js";
import { Filters, whereIn } from "../parts/filters.js";
import { NodeLink, useNodes } from "../parts/nodes.js";
import { questionIn, questionText, RelationFields, relationsOf } from "../parts/relations.js";
import { Ranked, Reasons, Score } from "./ranked.js";
import { SourcePicker } from "./source-picker.js";

const MISSING_SHOWN = 20;
const VIEWS = [
  ["node", "For one node"],
  ["missing", "Missing links"],
];

export function Completing({ job, graph, params }) {
  const view = params.view === "missing" ? "missing" : "node";
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Recommend" />
      <div class="row"><${Tabs} label="Questions" param="view" value=${view} options=${VIEWS} /></div>
      <${view === "missing" ? MissingLinks : ForNode} job=${job.id} graph=${graph} params=${params} />
      <${JobVerdict} job=${job} />
    </div>
  `;
}

function ForNode({ job, graph, params }) {
  const question = questionIn(params, graph);
  const { source, item } = question;
  const { attributes } = graph.nodes[item];
  const where = whereIn(params, attributes);
  const nodes = params.node ? [params.node] : [];
  const { data: chosen } = useNodes(job, source, nodes);
  function choose(next) {
    const keepsNode = questionIn(next, graph).source === source;
    go(changed({ ...next, node: keepsNode && params.node }));
  }
  return html`
    <div class="columns asking">
      <div>
        <${Card} title="Question">
          <${RelationFields} graph=${graph} question=${question} onChange=${choose} />
          <${SourcePicker} key=${source} job=${job} type=${source} />
        <//>
      </div>
      <div>
        <${Card} title=${questionText(question, params.node ? nodeName(chosen?.[0] ?? params) : source)}
          note="Links that the graph has are left out">
          <${Filters} job=${job} type=${item} attributes=${attributes} where=${where} />
          ${params.node
            ? html`<${Ranked} job=${job} body=${{ job, nodes, ...question.params, where, explain: true }} />`
            : html`<p class="blank">Pick one ${source}.</p>`}
        <//>
      </div>
    </div>
  `;
}

function MissingLinks({ job, graph, params }) {
  const relations = relationsOf(graph);
  const names = d3.sort(relations.map((one) => one.name));
  const relation = names.includes(params.only) ? params.only : "";
  const { data, error, loading } = useLoad(
    (signal) => get(jobPath(job, "/missing"), { params: { relation, limit: MISSING_SHOWN, explain: true }, signal }),
    [relation],
  );
  const ends = data?.links.flatMap((one) => [one.head, one.tail]);
  return html`
    <${Card} title="The likeliest links that the graph lacks" note="These are guesses, to be checked">
      <div class="fields wide">
        <${Field} label="Relation">
          <${Select} options=${[["", "Every relation"], ...names]} value=${relation}
            onChange=${(only) => go(changed({ only }))} />
        <//>
      </div>
      <${Problem} error=${error} />
      ${loading && html`<${Waiting}>Searching the graph…<//>`}
      ${data?.links.length === 0 && html`<p class="muted">None was found.</p>`}
      <ol class="entries" aria-label="Missing links">
        ${data?.links.map((one, rank) => html`
          <li>
            <header class="row between">
              <div class="row wrap">
                <b class="row"><${NodeLink} job=${job} node=${one.head} among=${ends} /></b>
                <span class="muted">→ ${relations.find(({ name }) => name === one.relation).relation} →</span>
                <b class="row"><${NodeLink} job=${job} node=${one.tail} among=${ends} /></b>
              </div>
              <${Score} score=${one.score} />
            </header>
            <${Reasons} job=${job} id="${one.head.node} ${one.relation} ${one.tail.node}" reasons=${one.reasons}
              isFirst=${!rank} />
          </li>
        `)}
      </ol>
    <//>
  `;
}
