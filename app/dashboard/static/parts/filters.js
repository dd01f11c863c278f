// Conditions on a type's attributes. They stand in the address, as `where`.
import { useRef, useState } from "preact/hooks";
import { get, sleep } from "../base/api.js";
import { count } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { changed, go, jsonParam } from "../base/router.js";
import { Chip, Input, Select } from "./basics.js";

const SIGNS = { eq: "is", ne: "is not", gte: "≥", gt: ">", lte: "≤", lt: "<", in: "is" };
const OPERATORS = { number: ["gte", "lte", "eq", "ne"], date: ["gte", "lt"], boolean: ["eq"] };
const FIELDS = { number: { type: "number", step: "any" }, date: { type: "date" } };
const [TYPING_MS, MOST_SUGGESTED] = [120, 8];

/** Those conditions that are about these attributes, or nothing. */
export function whereIn(params, attributes) {
  const known = Object.entries(jsonParam(params.where, {})).filter(([name]) => Object.hasOwn(attributes, name));
  return known.length ? Object.fromEntries(known) : undefined;
}

/** With a `job` and the `type` whose attributes they are, values are suggested. */
export function Filters({ job, type, attributes, where = {} }) {
  const names = Object.keys(attributes);
  const [entry, setEntry] = useState(null);
  const opener = useRef();
  if (!names.length) return null;
  function set(name, test, value) {
    const { [test]: _, ...others } = where[name] ?? {};
    const tests = value === undefined ? others : { ...others, [test]: value };
    const all = Object.entries({ ...where, [name]: tests }).filter(([, one]) => Object.keys(one).length);
    go(changed({ where: all.length > 0 && JSON.stringify(Object.fromEntries(all)), why: null }));
    opener.current.focus(); // the control that was used is now gone
  }
  const valuesOf = (name, test) => [where[name]?.[test] ?? []].flat();
  function add(text) {
    const { name, test } = entry;
    const kind = attributes[name];
    const value = kind === "number" ? Number(text) : kind === "boolean" ? text === "true" : text;
    // A further "is" or "is not" joins the earlier ones. A further bound replaces its like.
    const listed = kind !== "boolean" && { eq: "in", ne: "ne" }[test];
    if (listed) set(name, listed, [...new Set([...valuesOf(name, listed), value])]);
    else set(name, test, value);
    setEntry(null);
  }
  function submit(event) {
    event.preventDefault();
    add(entry.text.trim());
  }
  function chips(name, test) {
    const values = valuesOf(name, test);
    const chip = (text, onRemove) => html`<${Chip} text="${name} ${SIGNS[test]} ${text}" onRemove=${onRemove} />`;
    if (test !== "ne" || values.length < 2) return chip(values.join(" or "), () => set(name, test));
    return values.map((value) => chip(value, () => set(name, test, values.filter((other) => other !== value))));
  }
  function closeOnEscape({ key }) {
    if (key !== "Escape") return;
    setEntry(null);
    opener.current.focus();
  }
  const testsOf = (name) => OPERATORS[attributes[name]] ?? ["eq", "ne"];
  const begin = (name) =>
    setEntry({ name, test: testsOf(name)[0], text: attributes[name] === "boolean" ? "true" : "" });
  const write = (text) => setEntry({ ...entry, text });
  return html`
    <div class="filters" role="group" aria-label="Filters">
      ${Object.entries(where).flatMap(([name, tests]) => Object.keys(tests).map((test) => chips(name, test)))}
      <button type="button" class="text-button" ref=${opener} aria-expanded=${Boolean(entry)}
        onClick=${() => (entry ? setEntry(null) : begin(names[0]))}>Add a filter</button>
      ${entry && html`
        <form class="row wrap" onSubmit=${submit} onKeyDown=${closeOnEscape}>
          <${Select} aria-label="Attribute" options=${names} value=${entry.name} onChange=${begin} />
          <${Select} aria-label="Condition" options=${testsOf(entry.name).map((test) => [test, SIGNS[test]])}
            value=${entry.test} onChange=${(test) => setEntry({ ...entry, test })} />
          ${attributes[entry.name] === "boolean"
            ? html`<${Select} aria-label="Value" options=${["true", "false"]} value=${entry.text} onChange=${write} />`
            : html`<${Input} aria-label="Value" required ...${FIELDS[attributes[entry.name]]} value=${entry.text}
              onInput=${write} />`}
          <button class="button">Apply</button>
          ${job && !(attributes[entry.name] in OPERATORS) && html`
            <${Suggestions} key=${entry.name} job=${job} type=${type} attribute=${entry.name} q=${entry.text.trim()}
              onPick=${add} />
          `}
        </form>
      `}
    </div>
  `;
}

function Suggestions({ job, type, attribute, q, onPick }) {
  const { last } = useLoad(
    async (signal) => {
      await sleep(TYPING_MS, signal);
      return get("values", { params: { job, type, attribute, q, limit: MOST_SUGGESTED }, signal });
    },
    [q],
  );
  return html`
    <div class="row wrap suggestions" role="group" aria-label="Suggestions">
      ${last?.values.map((one) => html`
        <button key=${one.value} type="button" class="button small" onClick=${() => onPick(one.value)}>
          <span class="clip">${one.value}</span><small>${count(one.count)}</small>
        </button>
      `)}
      ${last?.values.length === 0 && html`<small role="status">No ${type} has such a value.</small>`}
    </div>
  `;
}
