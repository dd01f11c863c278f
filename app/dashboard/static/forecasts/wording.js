// An outcome in words, and the numbers that it comes to.
import { fixed } from "../base/format.js";

export const AGGREGATES = { sum: "total", mean: "mean", min: "lowest", max: "highest" };
export const TESTS = {
  eq: "exactly",
  gt: "more than",
  gte: "at least",
  lt: "less than",
  lte: "at most",
  ne: "other than",
  in: "one of",
};

export const amount = (number) =>
  number.toLocaleString("en", Math.abs(number) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

/** The service's moment, to the minute. It stays in UTC, as the tables' times were read. */
export const momentText = (moment) => moment.replace(/T(\d\d:\d\d).*/, " $1 UTC");

/** It never rounds to a certainty. */
export function chance(probability) {
  if (probability > 0.999) return "over 99.9%";
  return probability < 0.001 ? "under 0.1%" : `${fixed(100 * probability, 1)}%`;
}

/** A condition may be a bare value, a list of values, or tests by name. */
function conditionText(condition) {
  if (condition?.constructor !== Object) return [condition].flat().join(" or ");
  const tests = Object.entries(condition).map(([test, value]) => {
    const values = [value].flat();
    return ["eq", "in"].includes(test) ? values.join(" or ") : `${TESTS[test] ?? test} ${values.join(" and ")}`;
  });
  return tests.join(" and ");
}

function rowsText({ table, where, by }) {
  const filters = Object.entries(where ?? {}).map(([column, condition]) => `${column} is ${conditionText(condition)}`);
  return [table, by && `as ${by}`, filters.length && `where ${filters.join(" and ")}`].filter(Boolean).join(" ");
}

/** Such as "number of orders", "no orders" or "a total amount of at least 100 in orders". */
export function outcomeText(outcome) {
  const { aggregate, column, is: condition } = outcome;
  const rows = rowsText(outcome);
  const measure = `${AGGREGATES[aggregate]} ${column}`;
  if (condition == null) return aggregate === "count" ? `number of ${rows}` : `${measure} of ${rows}`;
  const size = conditionText(condition);
  if (aggregate !== "count") return `a ${measure} of ${size} in ${rows}`;
  return `${{ 0: "no", "more than 0": "some" }[size] ?? size} ${rows}`;
}

export function questionText(type, outcome) {
  const [text, window] = [outcomeText(outcome), `in the next ${outcome.within}`];
  return outcome.is == null
    ? `What will each ${type}'s ${text} be ${window}?`
    : `Which ${type} will have ${text} ${window}?`;
}

/** What it means to have a class, to follow "had" or "to have". */
export const classText = ({ outcome }, label) => (outcome ? outcomeText(outcome) : `the label ${label}`);
