// The card that says whether a job is any good.
import { get, jobPath } from "../base/api.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Card, Problem } from "../parts/basics.js";
import { Verdict } from "../parts/verdict.js";
import { ByRelation, RepeatsApart } from "./breakdowns.js";

const TOO_FEW =
  "The vectors cannot be tested, since too few nodes have labels or links that could be held out. " +
  "A forecast gets a test of its own.";

export function JobVerdict({ job, children }) {
  const { data, error } = useLoad((signal) => get(jobPath(job.id, "/metrics"), { signal }), [job.id]);
  const evaluation = data?.evaluation ?? data?.trained_evaluation;
  return html`
    <${Card} title="Is it any good?" note=${evaluation && job.extends && "As it was trained, before any change"}>
      <${Problem} error=${error} />
      ${evaluation ? html`<${Verdict} evaluation=${evaluation} />` : data && html`<p class="muted">${TOO_FEW}</p>`}
      ${evaluation && html`<${RepeatsApart} evaluation=${evaluation} />`}
      ${data?.evaluation_by_relation && html`<${ByRelation} figures=${data.evaluation_by_relation} />`}
      ${children}
    <//>
  `;
}
