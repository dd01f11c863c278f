// One node's prediction, and its events on a time line.
import { useEffect, useRef } from "preact/hooks";
import { ask, get } from "../base/api.js";
import { count, counted, nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { Card, Field, Problem, Select, Waiting } from "../parts/basics.js";
import { Search } from "../parts/search.js";
import { Plot } from "./plot.js";
import { tablesOf } from "./question.js";
import { amount, chance, classText, momentText } from "./wording.js";

const [MOST_DRAWN, MOST_LISTED] = [500, 8];
const DAY_MS = 86_400_000;
// As in stencil_core/graph/moments.py.
const DAYS = { second: 1 / 86_400, minute: 1 / 1440, hour: 1 / 24, day: 1, week: 7, month: 30, year: 365 };

export function NodePast({ job, set, tables, node, query, params }) {
  const { type } = set;
  const { data: answer, error } = useLoad(
    async (signal) => {
      if (node == null) return null;
      const body = { job, type, nodes: [node], label_set: set.name, as_of: query.as_of, explain: true };
      const { results } = await ask(set.kind === "number" ? "regress" : "classify", body, { signal });
      if (!results.length) throw new Error(`This job has no ${type} with the id “${node}”.`);
      return results[0];
    },
    [node, query.as_of, set.fitted_until],
  );
  const top = useRef();
  // On a narrow screen this card lies below the list that the node was picked from.
  useEffect(() => {
    if (answer && params.node) top.current.scrollIntoView({ block: "nearest" });
  }, [answer?.node]);
  const leading = tablesOf(tables, type);
  const named = (name) => leading.find((one) => one.name === name);
  const table = named(params.rows) ?? named(set.outcome?.table) ?? d3.greatest(leading, (one) => one.rows);
  return html`
    <${Card} title="One ${type}">
      <${Search} job=${job} type=${type} label="Search for a ${type}" onPick=${({ node }) => go(changed({ node }))} />
      <${Problem} error=${error} />
      ${node != null && !answer && !error && html`<${Waiting} />`}
      ${answer && html`
        <div class="stack" ref=${top}><${Prediction} set=${set} answer=${answer} label=${query.label} /></div>
        ${leading.length > 0 && html`
          <${Events} ...${{ job, set, answer, leading, table, params }} />
        `}
      `}
    <//>
  `;
}

function Prediction({ set, answer, label }) {
  const text =
    set.kind === "number"
      ? `${amount(answer.value)}, and 90% likely to be from ${amount(answer.low)} to ${amount(answer.high)}`
      : `${chance(answer.probabilities[label])} likely to have ${classText(set, label)}`;
  return html`
    <div class="about">
      <h3 class="clip">${answer.name ?? `${set.type} ${answer.node}`}</h3>
      <p class="outcome">${text}</p>
    </div>
    <ul class="reasons" aria-label="Reasons">
      ${answer.reasons.aggregates?.map((reason) => html`<li>${reason.text}</li>`)}
    </ul>
  `;
}

function Events({ job, set, answer, leading, table, params }) {
  const { data, error } = useLoad(
    (signal) => {
      const asked = { job, type: set.type, table: table.name, limit: MOST_DRAWN };
      return get(`events/${encodeURIComponent(answer.node)}`, { params: asked, signal });
    },
    [answer.node, table.name],
  );
  const numbers = Object.keys(table.columns).filter((column) => table.columns[column] === "number");
  const column = [params.column, set.outcome?.column, numbers.at(-1)].find((one) => numbers.includes(one));
  const select = (label, key, options, value) =>
    options.length > 1 &&
    html`
      <${Field} label=${label}>
        <${Select} options=${options} value=${value} onChange=${(next) => go(changed({ [key]: next }))} />
      <//>
    `;
  return html`
    <div class="fields">
      ${select("Table", "rows", leading.map((one) => one.name), table.name)}
      ${select("Height", "column", numbers, column)}
    </div>
    <${Problem} error=${error} />
    ${data?.total === 0 && html`<p class="muted">It has no row in ${table.name}.</p>`}
    ${data?.total > 0 && html`
      <${Timeline} events=${data.events} column=${column} asOf=${answer.as_of} within=${set.outcome?.within} />
      <small>
        ${counted(data.total, "row")} in ${table.name}.
        ${data.total > MOST_DRAWN && ` The latest ${count(MOST_DRAWN)} are drawn.`}
        ${data.total > MOST_LISTED && ` These are the latest ${MOST_LISTED}.`}
      </small>
      <ol class="events" aria-label="Events">
        ${data.events.slice(0, MOST_LISTED).map((event) => html`
          <li>
            <time>${event.time ? momentText(event.time) : "No time"}</time>
            <span class="muted">${eventText(event, table)}</span>
          </li>
        `)}
      </ol>
    `}
  `;
}

function eventText({ by, time, nodes, values }, table) {
  const cells = Object.entries(values).filter(([, value]) => value != null && value !== time);
  return [
    ...(table.by.length > 1 ? [`as ${by}`] : []),
    ...nodes.map((node) => `${node.type} ${nodeName(node)}`),
    ...cells.map(([column, value]) => `${column}: ${[value].flat().join(", ")}`),
  ].join(" · ");
}

function milliseconds(duration) {
  const [, length, unit] = duration.toLowerCase().match(/([\d.]+)\s*([a-z]+?)s?\s*$/);
  return length * DAYS[unit] * DAY_MS;
}

function Timeline({ events, column, asOf, within }) {
  const marks = events
    .filter((event) => event.time)
    .map((event) => ({ ...event, at: new Date(event.time), height: column ? (event.values[column] ?? 0) : 1 }));
  const now = new Date(asOf);
  const end = within ? new Date(+now + milliseconds(within)) : now;
  const [first, last] = d3.extent([now, end, ...marks.map((mark) => mark.at)]);
  const room = (last - first) / 40 || DAY_MS;
  const times = d3.scaleUtc([first - room, +last + room], [0, 1]);
  const x = { scale: times, format: d3.utcFormat(tickFormat(last - first)) };
  const [lowest, highest] = d3.extent([0, ...marks.map((mark) => mark.height)]);
  const heights = d3.scaleLinear([lowest, highest > lowest ? highest : 1], [0, 1]).nice(4);
  const y = { scale: heights, format: column ? amount : () => "", ticks: column ? undefined : [0] };
  function draw() {
    const [bottom, top] = heights.range();
    return html`
      <rect class="window" x=${times(now)} width=${times(end) - times(now)} y=${top} height=${bottom - top} />
      <path class="guide" d="M${times(now)} ${top}V${bottom}" />
      <text x=${times.range()[0]} y=${top - 8}>${column}</text>
      ${marks.map(({ at, time, height }) => html`
        <g class="event ${at > now ? "later" : ""}">
          <title>${momentText(time)}${column && `: ${column} ${amount(height)}`}</title>
          <path d="M${times(at)} ${heights(0)}V${heights(height)}" />
          <circle cx=${times(at)} cy=${heights(height)} r="3.5" />
        </g>
      `)}
    `;
  }
  const legend = [
    [`Known by ${momentText(asOf)}`, "var(--fill)"],
    marks.some((mark) => mark.at > now) && ["Later", "var(--muted)"],
    within && [`The next ${within}`, "var(--window)"],
  ].filter(Boolean);
  const label = `Time line of ${counted(marks.length, "event")}`;
  return html`<${Plot} height=${200} ...${{ label, x, y, legend, draw }} />`;
}

function tickFormat(span) {
  if (span > 240 * DAY_MS) return "%b %Y";
  return span > 8 * DAY_MS ? "%-d %b" : "%-d %b %H:%M";
}
