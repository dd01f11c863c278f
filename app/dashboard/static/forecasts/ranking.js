// The nodes that are most at risk, with their reasons, and the whole list as a file.
import { useState } from "preact/hooks";
import { setPath } from "../answers/label-drafts.js";
import { get } from "../base/api.js";
import { count, jobName, nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, replace } from "../base/router.js";
import { Card, Field, Input, Options, Problem, Select, Waiting } from "../parts/basics.js";
import { DownloadDialog } from "../parts/download.js";
import { NodeId } from "../parts/nodes.js";
import { NodePast } from "./past.js";
import { amount, chance, classText, momentText } from "./wording.js";

const [SHOWN, EXPLAINED] = [10, 1000];
const LONG_SILENCE_DAYS = 180;
const RECENT = ["7 days", "30 days", "90 days", "180 days", "1 year"];

export function Ranking({ job, set, tables, params }) {
  const [isDownloading, setDownloading] = useState(false);
  const { type } = set;
  const query = queryIn(params, set);
  const path = setPath(job.id, set.name, "/ranking");
  const { last: nodes, error, loading } = useLoad(
    (signal) => get(path, { params: { ...query, limit: SHOWN, explain: true }, read: jsonLines, signal }),
    [query, set.fitted_until],
  );
  const open = params.node ?? nodes?.[0]?.node;
  return html`
    <div class="columns even">
      <div>
        <${Card} title=${titleOf(set, query)} note=${nodes?.[0] && `As of ${momentText(nodes[0].as_of)}`}>
          <${Choices} set=${set} query=${query} />
          <${Problem} error=${error} />
          ${!nodes && loading && html`<${Waiting}>Ranking…<//>`}
          ${nodes?.length === 0 && html`<p class="muted">No ${type} fits these choices.</p>`}
          <${Caveats} set=${set} query=${query} first=${nodes?.[0]} />
          <ol class="entries ${loading ? "stale" : ""}" aria-label="Ranking">
            ${nodes?.map((one) => html`
              <li key=${one.node}>
                <header class="row between">
                  <div class="row">
                    <a class="clip" href=${changed({ node: one.node })} aria-current=${one.node === open}>
                      <b>${one.name ?? `${type} ${nodeName(one)}`}</b>
                    </a>
                    <${NodeId} node=${one} among=${nodes} />
                  </div>
                  <b>${"value" in one ? amount(one.value) : chance(one.probability)}</b>
                </header>
                <small>${one.reasons.join("; ")}</small>
              </li>
            `)}
          </ol>
          <div class="row end">
            <button type="button" class="button primary" onClick=${() => setDownloading(true)}>
              Download the list
            </button>
          </div>
        <//>
      </div>
      <div><${NodePast} ...${{ set, tables, params, query }} job=${job.id} node=${open} /></div>
    </div>
    ${isDownloading && html`
      <${RankingDownload} path=${path} query=${query} name="${jobName(job)}.${set.name}"
        onClose=${() => setDownloading(false)} />
    `}
  `;
}

async function jsonLines(reply) {
  const lines = (await reply.text()).split("\n").filter(Boolean);
  return lines.map((line) => JSON.parse(line));
}

function queryIn(params, set) {
  const classes = Object.keys(set.classes);
  return {
    type: set.type,
    label: [set.outcome ? "true" : params.label, set.scores.lift_of, ...classes].find((one) => classes.includes(one)),
    lowest: Boolean(params.lowest),
    active_within: params.active,
    as_of: params.as_of,
  };
}

function titleOf(set, { label, lowest }) {
  if (set.kind === "number") return lowest ? "The lowest" : "The highest";
  return `${lowest ? "Least likely" : "Likeliest"} to have ${classText(set, label)}`;
}

function Choices({ set, query }) {
  const choose = (key) => (value) => go(changed({ [key]: value, node: null }));
  const orders = [
    ["", "Highest first"],
    ["true", "Lowest first"],
  ];
  const spans = [["", "Any time"], ...RECENT];
  return html`
    <div class="fields three">
      ${query.label && !set.outcome && html`
        <${Field} label="Class">
          <${Select} options=${Object.keys(set.classes)} value=${query.label} onChange=${choose("label")} />
        <//>
      `}
      <${Field} label="Active within">
        <${Select} options=${spans} value=${query.active_within ?? ""} onChange=${choose("active")} />
      <//>
      <${Field} label="Order">
        <${Select} options=${orders} value=${query.lowest ? "true" : ""} onChange=${choose("lowest")} />
      <//>
      <${Field} label="As of">
        <${Input} type="date" max="9999-12-30" value=${query.as_of}
          onInput=${(day) => replace(changed({ as_of: day }))} />
      <//>
    </div>
  `;
}

function Caveats({ set, query, first }) {
  if (!first) return null;
  const silentDays = first.last_active && (new Date(first.as_of) - new Date(first.last_active)) / 86_400_000;
  return html`
    ${set.outcome && !query.active_within && silentDays > LONG_SILENCE_DAYS && html`
      <p class="muted">
        The first has had no row for ${count(silentDays)} days. To find those that you can still reach, <a
        href=${changed({ active: "90 days", node: null })}>look among the active</a>.
      </p>
    `}
    ${query.active_within && html`
      <small>The backtest is of every ${set.type}. Those that are active may be harder to tell apart.</small>
    `}
    ${first.fitted_on_later_outcomes && html`
      <small>It has learned from what came after that day, so these answers are no test of it.</small>
    `}
  `;
}

function RankingDownload({ path, query, name, onClose }) {
  const [extent, setExtent] = useState("first");
  const extents = [
    ["first", `The first ${count(EXPLAINED)}`, "With their reasons"],
    ["all", "All", "Without reasons"],
  ];
  const params = extent === "all" ? query : { ...query, limit: EXPLAINED, explain: true };
  return html`
    <${DownloadDialog} title="Download the list" formats=${["csv", "jsonl"]} ...${{ path, params, name, onClose }}>
      <${Options} label="How many" options=${extents} value=${extent} onChange=${setExtent} />
    <//>
  `;
}
