// Recommendations for a source or for a basket, each with its reasons.
import { get, graphPath } from "../base/api.js";
import { distinctName, nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, jsonParam } from "../base/router.js";
import { JobHeading, ofFinishedJob } from "../jobs/heading.js";
import { JobVerdict } from "../jobs/verdict.js";
import { Card, Chip, DeadEnd, Waiting } from "../parts/basics.js";
import { Filters, whereIn } from "../parts/filters.js";
import { useNodes } from "../parts/nodes.js";
import { EVERY_RELATION } from "../parts/relations.js";
import { Search } from "../parts/search.js";
import { Completing } from "./completing.js";
import { Ranked } from "./ranked.js";
import { SourcePicker } from "./source-picker.js";

export const RecommendPage = ofFinishedJob(
  "Recommend",
  (props) => html`<${props.job.predict === EVERY_RELATION ? Completing : OfOneHop} ...${props} />`,
);

function OfOneHop(props) {
  const { job } = props;
  const { data, error } = useLoad((signal) => get(graphPath(job.graph_id, "/hops"), { signal }), []);
  if (!data && !error) return html`<${Waiting} />`;
  const hop = data?.hops.find((one) => one.hop === job.predict);
  const lack = new Error("This job recommends nothing. Train it again, and say what to recommend.");
  return hop
    ? html`<${Recommending} ...${props} source=${hop.source_type} item=${hop.target_type} />`
    : html`<${DeadEnd} error=${error ?? lack} />`;
}

function Recommending({ job, graph, params, source, item }) {
  const basket = jsonParam(params.basket, []);
  const { attributes } = graph.nodes[item];
  const where = whereIn(params, attributes);
  const fill = (items) =>
    go(changed({ node: null, why: null, basket: items.length > 0 && JSON.stringify([...new Set(items)]) }));
  const forBasket = { baskets: [basket], exclude_linked: true }; // what is in it already is no suggestion
  const asked = params.node ? { nodes: [params.node] } : basket.length > 0 && forBasket;
  const [chosen, held] = [useNodes(job.id, source, asked.nodes ?? []), useNodes(job.id, item, basket)];
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Recommend" />
      <div class="columns asking">
        <div>
          <${Card} title="For one ${source}"><${SourcePicker} job=${job.id} type=${source} /><//>
          <${Card} title="Or for a basket">
            <${Search} job=${job.id} type=${item} label="Add a ${item} to the basket"
              onPick=${({ node }) => fill([...basket, node])} />
            <div class="filters">
              ${basket.map((node) => html`
                <${Chip} text=${distinctName(held.last?.find((one) => one.node === node) ?? { node }, held.last)}
                  onRemove=${() => fill(basket.filter((other) => other !== node))} />
              `)}
            </div>
            ${params.node && basket.length > 0 && html`<a href=${changed({ node: null })}>Recommend for the basket</a>`}
          <//>
        </div>
        <div>
          <${Card} title=${params.node ? `Recommended for ${nodeName(chosen.data?.[0] ?? params)}` : "Recommended"}>
            <${Filters} job=${job.id} type=${item} attributes=${attributes} where=${where} />
            ${asked ? html`<${Ranked} job=${job.id} body=${{ job: job.id, ...asked, where, explain: true }} />`
              : html`<p class="blank">Pick one ${source}, or fill a basket.</p>`}
          <//>
        </div>
      </div>
      <${JobVerdict} job=${job} />
    </div>
  `;
}
