// How far to trust a forecast: its backtest beside the baselines, in words and as two pictures.
import { count, fixed, percent } from "../base/format.js";
import { html } from "../base/html.js";
import { PALETTE } from "../base/theme.js";
import { Card, Warnings } from "../parts/basics.js";
import { baselineName, Verdict } from "../parts/verdict.js";
import { Plot } from "./plot.js";
import { amount, classText, momentText } from "./wording.js";

const [OWN, MEAN] = ["var(--fill)", "var(--muted)"];
const PALE = "color-mix(in srgb, var(--fill) 45%, transparent)"; // so that lines show through
const NEARLY = 0.8;

export function Backtest({ set }) {
  const { evaluation, scores } = set;
  const warnings = set.warnings.filter((warning) => !warning.startsWith("The forecasts score")); // as in the verdict
  return html`
    <${Card} title="Is the forecast any good?" note="Tested on outcomes that it had not seen">
      <${Verdict} evaluation=${evaluation} subject="This forecast"><span>${marginText(evaluation)}</span><//>
      <${Warnings} warnings=${warnings} />
      ${scores.calibration && html`<div class="halves"><${Lift} set=${set} /><${Calibration} set=${set} /></div>`}
      <small>
        It learned from ${count(set.labelled)} examples, up to ${momentText(set.fitted_until)}. The test is of one
        period: a change of season, prices or policy can make the next one differ.
      </small>
    <//>
  `;
}

/** With many cases, even a small lead is a clear one. So its size is given too. */
function marginText({ score, baselines, metric }) {
  const [name, best] = d3.greatest(Object.entries(baselines), ([, value]) => value);
  const guess = `The best simple guess is ${baselineName(name)}`;
  if (score <= best) return `${guess}, and that does at least as well.`;
  const floor = metric === "auc" ? 0.5 : (baselines.commonest_class ?? 0);
  const isNear = best - floor > NEARLY * (score - floor);
  const points = (Math.round(1000 * score) - Math.round(1000 * best)) / 10; // as the bars round them
  const lead = `${guess}, which it leads by ${fixed(points, 1)} points.`;
  return isNear ? `${lead} So that guess alone gets you most of the way.` : lead;
}

const meanOver = (tenths, valueOf) =>
  d3.sum(tenths, (tenth) => tenth.cases * valueOf(tenth)) / d3.sum(tenths, (tenth) => tenth.cases);

function axisOf(set, values) {
  const scale = d3.scaleLinear(d3.extent([0, ...values]), [0, 1]).nice(4);
  return { scale, format: set.kind === "number" ? amount : percent };
}

function Lift({ set }) {
  const { calibration: tenths, lift, lift_of: label, observed_by_baseline: baselines = {} } = set.scores;
  const observed = tenths.map((tenth) => tenth.observed);
  const mean = meanOver(tenths, (tenth) => tenth.observed);
  const y = axisOf(set, [...observed, ...Object.values(baselines).flat()]);
  const x = {
    scale: d3.scaleLinear([-0.5, tenths.length - 0.5], [0, 1]),
    ticks: d3.range(tenths.length),
    format: (place) => place + 1,
    title: "Tenths of the ranking, the highest first",
  };
  const [top, last, all] = [observed[0], observed.at(-1), mean].map(y.format);
  const found = label
    ? `Of the tenth that it ranked highest, ${top} went on to have ${classText(set, label)}, against ${all} of all`
    : `In the tenth that it ranked highest, the mean came to ${top}, against ${all} for all`;
  const sentence = `${found}, and ${last} in the lowest tenth.${lift ? ` That is a lift of ${fixed(lift)}.` : ""}`;
  const lines = Object.entries(baselines).map(([name, values], index) => [name, values, PALETTE[index + 1]]);
  function draw() {
    const width = 0.7 * (x.scale(1) - x.scale(0));
    const line = d3.line((_, place) => x.scale(place), y.scale);
    return html`
      ${observed.map((value, place) => html`
        <rect x=${x.scale(place) - width / 2} width=${width} y=${y.scale(Math.max(value, 0))} rx="2" fill=${PALE}
          height=${Math.abs(y.scale(value) - y.scale(0))}><title>${y.format(value)}</title></rect>
      `)}
      <path class="guide" d=${line(observed.map(() => mean))} />
      ${lines.map(([, values, colour]) => html`<path class="curve" d=${line(values)} stroke=${colour} />`)}
    `;
  }
  const legend = [
    ["This forecast", PALE],
    ...lines.map(([name, , colour]) => [`Ranked by ${baselineName(name)}`, colour]),
    ["All, on average", MEAN],
  ];
  return html`
    <figure>
      <figcaption><h3>Lift: does it put the right ones first?</h3><p class="muted">${sentence}</p></figcaption>
      <${Plot} label="What happened in each tenth of the ranking: ${observed.map(y.format).join(", ")}"
        ...${{ x, y, legend, draw }} />
    </figure>
  `;
}

function Calibration({ set }) {
  const { calibration: tenths, mae, coverage } = set.scores;
  const values = tenths.flatMap((tenth) => [tenth.predicted, tenth.observed]);
  const [x, y] = [{ ...axisOf(set, values), title: "Predicted" }, axisOf(set, values)];
  const pairText = (tenth) => `predicted ${x.format(tenth.predicted)}, observed ${y.format(tenth.observed)}`;
  const gapOf = (tenth) => Math.abs(tenth.predicted - tenth.observed);
  const worst = d3.greatest(tenths, gapOf);
  const overall =
    set.kind === "number"
      ? `It was off by ${amount(mae)} on average, and ${percent(coverage)} lay within their 90% intervals.`
      : `Its probabilities were off by ${fixed(100 * meanOver(tenths, gapOf), 1)} points on average.`;
  const [said, came] = [worst.predicted, worst.observed].map(y.format);
  const sentence = `${overall} In the tenth that was furthest off, it said ${said}, and ${came} came true.`;
  const draw = () => html`
    <path class="guide" d=${d3.line(x.scale, y.scale)(x.scale.domain())} />
    ${tenths.map((tenth) => html`
      <circle cx=${x.scale(tenth.predicted)} cy=${y.scale(tenth.observed)} r="4.5" fill=${OWN}>
        <title>${pairText(tenth)}</title>
      </circle>
    `)}
  `;
  const legend = [
    ["What happened, in each tenth", OWN],
    ["Exactly as predicted", MEAN],
  ];
  return html`
    <figure>
      <figcaption><h3>Calibration: do its numbers come true?</h3><p class="muted">${sentence}</p></figcaption>
      <${Plot} label="Each tenth of the ranking: ${tenths.map(pairText).join("; ")}" ...${{ x, y, legend, draw }} />
    </figure>
  `;
}
