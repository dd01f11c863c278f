// The frame that the forecast's pictures share: an SVG as wide as its box, with two axes.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "../base/html.js";
import { Dot } from "../parts/basics.js";

const MARGIN = { top: 18, right: 16, bottom: 40, left: 48 };
const TICK_WIDTH = 90;

/**
 * Each axis is `{ scale, format, title, ticks }`, of which the last two may be left out. The scales get their ranges
 * here, and then `draw()` gives the marks. Each entry of `legend` is `[name, colour]`.
 */
export function Plot({ label, x, y, height = 240, legend = [], draw }) {
  const box = useRef();
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(contentRect.width));
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  x.scale.range([left, right]);
  y.scale.range([bottom, MARGIN.top]);
  return html`
    <div class="plot" ref=${box}>
      <svg height=${height} role="img" aria-label=${label}>
        ${width > 0 && html`
          ${(y.ticks ?? y.scale.ticks(4)).map((tick) => html`
            <line class="grid" x1=${left} x2=${right} y1=${y.scale(tick)} y2=${y.scale(tick)} />
            <text x=${left - 8} y=${y.scale(tick)} text-anchor="end" dy="0.33em">${y.format(tick)}</text>
          `)}
          ${(x.ticks ?? x.scale.ticks(width / TICK_WIDTH)).map((tick) => html`
            <text x=${x.scale(tick)} y=${bottom + 16} text-anchor="middle">${x.format(tick)}</text>
          `)}
          <text x=${(left + right) / 2} y=${height - 5} text-anchor="middle">${x.title}</text>
          ${draw()}
        `}
      </svg>
      <div class="row wrap">
        ${legend.map(([name, colour]) => html`<small class="row"><${Dot} colour=${colour} />${name}</small>`)}
      </div>
    </div>
  `;
}
