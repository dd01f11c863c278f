// Draws a map's points, and the marks on a chosen node.
import { nodeName, shortened } from "../base/format.js";

const MOST_MOVING_CIRCLES = 2000;
const LABEL_HEIGHT = 16;

export function paintPoints(context, view, groups, { colours, isolated, isMoving, hasMarks }) {
  const { scale, dx, dy, holds } = view;
  const total = d3.sum(groups, (group) => group.points.length);
  const radius = Math.min(Math.max(Math.sqrt((view.width * view.height) / total) / 5, 1.2) * view.zoom ** 0.4, 5);
  const visible = groups.map((group) => group.points.filter((point) => holds(point.x * scale + dx, point.y * scale + dy)));
  // Squares are several times quicker to fill, and small ones in motion pass for circles.
  const isRough = isMoving && d3.sum(visible, (points) => points.length) > MOST_MOVING_CIRCLES;
  const side = radius * Math.sqrt(Math.PI);
  const isFaded = (group) => isolated && group !== isolated;
  // Grey and large groups go underneath.
  const order = d3.sort(d3.range(groups.length), (index) => !isFaded(groups[index]), (index) => Boolean(groups[index].colour), (index) => -groups[index].points.length);
  for (const index of order) {
    const group = groups[index];
    context.fillStyle = (!isFaded(group) && group.colour) || colours.point;
    context.globalAlpha = isFaded(group) ? 0.25 : hasMarks ? 0.6 : 0.85;
    for (const point of visible[index]) {
      const x = point.x * scale + dx;
      const y = point.y * scale + dy;
      if (isRough) context.fillRect(x - side / 2, y - side / 2, side, side);
      else fillCircle(context, x, y, radius);
    }
  }
  context.globalAlpha = 1;
}

export function paintMarks(context, view, { chosen, near, explained }, colours) {
  const marked = [...new Set([chosen, explained, ...near])].filter(Boolean);
  const isMain = (point) => point === chosen || point === explained;
  context.strokeStyle = colours.text;
  for (const point of chosen ? near : []) {
    context.globalAlpha = isMain(point) ? 1 : 0.3;
    context.lineWidth = isMain(point) ? 1.5 : 1;
    context.beginPath();
    context.moveTo(...view.place(chosen));
    context.lineTo(...view.place(point));
    context.stroke();
  }
  context.globalAlpha = 1;
  for (const point of marked.toReversed()) {
    const radius = point === chosen ? 6 : 4;
    const rings = [[radius + 3, colours.surface], [radius + 1.5, colours.text], [radius, point === chosen ? colours.text : colours.surface]];
    for (const [size, fill] of rings) {
      context.fillStyle = fill;
      fillCircle(context, ...view.place(point), size);
    }
  }
  paintNames(context, view, marked, isMain, colours);
}

/** Each name goes beside its point, on a side where it covers no other, or is left out. */
function paintNames(context, view, points, isMain, colours) {
  const taken = points.map(view.place).map(([x, y]) => ({ x: x - 5, y, width: 10 }));
  const isClear = (box) =>
    taken.every((other) => Math.abs(box.y - other.y) >= LABEL_HEIGHT || box.x > other.x + other.width || other.x > box.x + box.width);
  Object.assign(context, { textBaseline: "middle", lineJoin: "round", lineWidth: 5, strokeStyle: colours.surface, fillStyle: colours.text });
  for (const point of points) {
    const [x, y] = view.place(point);
    const name = shortened(nodeName(point), 32);
    context.font = `${isMain(point) ? "600 13px" : "450 12px"} Inter, sans-serif`;
    const { width } = context.measureText(name);
    const above = { x: x - width / 2, y: y - 20 };
    const sides = [{ x: x + 12, y }, { x: x - 12 - width, y }, above, { ...above, y: y + 20 }];
    const inside = sides.map((side) => ({ ...side, width })).filter((box) => box.x > 0 && box.x + width < view.width);
    const box = inside.find(isClear) ?? (isMain(point) && { ...above, width, y: y + (point === points[0] ? -20 : 20) });
    if (!box) continue;
    taken.push(box);
    context.strokeText(name, box.x, box.y);
    context.fillText(name, box.x, box.y);
  }
}

function fillCircle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}
