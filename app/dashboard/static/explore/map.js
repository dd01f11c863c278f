// The map, with a legend and controls around it.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { count, counted, distinctName } from "../base/format.js";
import { html } from "../base/html.js";
import { changed, go, replace, route } from "../base/router.js";
import { theme } from "../base/theme.js";
import { Dot, IconButton, Problem, Waiting } from "../parts/basics.js";
import { labelsOf } from "./groups.js";
import { Scatter } from "./scatter.js";
import { nodeLink } from "./view.js";

export function NodeMap({ view, drawing: { error, loading }, map, subject, marked }) {
  const { type, size, only, among, why, zoom } = view;
  return html`
    <section class="map" aria-label="Map">
      ${map && html`
        <${Drawn} key="${type} ${size}" map=${map} ...${{ only, subject, marked, zoom }} why=${among === type && why} />
      `}
      ${loading && html`
        <div class="veil">
          <${Waiting}>${map ? "Colouring…" : "Laying out the map…"}<//>
          ${!map && html`
            <small>A worker does this once, and a large map takes a while. You can search meanwhile.</small>
          `}
        </div>
      `}
      ${error && html`<div class="veil"><${Problem} error=${error} /></div>`}
    </section>
  `;
}

function Drawn({ map: { points, groups, total, type, clusters }, only, subject, marked, zoom: linked, why }) {
  const box = useRef();
  const scatter = useRef();
  const shownZoom = useRef();
  const [hover, setHover] = useState(null);
  const look = theme.use();
  const chosen = marked?.get(subject.node);
  const near = marked
    ? subject.neighbors.flatMap((other) => (other.type === type && marked.get(other.node)) || [])
    : [];
  const isolated = groups.find((group) => group.key === only);

  useLayoutEffect(() => {
    scatter.current = new Scatter(box.current, {
      onHover: setHover,
      onPick: ({ node }) => go(nodeLink({ type, node }, type)),
      onMoved(place) {
        shownZoom.current = place?.map((number) => Number(number.toPrecision(4))).join("_");
        replace(changed({ zoom: shownZoom.current }));
      },
    });
    return () => scatter.current.destroy();
  }, []);
  useLayoutEffect(() => scatter.current.show(groups, isolated), [groups, isolated, look]);
  // The address leads only where the map did not write it: on Back, or for a link.
  useLayoutEffect(() => {
    if (linked !== shownZoom.current) scatter.current.moveTo(linked?.split("_").map(Number), route.get().params.node);
  }, [linked]);
  useLayoutEffect(() => scatter.current.mark(chosen, near, marked?.get(why)), [marked, why]);

  const zoom = (factor) => () => scatter.current.zoomBy(factor);
  const sampled =
    points.length < total ? `A sample of ${count(points.length)} in ${count(total)}` : counted(total, "node");
  return html`
    <div class="plot">
      <div class="canvas" ref=${box} tabindex="0" role="application"
        aria-label="Map. Arrow keys move it, plus and minus zoom, and 0 shows it whole."></div>
      ${hover && html`<${Tooltip} ...${hover} among=${points} clusters=${clusters} width=${box.current.clientWidth} />`}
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
      <small>${sampled}</small>
    </footer>
  `;
}

// A browser leaves a button that is half in view where it is.
const reveal = ({ target }) => target.matches(":focus-visible") && target.scrollIntoView({ block: "nearest" });

const Entry = ({ group, isolated }) => html`
  <li onFocusIn=${reveal}>
    <button type="button" class=${isolated && isolated !== group ? "faded" : ""} aria-pressed=${isolated === group}
      title=${group.about ?? group.name} onClick=${() => go(changed({ only: isolated === group ? null : group.key }))}>
      <${Dot} colour=${group.colour ?? "var(--point)"} />
      <span class="clip">${group.name}</span>
      <small>(${count(group.points.length)})</small>
    </button>
  </li>
`;

function Tooltip({ point, among, x, y, width, clusters }) {
  const about = clusters?.[point.cluster]?.title ?? labelsOf(point).join(", ");
  const at = { left: `${x}px`, top: `${y}px` };
  // It slides with the point, so as to stay inside the map.
  const translate = `${(-100 * x) / width}% ${y < 80 ? "14px" : "calc(-100% - 14px)"}`;
  return html`
    <i class="ring" style=${at}></i>
    <div class="tooltip" role="tooltip" style=${{ ...at, translate }}>
      <b class="clip">${distinctName(point, among)}</b>
      ${about && html`<small class="clip">${about}</small>`}
    </div>
  `;
}
