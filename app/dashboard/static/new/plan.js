// From a graph to a job: its target, metapaths and settings, an estimate, and the start.
import { useState } from "preact/hooks";
import { jobPath, post, sleep } from "../base/api.js";
import { bytes, duration } from "../base/format.js";
import { useAction, useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { go, link } from "../base/router.js";
import { ActionButton, Facts, Field, Input, Problem, Select, Warnings } from "../parts/basics.js";
import { Schema } from "../parts/schema.js";
import { Metapaths, useMetapaths } from "./metapaths.js";
import { Settings } from "./settings.js";
import { Step } from "./step.js";

const TYPING_MS = 250;

/** `given` is the part of a job that a file or an earlier job supplies. */
export function Plan({ graph, given, onStart }) {
  const [name, setName] = useState(given.name ?? "");
  const [config, setConfig] = useState(given.config ?? {});
  const choice = useMetapaths(graph, given);
  const { target, ticked } = choice;
  // What the form has no field for is passed on, for the service to take or refuse.
  const order = { ...given, name: undefined, graph_id: graph.id, target, metapaths: ticked, config };

  const estimate = useLoad(async (signal) => {
    await sleep(TYPING_MS, signal);
    return ticked.length ? post("jobs/estimate", { body: order, signal }) : null;
  }, order);
  const start = useAction(async () => {
    const job = await post("jobs", { body: { ...order, name: name.trim() || undefined } });
    onStart?.();
    go(link(jobPath(job.id)));
  });

  const error = estimate.error ?? start.error;
  const place =
    error && (/^config\b/.test(error.message) ? "config" : /metapath/i.test(error.message) ? "metapaths" : "start");
  const hint = error ? "Mend the error above." : choice.loading || ticked.length ? "Estimating…" : "Tick a metapath.";
  const forecast = ticked.length > 0 && estimate.last;
  const clearing = (set) => (value) => {
    start.clear();
    set(value);
  };
  return html`
    <${Step} title="Graph" about="The target is the node type that training is about.">
      <${Schema} graph=${graph} target=${target} />
      <${Warnings} warnings=${graph.warnings} />
      <div class="fields">
        <${Field} label="Target">
          <${Select} options=${Object.keys(graph.nodes)} value=${target} onChange=${clearing(choice.setTarget)} />
        <//>
      </div>
    <//>
    <${Step} title="Metapaths" about="Each says which nodes count as neighbours. Coverage is the share that has one.">
      <${Metapaths} ...${choice} toggle=${clearing(choice.toggle)} />
      <${Problem} error=${place === "metapaths" && error} />
    <//>
    <${Step} title="Training" about="Queries can name the job. The last one to succeed under a name answers for it.">
      <div class="fields"><${Field} label="Name"><${Input} maxlength="200" value=${name} onInput=${setName} /><//></div>
      <${Settings} config=${config} error=${place === "config" && error} onChange=${clearing(setConfig)} />
      <${Warnings} warnings=${forecast?.warnings?.filter((warning) => !graph.warnings.includes(warning))} />
      <${Problem} error=${place === "start" && error} />
      <footer class="row between start">
        ${forecast && html`<${Estimate} ...${forecast} isStale=${estimate.loading} />`}
        ${!forecast && html`<p class="muted">${hint}</p>`}
        <${ActionButton} action=${start} kind="primary" disabled=${!ticked.length || Boolean(estimate.error)}>
          Start training
        <//>
      </footer>
    <//>
  `;
}

const Estimate = ({ seconds, memory_bytes: memory, isStale }) => html`
  <div role="status" aria-label="Estimate" class=${isStale ? "stale" : ""}>
    <${Facts} kind="figures" facts=${[
      ["Time on 2 CPU cores", `≈ ${duration(seconds)}`],
      ["Memory", `≈ ${bytes(memory)}`],
    ]} />
  </div>
`;
