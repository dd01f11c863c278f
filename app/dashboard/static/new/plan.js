// From a graph to a job: its target, metapaths and settings, an estimate, and the start.
import { useEffect } from "preact/hooks";
import { ask, get, graphPath, jobPath, post, sleep } from "../base/api.js";
import { bytes, duration, jobLabel } from "../base/format.js";
import { useAction, useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { go, link } from "../base/router.js";
import { ActionButton, Facts, Field, Input, Problem, Select, Warnings } from "../parts/basics.js";
import { EVERY_RELATION } from "../parts/relations.js";
import { Schema } from "../parts/schema.js";
import { Metapaths, useMetapaths } from "./metapaths.js";
import { configOf, Settings } from "./settings.js";
import { Step } from "./step.js";

const TYPING_MS = 250;
/** An error stands beside its cause, which the service names first. */
const PLACES = [
  ["config", /^config\b/],
  ["metapaths", /^metapaths?\b/i],
  ["graph", /^(predict|target)\b/i],
];

export function Plan({ form, graph, usualName, onStart }) {
  const { last: hops = [] } = useLoad(
    async (signal) => (await get(graphPath(graph.id, "/hops"), { signal })).hops,
    [graph.id],
  );
  const { last: earlier = [] } = useLoad(
    async (signal) => (await get("jobs", { params: { status: "succeeded" }, signal })).jobs,
    [],
  );
  const predict = form.predict ?? graph.mapping?.predict ?? "";
  const picked = form.predict && hops.find((one) => one.hop === predict);
  const choice = useMetapaths(form, graph, picked?.target_type || likeliestTarget(graph));
  const { target, ticked } = choice;
  const name = form.name ?? usualName;
  const order = {
    ...form.rest,
    graph_id: graph.id,
    target,
    predict: predict || false,
    metapaths: ticked,
    config: configOf(form.settings),
    start_from: form.startFrom || undefined,
  };

  const isReady = !choice.loading && ticked.length > 0;
  const estimate = useLoad(
    async (signal) => {
      await sleep(TYPING_MS, signal);
      return isReady ? ask("jobs/estimate", order, { signal }) : null;
    },
    [order, isReady],
  );
  const adding = useAction(choice.addTyped);
  const start = useAction(async () => {
    const metapaths = [...new Set([...ticked, ...(await choice.addTyped())])];
    const job = await post("jobs", { body: { ...order, metapaths, name: name.trim() || undefined } });
    onStart?.();
    go(link(jobPath(job.id)));
    form.reset();
  });
  useEffect(start.clear, [JSON.stringify(order), form.typed]);

  const error = estimate.error ?? start.error;
  const place = error && (PLACES.find(([, start]) => start.test(error.message))?.[0] ?? "start");
  const hint = error ? "Mend the error above." : choice.loading || ticked.length ? "Estimating…" : "Tick a metapath.";
  const forecast = isReady && estimate.last;
  const including = (value, options) =>
    options.some(([one]) => one === value) ? options : [...options, [value, value]];
  const field = (label, key, value, options) => html`
    <${Field} label=${label}>
      <${Select} options=${including(value, options)} value=${value}
        onChange=${(next) => form.change({ [key]: next })} />
    <//>
  `;
  const origins = [["", "Nothing"], ...earlier.map((job) => [job.id, jobLabel(job)])];
  const hopText = ({ hop, source_type: source, target_type: item }) =>
    `${item} for each ${source}${hop === `${source}-${item}` ? "" : `, by ${hop}`}`;
  const predictable = [
    ["", "Nothing"],
    ...hops.map((one) => [one.hop, hopText(one)]),
    [EVERY_RELATION, "Every relation"],
  ];
  const lost =
    form.target && form.target !== target && `The graph has no ${form.target} now, so the target is ${target}.`;
  return html`
    <${Step} title="Graph"
      about="The target is the node type that training is about. Recommending takes a while longer.">
      <${Schema} graph=${graph} target=${target} />
      <${Warnings} warnings=${[lost, ...graph.warnings].filter(Boolean)} />
      <div class="fields wide">
        ${field("Recommend", "predict", predict, predictable)}
        ${field("Target", "target", target, Object.keys(graph.nodes).map((type) => [type, type]))}
      </div>
      <${Problem} error=${place === "graph" && error} />
    <//>
    <${Step} title="Metapaths" about="Each says which nodes count as neighbours. Coverage is the share that has one.">
      <${Metapaths} form=${form} choice=${choice} adding=${adding} />
      <${Problem} error=${place === "metapaths" && error} />
    <//>
    <${Step} title="Training" about="Queries can name the job. The last one to succeed under a name answers for it.">
      <div class="fields wide">
        <${Field} label="Name">
          <${Input} maxlength="200" placeholder=${form.startFrom ? "That of the job it starts from" : ""} value=${name}
            onInput=${(name) => form.change({ name })} />
        <//>
        ${(earlier.length > 0 || form.startFrom) && field("Start from", "startFrom", form.startFrom, origins)}
      </div>
      <${Settings} texts=${form.settings} error=${place === "config" && error}
        onChange=${(settings) => form.change({ settings })} />
      <${Facts}
        facts=${Object.entries(form.rest).map(([key, value]) => [`${key}, from the file`, JSON.stringify(value)])} />
      <${Warnings} warnings=${forecast?.warnings?.filter((warning) => !graph.warnings.includes(warning))} />
      <${Problem} error=${place === "start" && error} />
      <footer class="row between start">
        ${forecast && html`<${Estimate} ...${forecast} isStale=${estimate.loading} />`}
        ${!forecast && html`<p class="muted">${hint}</p>`}
        <${ActionButton} action=${start} kind="primary"
          disabled=${choice.loading || !(ticked.length || form.typed) || estimate.error?.status < 500}>
          Start training
        <//>
      </footer>
    <//>
  `;
}

function likeliestTarget({ nodes, mapping }) {
  const types = Object.keys(nodes);
  return types.includes(mapping?.target) ? mapping.target : d3.greatest(types, (type) => nodes[type].labelled);
}

const Estimate = ({ seconds, memory_bytes: memory, device, isStale }) => html`
  <div role="status" aria-label="Estimate" class=${isStale ? "stale" : ""}>
    <${Facts} kind="figures" facts=${[
      [device === "cuda" ? "Time on a GPU" : "Time on 2 CPU cores", `≈ ${duration(seconds)}`],
      ["Memory", `≈ ${bytes(memory)}`],
    ]} />
  </div>
`;
