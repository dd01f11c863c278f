// Points on a canvas, with d3's zoom, gestures and hit testing. `painting.js` draws them.
import { colour } from "../base/theme.js";
import { NAME_HEIGHT, paint } from "./painting.js";

const MARGINS = [64, 24]; // the first clears the buttons
const [REACH, RING] = [14, 9];
const MOST_ZOOM = 200;
const KEY_STEP = 60;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export class Scatter {
  #box;
  #canvas;
  #zoom;
  #observer;
  #tree;
  #colours;
  #bounds;
  #frame;
  #groups = [];
  #isolated = null;
  #marks = { near: [] };
  #names = [];
  #followed;
  #size = [0, 0];
  #isMoving = false;

  constructor(element, { onHover, onPick, onMoved }) {
    this.#box = d3.select(element);
    this.#canvas = this.#box.append("canvas").node();
    this.#zoom = d3
      .zoom()
      .scaleExtent([1, MOST_ZOOM])
      .clickDistance(4)
      .on("zoom", () => {
        this.#isMoving = true;
        onHover(null);
        this.#repaint();
      })
      .on("end", () => {
        this.#isMoving = false;
        this.#repaint();
        const { zoom, scale, dx, dy, width, height } = this.#view();
        const place = [(width / 2 - dx) / scale, (height / 2 - dy) / scale, zoom];
        if (element.isConnected) onMoved(this.#isWhole() ? null : place);
      });
    this.#box
      .call(this.#zoom)
      .on("pointermove", (event) => {
        const found = event.buttons ? null : this.#pointAt(event);
        this.#box.classed("on-point", Boolean(found));
        onHover(found);
      })
      .on("pointerleave", () => onHover(null))
      .on("click", (event) => {
        const found = this.#pointAt(event);
        if (found) onPick(found.point);
      })
      .on("keydown", (event) => this.#onKey(event));
    this.#measure();
    this.#observer = new ResizeObserver(() => this.#measure());
    this.#observer.observe(element);
  }

  /** With a group `isolated`, the others fade, and can be picked only where they are marked. */
  show(groups, isolated) {
    const points = groups.flatMap((group) => group.points);
    [this.#groups, this.#isolated] = [groups, isolated];
    this.#bounds = [d3.extent(points, (point) => point.x), d3.extent(points, (point) => point.y)];
    this.#tree = d3.quadtree(
      isolated?.points ?? points,
      (point) => point.x,
      (point) => point.y,
    );
    this.#colours = Object.fromEntries(["point", "text", "muted", "surface"].map((name) => [name, colour(name)]));
    this.#repaint();
  }

  /** Marks a node, its neighbours, and the one of them that is being explained. */
  mark(chosen, near, explained) {
    const isNew = chosen && chosen.node !== this.#followed;
    this.#followed = chosen?.node ?? this.#followed;
    this.#marks = { chosen, near, explained };
    const view = this.#view();
    if (isNew && !view.holds(...view.place(chosen)))
      this.#eased().call(this.#zoom.translateTo, ...this.#whole().place(chosen));
    this.#repaint();
  }

  /** To a place that `onMoved` gave, where it stays even if the chosen `node` is out of sight; or to the whole. */
  moveTo(place, node) {
    if (place?.length !== 3 || !place.every(Number.isFinite)) {
      if (!this.#isWhole()) this.#box.call(this.#zoom.transform, d3.zoomIdentity);
      return;
    }
    const [x, y, scale] = place;
    this.#followed = node;
    this.#box.call(
      this.#zoom.transform,
      this.#centred(this.#whole().place({ x, y }), Math.min(Math.max(scale, 1), MOST_ZOOM)),
    );
  }

  zoomBy(factor) {
    this.#eased().call(this.#zoom.scaleBy, factor);
  }

  reset() {
    this.#eased().call(this.#zoom.transform, d3.zoomIdentity);
  }

  /** Zooms in on the first point, as far as keeps most of the others in view. */
  frame(points) {
    const [[x, y], ...others] = points.map(this.#whole().place);
    const reach = d3.quantile(others, 0.7, (other) => Math.hypot(other[0] - x, other[1] - y)) || 10;
    const scale = Math.max(1, Math.min(Math.min(...this.#size) / (4 * reach), MOST_ZOOM / 4));
    this.#eased().call(this.#zoom.transform, this.#centred([x, y], scale));
  }

  destroy() {
    this.#zoom.on("end", null);
    this.#box.interrupt();
    this.#observer.disconnect();
    cancelAnimationFrame(this.#frame);
  }

  #centred([x, y], scale) {
    return d3.zoomIdentity
      .translate(this.#size[0] / 2, this.#size[1] / 2)
      .scale(scale)
      .translate(-x, -y);
  }

  #eased() {
    return this.#box.transition().duration(calm.matches ? 0 : 350);
  }

  #measure() {
    const { clientWidth: width, clientHeight: height } = this.#box.node();
    this.#size = [width, height];
    this.#zoom.translateExtent([
      [-width / 2, -height / 2],
      [1.5 * width, 1.5 * height],
    ]);
    this.#repaint();
  }

  #isWhole() {
    return d3.zoomTransform(this.#box.node()).toString() === d3.zoomIdentity.toString();
  }

  #whole() {
    return this.#view(d3.zoomIdentity);
  }

  /** From the layout's coordinates to the screen's. Both axes have one scale, since distances carry the meaning. */
  #view(transform = d3.zoomTransform(this.#box.node())) {
    const [width, height] = this.#size;
    const [[left, right], [top, bottom]] = this.#bounds;
    const fit = Math.min(
      (width - 2 * MARGINS[0]) / (right - left || 1),
      (height - 2 * MARGINS[1]) / (bottom - top || 1),
    );
    const scale = fit * transform.k;
    const [dx, dy] = transform.apply([(width - fit * (left + right)) / 2, (height - fit * (top + bottom)) / 2]);
    const place = (point) => [point.x * scale + dx, point.y * scale + dy];
    const holds = (x, y) => x > -8 && y > -8 && x < width + 8 && y < height + 8;
    return { width, height, zoom: transform.k, scale, dx, dy, place, holds };
  }

  /** What is drawn on top comes first: a name, then a ring, then a point. */
  #pointAt(event) {
    const { scale, dx, dy, place } = this.#view();
    const [left, top] = d3.pointer(event, this.#box.node());
    const { chosen, explained, near } = this.#marks;
    const away = (point) => Math.hypot(place(point)[0] - left, place(point)[1] - top);
    const isOnName = ({ x, y, width }) => left >= x && left <= x + width && Math.abs(top - y) <= NAME_HEIGHT / 2;
    const point =
      this.#names.findLast(isOnName)?.point ??
      d3.least(
        [chosen, explained, ...near].filter((one) => one && away(one) <= RING),
        away,
      ) ??
      this.#tree.find((left - dx) / scale, (top - dy) / scale, REACH / scale);
    if (!point) return null;
    const [x, y] = place(point);
    return { point, x, y };
  }

  #onKey(event) {
    const step = KEY_STEP / d3.zoomTransform(this.#box.node()).k;
    const move = (x, y) => () => this.#box.call(this.#zoom.translateBy, x * step, y * step);
    const zoom = (factor) => () => this.zoomBy(factor);
    const act = {
      ArrowLeft: move(1, 0),
      ArrowRight: move(-1, 0),
      ArrowUp: move(0, 1),
      ArrowDown: move(0, -1),
      "+": zoom(2),
      "=": zoom(2),
      "-": zoom(1 / 2),
      0: () => this.reset(),
    }[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  }

  /** Once a frame, however many events ask for it. */
  #repaint() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      const view = this.#view();
      const [width, height] = this.#size.map((length) => Math.round(length * devicePixelRatio));
      if (this.#canvas.width !== width || this.#canvas.height !== height)
        Object.assign(this.#canvas, { width, height });
      const context = this.#canvas.getContext("2d");
      context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      context.clearRect(0, 0, view.width, view.height);
      const look = { colours: this.#colours, isMoving: this.#isMoving };
      this.#names = paint(context, view, { groups: this.#groups, isolated: this.#isolated, ...this.#marks, ...look });
    });
  }
}
