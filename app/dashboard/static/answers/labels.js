// Giving labels, and seeing the predictions and their score follow.
import { useEffect, useState } from "preact/hooks";
import { get, onlyReads, request, sleep } from "../base/api.js";
import { count, counted, distinctName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, link, replace, route } from "../base/router.js";
import { CORRECTED_LABELS, GRAPH_LABELS, isForecast } from "../explore/view.js";
import { JobHeading, ofFinishedJob, typeIn } from "../jobs/heading.js";
import { Card, Check, Chip, Chips, Field, Input, Problem, Select, Warnings } from "../parts/basics.js";
import { Dialog } from "../parts/dialogs.js";
import { scoreText, Verdict } from "../parts/verdict.js";
import { FEWEST_NUMBERS, setPath, useDraftNames, useLabelDraft } from "./label-drafts.js";
import { labelText, Queue } from "./label-queue.js";

const FIRST_NAME = "my labels";
const FEWEST_SCORED = 10; // the score of fewer labels is mostly luck
const KINDS = [
  ["class", "Classes"],
  ["number", "Numbers"],
];

const isScored = (set) => set?.evaluation && set.labelled >= FEWEST_SCORED;

export const LabelsPage = ofFinishedJob("Labels", ({ job, graph, labelSets, params, reload }) => {
  const type = typeIn(params, job, graph);
  // A set that was deleted is gone at once, before the list has been loaded again.
  const [deleted, setDeleted] = useState([]);
  const sets = labelSets.filter((set) => set.type === type && !deleted.includes(set));
  const names = [...sets.map((set) => set.name), ...useDraftNames(job.id, type)];
  const name = params.set ?? names[0] ?? FIRST_NAME;
  const [typed, setTyped] = useState("");
  const [kind, setKind] = useState("class");
  const show = (set, more) => go(link(route.get().path, { type, set, ...more }));
  const isOwn = name === GRAPH_LABELS && !isForecast(sets.find((set) => set.name === name));
  const isCorrecting = isOwn && !onlyReads.get() && !names.includes(CORRECTED_LABELS);
  const written = isCorrecting ? CORRECTED_LABELS : name;
  function create(event) {
    event.preventDefault();
    setTyped("");
    show(typed.trim(), { kind: kind === "number" && kind });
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
        ${!onlyReads.get() && html`
          <${Field} label="Name of a new set">
            <${Input} required pattern="[^\\/]*[^\\/.\\s][^\\/]*" maxlength="200" value=${typed} onInput=${setTyped} />
          <//>
          <${Field} label="It holds"><${Select} options=${KINDS} value=${kind} onChange=${setKind} /><//>
          <button class="button">Start it</button>
        `}
      </form>
      <${LabelSet} key="${type} ${deleted.length} ${written}" ...${{ job, type, sets, params, isCorrecting }}
        name=${written} onSaved=${reload} onDeleted=${(set) => setDeleted([...deleted, set])} />
    </div>
  `;
});

/** While `isCorrecting`, the graph's labels are shown, and the first change makes this set from them. */
function LabelSet({ job: { id: job, name: jobName }, type, name, sets, params, isCorrecting, onSaved, onDeleted }) {
  const listed = sets.find((one) => one.name === name);
  const basis = {
    ...(listed && { exists: true }),
    ...(isCorrecting && { startFrom: GRAPH_LABELS }),
    ...(!listed && params.kind === "number" && { kind: "number" }),
  };
  const draft = useLabelDraft(job, type, name, basis);
  const exists = Boolean(listed) || draft.exists;
  // Until a copy is saved, its source says what labels the nodes have.
  const shown = exists ? name : (basis.startFrom ?? draft.startFrom);
  function give(node, label) {
    if (isCorrecting) replace(changed({ set: name }));
    draft.give(node, label);
  }
  const [scores, setScores] = useState([]);
  useEffect(() => void (draft.saves && !listed && onSaved()), [draft.saves]);
  const { last: set, error } = useLoad(
    async (signal, publish) => {
      while (shown) {
        const answer = await get(setPath(job, shown), { params: { type, scores: true }, signal });
        const text = isScored(answer) && `${scoreText(answer.evaluation.score)} with ${count(answer.labelled)}`;
        if (text) setScores((earlier) => [...new Set([...earlier, text])]);
        if (answer.status !== "improving") return answer;
        publish(answer);
        await sleep(1500, signal);
      }
    },
    [shown, draft.saves],
  );
  const isFixed = name === GRAPH_LABELS;
  const isReadOnly = isFixed || isForecast(listed) || onlyReads.get();
  const isNumber = (set?.kind ?? draft.kind ?? params.kind) === "number";
  const isNew = !exists && !isCorrecting && !isReadOnly;
  const own = sets.find((one) => one.name === GRAPH_LABELS && !isForecast(one));
  const canCopy = isNew && own?.kind === (isNumber ? "number" : "class");
  function forget() {
    draft.discard();
    onDeleted(listed);
    replace(link(route.get().path, { type }));
  }
  const classes = [
    ...new Set([...Object.keys(set?.classes ?? {}), ...draft.labels.flatMap(([, label]) => label ?? [])]),
  ];
  return html`
    <div class="columns labelling">
      <div>
        <${Problem} error=${draft.error} />
        <${Queue} ...${{ job, type, set, isNumber, params }} classes=${d3.sort(classes)}
          draft=${isReadOnly || (shown && !set) ? null : { ...draft, give }} />
      </div>
      <div>
        <${Card} title="Are the predictions any good?"
          note=${set?.status === "improving" && "Fitting a better model…"}>
          <${Problem} error=${error ?? (set?.error && new Error(set.error))} />
          ${isNew && !shown && html`
            <p class="muted">
              Once ${isNumber ? `${FEWEST_NUMBERS} nodes have numbers` : "nodes of two classes have labels"}, the set is
              saved and predictions begin.
            </p>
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
          ${draft.labels.length > 0 && html`<${Unsaved} draft=${draft} />`}
          ${isCorrecting && html`
            <p class="muted">
              These came with the graph. A correction goes to a copy of them, the set “${CORRECTED_LABELS}”.
            </p>
          `}
          ${isFixed && sets.some((one) => one.name === CORRECTED_LABELS) && html`
            <p class="muted">
              These are as they came with the graph. <a href=${changed({ set: CORRECTED_LABELS })}>Correct them in
              their copy</a>.
            </p>
          `}
          ${name === CORRECTED_LABELS && listed && html`
            <p class="muted">Explore shows these labels. Queries get them by <code>label_set=${name}</code>.</p>
          `}
          ${listed && !isFixed && !onlyReads.get() && html`
            <${DeleteSet} set=${set ?? listed} jobName=${jobName} onDeleted=${forget} />
          `}
        <//>
      </div>
    </div>
  `;
}

function Unsaved({ draft: { labels, isSaving, withdraw } }) {
  const nodes = labels.map(([node]) => node);
  const text = ([node, label]) => `${distinctName(node, nodes)}: ${labelText(label)}`;
  // One that is on its way can no longer be withdrawn.
  const waiting = () => labels.map((pair) => html`<${Chip} text=${text(pair)} onRemove=${() => withdraw(pair[0])} />`);
  return html`
    <div class="filters" role="group" aria-label="Not saved yet">
      <small>${isSaving ? "Saving…" : "Not saved yet:"}</small>
      ${isSaving ? html`<${Chips} items=${labels.map(text)} />` : waiting()}
    </div>
  `;
}

function DeleteSet({ set: { job, type, name, labelled }, jobName, onDeleted }) {
  const [isAsking, setAsking] = useState(false);
  const remove = () => request("DELETE", setPath(job, name), { params: { type } }).then(onDeleted);
  return html`
    <button type="button" class="text-button" onClick=${() => setAsking(true)}>Delete this set…</button>
    ${isAsking && html`
      <${Dialog} title="Delete the set “${name}”?" submit="Delete the set" dismiss="Keep it" kind="danger"
        onSubmit=${remove} onClose=${() => setAsking(false)}>
        <p class="muted">
          Its ${counted(labelled, "label")} and its predictions go${jobName && `, for the whole name “${jobName}”`}.
          This cannot be undone.
        </p>
      <//>
    `}
  `;
}
