// Turns a mapping's text into what its form shows, and back. The service alone judges a mapping, and keys that the
// form has no field for are passed on.
import { dump, FAILSAFE_SCHEMA, load } from "js-yaml";

export const SINGLE_ROLES = ["id", "name", "label"];
export const SPLIT_ROLES = ["link", "feature", "label"];

export const baseName = (file) => String(file).split(/[/\\]/).at(-1);
export const tableTitle = ({ file, table }) => (table ? `${baseName(file)}: ${table}` : file);
export const tableKey = (table) => JSON.stringify([table.file, table.table, table.where, table.source, table.target]);
export const isOn = (value) => /^(true|yes|on)$/i.test(value);
export const hasLabel = ({ tables }, column) =>
  tables.some(({ uses }) => uses?.some((use) => use.role === "label" && isSame(use.column, column)));

/**
 * A node table gets `uses`: one `{ column, role, … }` for each thing that a column serves as.
 * Its `attributes` become pairs of a column and a kind.
 */
export function toForm(text) {
  // As in the service, every scalar is text, so that `no` and `007` can name columns.
  const mapping = load(text, { schema: FAILSAFE_SCHEMA });
  if (!Array.isArray(mapping?.tables) || !mapping.tables.every(isObject)) throw new Error("It needs a list of tables.");
  return { ...mapping, tables: mapping.tables.map((table) => ("type" in table ? withUses(table) : table)) };
}

export function toText({ target, tables, ...layout }) {
  const hasTarget = tables.flatMap(typesOf).includes(target); // its table may have been removed
  const mapping = { ...(hasTarget && { target }), ...filled(layout), tables: tables.map(toEntry) };
  return dump(mapping, { flowLevel: 3, lineWidth: -1 });
}

/** With the label of the `drafted` tables, and without the columns that the draft took to give it away. */
export function withLabel(tables, drafted) {
  const labelled = drafted.filter((table) => table.uses?.some((use) => use.role === "label"));
  const result = tables.map((table) => {
    const twin = table.uses && labelled.find((other) => tableKey(other) === tableKey(table));
    if (!twin) return table;
    const label = twin.uses.find((use) => use.role === "label");
    const isBarred = (use) =>
      use.role === "label" ||
      (SPLIT_ROLES.includes(use.role) && !use.isEdited && !twin.uses.some((other) => other.column === use.column));
    const others = table.uses.filter((use) => !isSame(use.column, label.column));
    const uses = [...others.map((use) => (isBarred(use) ? { ...use, role: "" } : use)), label];
    return { ...table, uses, split: { ...twin.split, ...table.split } };
  });
  // A file of labels alone had no card.
  return [
    ...result,
    ...labelled.filter((one) => !tables.some((table) => table.uses && tableKey(table) === tableKey(one))),
  ];
}

function withUses({ id, name, label, links, features, attributes, ...rest }) {
  const uses = [
    ...Object.entries({ id, name }).flatMap(([role, key]) => list(key).map((column) => ({ column, role }))),
    ...entries(label).map(([column, kind]) => ({ column, role: "label", labelKind: kind })),
    ...entries(links).flatMap(([key, item]) => {
      const { columns, ...link } = isObject(item) ? { ...item, relation: key } : { type: key, columns: item || key };
      return list(columns).map((column) => ({ column, role: "link", ...link }));
    }),
    ...entries(features).map(([column, item]) => ({
      column,
      role: "feature",
      ...(isObject(item) ? item : { kind: item }),
    })),
  ];
  const named = new Set([...list(rest.columns), ...entries(attributes).map(([column]) => column)]);
  const unused = [...named].filter((column) => !uses.some((use) => use.column === column));
  return {
    ...rest,
    attributes: entries(attributes),
    uses: [...uses, ...unused.map((column) => ({ column, role: "" }))],
  };
}

function toEntry({ uses, split, attributes = [], ...rest }) {
  if (!uses) {
    const isCounted = !rest.weight && isOn(rest.count_repeats);
    return filled({
      ...rest,
      split,
      repeats: rest.weight && rest.repeats,
      count_repeats: isCounted && "true",
      damp: (rest.weight || isCounted) && rest.damp,
    });
  }
  const having = (role) => uses.filter((use) => use.role === role && use.column);
  const key = (role) => (having(role).length > 1 ? having(role).map((use) => use.column) : having(role)[0]?.column);
  const links = d3
    .groups(having("link"), (use) => JSON.stringify([use.relation, linkedType(use)]))
    .map(([, group]) => {
      const [type, columns] = [linkedType(group[0]), group.map((use) => use.column)];
      return group[0].relation ? { [group[0].relation]: { type, columns } } : { [type]: columns };
    });
  const withKind = (column, kind) => (kind ? { [column]: kind } : column);
  const [label] = having("label");
  const lists = [...SPLIT_ROLES.flatMap(having).map((use) => use.column), ...attributes.map(([column]) => column)];
  const isUnsplit = (column) => uses.some((use) => use.column === column) && !lists.includes(column);
  return filled({
    ...rest,
    id: key("id"),
    name: key("name"),
    label: label && withKind(label.column, label.labelKind),
    links,
    features: having("feature").map(({ column, kind, model }) =>
      withKind(column, model ? filled({ kind, model }) : kind),
    ),
    attributes: attributes.map((pair) => withKind(...pair)),
    split: filled(Object.fromEntries(entries(split).filter(([column]) => !isUnsplit(column)))),
  });
}

export const typesOf = (table) =>
  table.uses
    ? [table.type, ...table.uses.filter((use) => use.role === "link").map(linkedType)]
    : [...endTypes(table, "source"), ...endTypes(table, "target")];

export const endTypes = (table, end) => list(table[`${end}_type`] || table[end]);
export const linkedType = (use) => use.type || use.column;
const isSame = (first, second) => String(first).toLowerCase() === String(second).toLowerCase();
const isObject = (value) => value?.constructor === Object;
const list = (value) => (value ? [value].flat() : []);
/** The pairs in an object, or in a list of names and objects. */
const entries = (value) => list(value).flatMap((item) => (isObject(item) ? Object.entries(item) : [[item, null]]));
const filled = (object) =>
  Object.fromEntries(
    Object.entries(object).filter(([key, value]) => value && (key === "missing" || Object.keys(value).length)),
  );
