// Giving labels, and seeing the predictions and their score follow.
import { useEffect, useState } from "preact/hooks";
import { get, sleep } from "../base/api.js";
import { count, nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link, route } from "../base/router.js";
import { GRAPH_LABELS, isForecast } from "../explore/view.js";
import { JobHeading, ofFinishedJob, typeIn } from "../jobs/heading.js";
import { Card, Check, Chip, Chips, Field, Input, Problem, Select, Warnings } from "../parts/basics.js";
import { scoreText, Verdict } from "../parts/verdict.js";
import { setPath, useDraftNames, useLabelDraft } from "./label-drafts.js";
import { Queue } from "./label-queue.js";

const FIRST_NAME = "my labels";
const FEWEST_SCORED = 10; // the score of fewer labels is mostly luck

const isScored = (set) => set?.evaluation && set.labelled >= FEWEST_SCORED;

export const LabelsPage = ofFinishedJob("Labels", ({ job, graph, labelSets, params, reload }) => {
  const type = typeIn(params, job, graph);
  const sets = labelSets.filter((set) => set.type === type);
  const names = [...sets.map((set) => set.name), ...useDraftNames(job.id, type)];
  const name = params.set ?? names[0] ?? FIRST_NAME;
  const [typed, setTyped] = useState("");
  const show = (set) => go(link(route.get().path, { type, set }));
  function create(event) {
    event.preventDefault();
    setTyped("");
    show(typed.trim());
  }
  return html`
    <div class="page">
      <${JobHeading} job=${job} view="Labels" />
      <form class="fields ends" onSubmit=${create}>
        <${Field} label="Type">
          <${Select} options=${Object.keys(graph.nodes)} value=${type}
            onChange=${(type) => go(link(route.get().path, { type }))} />
        <//>
        <${Field} label="Label set">
          <${Select} options=${[...new Set([...names, name])]} value=${name} onChange=${show} />
        <//>
        <${Field} label="Name of a new set">
          <${Input} required pattern="[^\\/]*[^\\/.\\s][^\\/]*" maxlength="200" value=${typed} onInput=${setTyped} />
        <//>
        <button class="button">Start it</button>
      </form>
      <${LabelSet} key="${type} ${name}" job=${job.id} type=${type} name=${name} sets=${sets} params=${params}
        onSaved=${reload} />
    </div>
  `;
});

function LabelSet({ job, type, name, sets, params, onSaved }) {
  const exists = sets.some((one) => one.name === name);
  const draft = useLabelDraft(job, type, name, exists);
  const [scores, setScores] = useState([]);
  useEffect(() => void draft.save(), []);
  useEffect(() => void (draft.saves && !exists && onSaved()), [draft.saves]);
  const { last: set, error } = useLoad(
    async (signal, publish) => {
      while (exists || draft.saves) {
        const answer = await get(setPath(job, name), { params: { type, scores: true }, signal });
        const text = isScored(answer) && `${scoreText(answer.evaluation.score)} with ${count(answer.labelled)}`;
        if (text) setScores((earlier) => [...new Set([...earlier, text])]);
        if (answer.status !== "improving") return answer;
        publish(answer);
        await sleep(1500, signal);
      }
    },
    [exists, draft.saves],
  );
  const isFixed = name === GRAPH_LABELS;
  const isReadOnly = isFixed || isForecast(sets.find((one) => one.name === name));
  const canCopy = !set && !exists && sets.some((one) => one.name === GRAPH_LABELS && one.kind === "class");
  const classes = [
    ...new Set([...Object.keys(set?.classes ?? {}), ...draft.labels.flatMap(([, label]) => label ?? [])]),
  ];
  return html`
    <div class="columns labelling">
      <div>
        <${Queue} ...${{ job, type, name, set, params }} classes=${d3.sort(classes)}
          draft=${isReadOnly ? null : draft} />
      </div>
      <div>
        <${Card} title="Are the predictions any good?"
          note=${set?.status === "improving" && "Fitting a better model…"}>
          <${Problem} error=${error ?? draft.error ?? (set?.error && new Error(set.error))} />
          ${!set && !exists && html`
            <p class="muted">Once nodes of two classes have labels, the set is saved and predictions begin.</p>
          `}
          ${canCopy && html`
            <${Check} label="Begin with the graph's own labels" checked=${Boolean(draft.startFrom)}
              onChange=${(isOn) => draft.setStart(isOn ? GRAPH_LABELS : undefined)} />
          `}
          ${set && !isScored(set) && !isForecast(set) && html`
            <p class="muted">It takes ${FEWEST_SCORED} labels to tell.</p>
          `}
          ${isScored(set) && html`<${Verdict} evaluation=${set.evaluation} subject="These predictions" />`}
          ${set?.blend && html`<p class="muted">${set.model_reason}</p>`}
          ${scores.length > 1 && html`<small role="status">So far: ${scores.slice(-4).join(" → ")} labels</small>`}
          <${Warnings} warnings=${set?.warnings.filter((warning) => !warning.startsWith("The predictions score"))} />
          <${Chips} items=${Object.entries(set?.classes ?? {}).map(([label, size]) => `${label}: ${count(size)}`)} />
          ${draft.labels.length > 0 && html`
            <div class="filters" role="group" aria-label="Not saved yet">
              <small>${draft.isSaving ? "Saving…" : "Not saved yet:"}</small>
              ${draft.labels.map(([node, label]) => html`
                <${Chip} text="${nodeName(node)}: ${label ?? "none"}" onRemove=${() => draft.withdraw(node)} />
              `)}
            </div>
          `}
          ${isFixed && html`
            <p class="muted">
              These came with the graph. To add to them, <a
              href=${changed({ set: FIRST_NAME })}>start a set of your own</a>.
            </p>
          `}
        <//>
      </div>
    </div>
  `;
}
