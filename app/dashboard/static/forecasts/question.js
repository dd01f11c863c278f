// Builds an outcome from the tables' own names. What is entered stands in the address.
import { setPath } from "../answers/label-drafts.js";
import { request } from "../base/api.js";
import { count } from "../base/format.js";
import { useAction } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, replace } from "../base/router.js";
import { Card, Field, Input, Problem, Select, Warnings } from "../parts/basics.js";
import { Filters, whereIn } from "../parts/filters.js";
import { AGGREGATES, outcomeText, questionText, TESTS } from "./wording.js";

const UNITS = ["hours", "days", "weeks", "months", "years"];
const ANSWERS = [
  ["none", "Whether it will be 0"],
  ["some", "Whether it will be more than 0"],
  ...["gte", "lte"].map((test) => [test, `Whether it will be ${TESTS[test]}…`]),
  ["number", "The number itself"],
];
const LONGEST_NAME = 200;

const oneOf = (value, values, usual = values[0]) => (values.includes(value) ? value : usual);
const set = (changes) => replace(changed(changes));

/** Those that lead to the type, each with its `by` and `own`. The type's own rows come first. */
export function tablesOf(tables, type) {
  const leading = tables.flatMap((table) =>
    table.leads_to.filter((lead) => lead.type === type).map((lead) => ({ ...table, ...lead })),
  );
  return d3.sort(leading, (table) => !table.own);
}

export function QuestionForm({ job, tables, labelSets, params, onAsked }) {
  const types = askableTypes(tables);
  // A recommender's target is the item, while the questions are mostly about whom it recommends to.
  const usualType = types.find((one) => job.predict?.startsWith(`${one}-`)) ?? oneOf(job.target, types);
  const type = oneOf(params.type, types, usualType);
  const leading = tablesOf(tables, type);
  const table = leading.find((one) => one.name === params.table) ?? leading[0];
  const entries = entriesIn(params, table);
  const outcome = outcomeOf(entries, table);
  const usualName = `${outcomeText(outcome)} in ${outcome.within}`.replaceAll("/", " ").slice(0, LONGEST_NAME);
  const name = params.name?.trim() || usualName;
  const isTaken = labelSets.some((one) => one.type === type && one.name === name);
  const asking = useAction(async () => {
    await request("PUT", setPath(job.id, name), { params: { type }, body: { outcome } });
    onAsked({ type, set: name });
  });
  function submit(event) {
    event.preventDefault();
    asking.run();
  }
  const select = (label, key, value, options) => html`
    <${Field} label=${label}>
      <${Select} options=${options} value=${value} onChange=${(next) => set({ [key]: next })} />
    <//>
  `;
  // An address drops an empty value, which would bring the default back while the box is being retyped.
  const number = (label, key, limits) => html`
    <${Field} label=${label}>
      <${Input} type="number" step="any" required ...${limits} value=${entries[key]}
        onInput=${(text) => set({ [key]: text || " " })} />
    <//>
  `;
  const tableText = (one) => `${one.name} (${count(one.rows)} rows${one.own ? "" : ", through a linked node"})`;
  return html`
    <${Card} title="Ask about the future" note="It learns from your tables' past, and tests itself on the latest part">
      <form id="question" class="stack" onSubmit=${submit} onInput=${asking.clear}>
        <div class="fields wide">
          ${select("For each", "type", type, types)}
          ${select("Look at its rows in", "table", table.name, leading.map((one) => [one.name, tableText(one)]))}
          ${table.by.length > 1 && select("In which it is the", "by", entries.by, table.by)}
        </div>
        <div class="fields wide">
          ${select("Measure", "measure", entries.measure, measuresOf(table))}
          ${select("Predict", "answer", entries.answer, ANSWERS)}
          ${entries.answer in TESTS && number("Threshold", "threshold")}
        </div>
        <div class="fields wide">
          <div class="fields pair">
            ${number("In the next", "length", { min: 0 })}${select("Unit", "unit", entries.unit, UNITS)}
          </div>
          <${Field} label="Name">
            <${Input} pattern="[^\\/]*" title="A name has no slash" maxlength=${LONGEST_NAME} placeholder=${usualName}
              value=${params.name} onInput=${(name) => set({ name })} />
          <//>
        </div>
      </form>
      <${Filters} key=${table.name} attributes=${table.columns} where=${entries.where} />
      <${Warnings} warnings=${isTaken && [`There is a label set called “${name}”. Asking will replace it.`]} />
      <${Problem} error=${asking.error} />
      <footer class="row between wrap">
        <p class="outcome" role="status" aria-label="The question">${questionText(type, outcome)}</p>
        <button class="button primary" form="question" aria-busy=${Boolean(asking.busy)}>
          ${isTaken ? "Replace it" : "Ask"}
        </button>
      </footer>
    <//>
  `;
}

/** Those that have rows of their own come first. */
function askableTypes(tables) {
  const leads = d3.sort(tables.flatMap((table) => table.leads_to), (lead) => !lead.own);
  return [...new Set(leads.map((lead) => lead.type))];
}

/** Each is `[value, text]`, and a value is "count" or such as "sum amount". */
function measuresOf({ columns }) {
  const numbers = Object.keys(columns).filter((column) => columns[column] === "number");
  const ofColumn = (column) =>
    Object.entries(AGGREGATES).map(([aggregate, word]) => [`${aggregate} ${column}`, `The ${word} ${column}`]);
  return [["count", "The number of rows"], ...numbers.flatMap(ofColumn)];
}

function entriesIn(params, table) {
  const valuesOf = (options) => options.map(([value]) => value);
  const measure = oneOf(params.measure, valuesOf(measuresOf(table)));
  return {
    measure,
    answer: oneOf(params.answer, valuesOf(ANSWERS), measure === "count" ? "none" : "number"),
    threshold: (params.threshold ?? "1").trim(),
    length: (params.length ?? "90").trim(),
    unit: oneOf(params.unit, UNITS, "days"),
    by: oneOf(params.by, table.by),
    where: whereIn(params, table.columns),
  };
}

function outcomeOf({ measure, answer, threshold, length, unit, by, where }, table) {
  const [, aggregate, column] = measure.match(/^(\w+)(?: (.*))?$/s);
  const conditions = { none: { eq: 0 }, some: { gt: 0 }, number: undefined };
  return {
    table: table.name,
    aggregate,
    column,
    where,
    within: `${length} ${Number(length) === 1 ? unit.slice(0, -1) : unit}`,
    is: answer in conditions ? conditions[answer] : { [answer]: Number(threshold) },
    by: table.by.length > 1 ? by : undefined,
  };
}
