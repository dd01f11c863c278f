// Is it any good? An evaluation beside its baselines, as a sentence and a picture.
import { fixed } from "../base/format.js";
import { html } from "../base/html.js";
import { Bars, Meter } from "./basics.js";

const BASELINES = {
  popular: "the most popular",
  item_cosine: "similar items",
  features: "the features alone",
  propagation: "averaging over neighbours",
  commonest_class: "always the commonest class",
  random: "chance",
  linear: "a linear model",
  mean: "always the mean",
  buy_again: "what each had before",
  commonest: "each relation's commonest answers",
  chance: "chance",
  last_period: "the previous outcome",
  recency: "the time since the latest row",
};
const METRICS = {
  accuracy: "The share of labels that it gets right",
  "precision@1": "How often its likeliest label for a node is among that node's several labels (precision@1)",
  auc: "How often it ranks a true case above a false one (AUC)",
  "recall@20": "The share of hidden links that are among its first 20 (recall@20)",
  r2: "The share of the variance that it explains (R²)",
  mrr: "How near the top it puts a hidden link: first place scores 100%, second 50% and tenth 10% (MRR)",
};
// As in the job's own warning, which stencil_core/evaluation/comparison.py words.
const FEW_CASES = 30;
const listed = (names) => new Intl.ListFormat("en").format(names.map(baselineName));
export const baselineName = (name) => BASELINES[name] ?? name.replaceAll("_", " ");

export const scoreText = (score) => `${fixed(100 * score, 1)}%`;

function sentence({ score, baselines, not_ahead_of: close, cases }) {
  const beaten = Object.keys(baselines).filter((name) => !close.includes(name));
  if (!close.length) return `Yes: it clearly beats ${listed(beaten)}.`;
  if (cases < FEW_CASES && close.every((name) => score > baselines[name]))
    return `Perhaps: it leads, but with only ${cases} cases its lead over ${listed(close)} may be luck.`;
  if (!beaten.length) return `No: it is not clearly better than ${listed(close)}.`;
  return `In part: it beats ${listed(beaten)}, but is not clearly better than ${listed(close)}.`;
}

export function Verdict({ evaluation, subject = "This job", colour, children }) {
  const { score, baselines, metric, held_out: heldOut } = evaluation;
  // A negative R² has an empty bar.
  const row = (name, value, fill) => ({ name, share: Math.max(value, 0), text: scoreText(value), colour: fill });
  const others = Object.entries(baselines).map(([name, value]) => row(baselineName(name), value, "var(--muted)"));
  return html`
    <div class="verdict">
      <p>
        <b>${sentence(evaluation)}</b>
        <small>${METRICS[metric] ?? metric}, on ${heldOut}.</small>
        ${children}
      </p>
      <${Bars} rows=${[row(subject, score, colour), ...others]} />
    </div>
  `;
}

export function ShortVerdict({ evaluation }) {
  const [close, all] = [evaluation.not_ahead_of.length, Object.keys(evaluation.baselines).length];
  const standing = !close
    ? "clearly beats the baselines"
    : close < all
      ? `clearly beats ${all - close} of ${all} baselines`
      : "clearly beats no baseline";
  const most = Math.max(evaluation.score, ...Object.values(evaluation.baselines));
  const bar = (value, colour) => html`<${Meter} share=${value / most || 0} colour=${colour} />`;
  return html`
    <span class="short-verdict" title=${sentence(evaluation)}>
      <span class="spark" aria-hidden="true">
        ${bar(evaluation.score)}${bar(Math.max(...Object.values(evaluation.baselines)), "var(--muted)")}
      </span>
      <span><b>${scoreText(evaluation.score)}</b> ${evaluation.metric}, ${standing}</span>
    </span>
  `;
}
