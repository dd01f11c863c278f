// The metapaths to tick: the service's suggestions, and the user's own.
import { useState } from "preact/hooks";
import { get, graphPath, post } from "../base/api.js";
import { count, fixed, percent } from "../base/format.js";
import { useAction, useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Input, Meter, Problem, Waiting } from "../parts/basics.js";

const SHOWN = 6;

export function useMetapaths(graph, given) {
  const [picked, setPicked] = useState(null);
  const [edits, setEdits] = useState({});
  // An estimate gives a metapath's coverage, and its one spelling whatever form it came in.
  const measure = (metapaths, fields, signal) =>
    post("jobs/estimate", { body: { graph_id: graph.id, metapaths, ...fields }, signal });
  const own = useLoad((signal) => (given.metapaths?.length ? measure(given.metapaths, {}, signal) : null), []);
  const target = picked ?? own.data?.target ?? likeliestTarget(graph, given);
  const suggested = useLoad(
    (signal) => (own.loading ? null : get(graphPath(graph.id, "/metapaths"), { params: { target }, signal })),
    [target, own.loading],
  );

  const loading = own.loading || suggested.loading;
  const candidates = suggested.data?.metapaths ?? [];
  const ownViews = own.data?.target === target ? own.data.views : [];
  const names = (views) => views.map((view) => view.metapath);
  const firstTicked = names(ownViews.length ? ownViews : candidates.filter((view) => view.chosen));
  const { added = [], ticked = loading ? [] : firstTicked } = edits;
  const all = [...candidates, ...ownViews, ...added];
  return {
    target,
    ticked,
    loading,
    views: all.filter((view, index) => names(all).indexOf(view.metapath) === index),
    error:
      suggested.error ??
      (own.error && !picked && new Error(`The job's own metapaths were not taken. ${own.error.message}`)),
    setTarget(type) {
      setPicked(type);
      setEdits({});
    },
    toggle: (name) =>
      setEdits({ added, ticked: ticked.includes(name) ? ticked.filter((other) => other !== name) : [...ticked, name] }),
    async add(text) {
      const { views } = await measure([text], { target });
      setEdits({ added: [...added, ...views], ticked: [...new Set([...ticked, ...names(views)])] });
    },
  };
}

function likeliestTarget({ nodes, mapping }, given) {
  const types = Object.keys(nodes);
  return (
    [given.target, mapping?.target].find((type) => types.includes(type)) ??
    d3.greatest(types, (type) => nodes[type].labelled)
  );
}

export function Metapaths({ target, views, ticked, loading, error, toggle, add }) {
  const [text, setText] = useState("");
  const [showsAll, setShowsAll] = useState(false);
  const adding = useAction(async () => {
    await add(text);
    setText("");
  });
  if (loading) return html`<${Waiting}>Ranking metapaths…<//>`;
  const shown = views.filter(
    (view, index) => showsAll || index < SHOWN || view.chosen || ticked.includes(view.metapath),
  );
  function submit(event) {
    event.preventDefault();
    adding.run();
  }
  return html`
    <${Problem} error=${error} />
    <ul class="metapaths">
      ${shown.map((view) => html`
        <${Row} key=${view.metapath} ...${view} isTicked=${ticked.includes(view.metapath)} toggle=${toggle} />
      `)}
    </ul>
    ${shown.length < views.length && html`
      <button type="button" class="text-button" onClick=${() => setShowsAll(true)}>Show all ${views.length}</button>
    `}
    <form class="row own" onSubmit=${submit}>
      <${Input} aria-label="Your own metapath" placeholder="Your own, as ${target}-…-${target}" required value=${text}
        onInput=${setText} />
      <button class="button" aria-busy=${Boolean(adding.busy)}>Add</button>
    </form>
    <${Problem} error=${adding.error} />
  `;
}

const Row = ({ metapath, reason, coverage, neighbours, isTicked, toggle }) => html`
  <li>
    <label>
      <input type="checkbox" checked=${isTicked} onChange=${() => toggle(metapath)} />
      <span class="about"><b>${metapath}</b><small>${reason ?? "Your own."}</small></span>
      <span class="coverage">
        <span>${percent(coverage)} coverage</span>
        <${Meter} share=${coverage} />
        <small>${neighbours < 10 ? fixed(neighbours, 1) : count(neighbours)} neighbours each</small>
      </span>
    </label>
  </li>
`;
