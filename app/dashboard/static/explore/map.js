// The map: has the worker lay it out, and puts a legend and controls around it.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { get, jobPath, post, untilDone } from "../base/api.js";
import { count, counted, nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go } from "../base/router.js";
import { theme } from "../base/theme.js";
import { Dot, IconButton, Problem, Waiting } from "../parts/basics.js";
import { groupsOf } from "./groups.js";
import { Scatter } from "./scatter.js";

export function NodeMap({ view, subject }) {
  const { type, size, k, labelSet, only, among, why } = view;
  const { last, error, loading, reload } = useLoad((signal) => loadMap(view, signal), [type, size, k, labelSet]);
  // While only the colours change, the map stays in view.
  const map = last?.type === type && last.asked === size ? last : null;
  return html`
    <section class="map" aria-label="Map">
      ${map && html`
        <${Drawn} key="${type} ${size}" map=${map} only=${only} subject=${subject} why=${among === type && why} />
      `}
      ${loading && html`
        <div class="veil">
          <${Waiting}>${map ? "Colouring…" : "Laying out the map…"}<//>
          ${!map && html`
            <small>A worker does this once, and a large map takes a while. You can search meanwhile.</small>
          `}
        </div>
      `}
      ${error && html`
        <div class="veil"><${Problem} error=${error} /><button class="button" onClick=${reload}>Try again</button></div>
      `}
    </section>
  `;
}

async function loadMap({ job, type, size, k, labelSet }, signal) {
  async function computed(route, params) {
    const options = { params, signal };
    return untilDone(await post(jobPath(job, route), options), jobPath(job, route), options);
  }
  const params = { type, size, label_set: labelSet };
  const [map, found] = await Promise.all([computed("/map", params), k && computed("/clusters", { type, k })]);
  const { points } = found ? await get(jobPath(job, "/map"), { params: { ...params, clusters: k }, signal }) : map;
  return { type, asked: size, total: map.total, points, groups: groupsOf(points, found?.clusters) };
}

function Drawn({ map: { points, groups, total, type }, only, subject, why }) {
  const box = useRef();
  const scatter = useRef();
  const [hover, setHover] = useState(null);
  const look = theme.use();
  const byId = useMemo(() => new Map(points.map((point) => [point.node, point])), [points]);
  const chosen = subject && byId.get(subject.node);
  const near = (subject?.neighbors ?? [])
    .filter((other) => other.type === type)
    .flatMap((other) => byId.get(other.node) ?? []);
  const isolated = groups.find((group) => group.key === only);

  useLayoutEffect(() => {
    scatter.current = new Scatter(box.current, {
      onHover: setHover,
      onPick: ({ node }) => go(changed({ node, why: null })),
    });
    return () => scatter.current.destroy();
  }, []);
  useLayoutEffect(() => scatter.current.show(groups, isolated), [groups, isolated, look]);
  useLayoutEffect(() => scatter.current.mark(chosen, near, byId.get(why)), [byId, subject, why]);

  const zoom = (factor) => () => scatter.current.zoomBy(factor);
  const sampled =
    points.length < total ? `A sample of ${count(points.length)} in ${count(total)}` : counted(total, "node");
  return html`
    <div class="plot">
      <div class="canvas" ref=${box} tabindex="0" role="application"
        aria-label="Map. Arrow keys move it, plus and minus zoom, and 0 shows it whole."></div>
      ${hover && html`<${Tooltip} ...${hover} width=${box.current.clientWidth} />`}
      <div class="tools">
        <${IconButton} icon="plus" label="Zoom in" onClick=${zoom(2)} />
        <${IconButton} icon="minus" label="Zoom out" onClick=${zoom(1 / 2)} />
        <${IconButton} icon="fit" label="Show the whole map" onClick=${() => scatter.current.reset()} />
        ${chosen && html`
          <${IconButton} icon="aim" label="Zoom to the node"
            onClick=${() => scatter.current.frame([chosen, ...near])} />
        `}
      </div>
    </div>
    <footer>
      <ul class="legend" aria-label="Legend">
        ${groups.map((group) => html`<${Entry} group=${group} isolated=${isolated} />`)}
      </ul>
      <small>${sampled}${subject && !chosen && ", which lacks the chosen node"}</small>
    </footer>
  `;
}

const Entry = ({ group, isolated }) => html`
  <li>
    <button type="button" class=${isolated && isolated !== group ? "stale" : ""} aria-pressed=${isolated === group}
      title=${group.about ?? group.name} onClick=${() => go(changed({ only: isolated === group ? null : group.key }))}>
      <${Dot} colour=${group.colour ?? "var(--point)"} />
      <span class="clip">${group.name}</span>
      <small>(${count(group.points.length)})</small>
    </button>
  </li>
`;

function Tooltip({ point, x, y, width }) {
  const at = { left: `${x}px`, top: `${y}px` };
  // It slides with the point, so as to stay inside the map.
  const translate = `${(-100 * x) / width}% ${y < 80 ? "14px" : "calc(-100% - 14px)"}`;
  return html`
    <i class="ring" style=${at}></i>
    <div class="tooltip" role="tooltip" style=${{ ...at, translate }}>
      <b class="clip">${nodeName(point)}</b>
      ${point.label != null && html`<small class="clip">${point.label}</small>`}
    </div>
  `;
}
