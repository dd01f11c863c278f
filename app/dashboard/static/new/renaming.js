// Renames a node type in all that names it: a mapping's form, and the choices that were made for the job.
import { endTypes, linkedType, typesOf } from "./mapping.js";

const ENDS = ["source", "target"];

/**
 * What follows once one field of `mapping` says `to` where it said `from`: `{ mapping, choices }`, or null.
 * `choices` gives the changes to the rest of the job's form.
 */
export function renaming(mapping, from, to, { isOwnTable } = {}) {
  const named = mapping.tables.flatMap(typesOf);
  // A field that takes the name of another type is meant to join that type, and not to rename its own.
  const joins = named.filter((type) => type === to).length > 1;
  const remains = isOwnTable ? mapping.tables.some((table) => table.type === from) : named.includes(from);
  if (!from || from === to || !named.includes(to) || (joins && remains)) return null;

  const rename = (type) => (type === from ? to : type);
  // A link with no name of its own is named after its type.
  const relations = mapping.tables.flatMap((table) => table.uses ?? [table]).map((one) => one.relation);
  const path = pathRenamer([from, ...named], rename, relations.includes(from) ? (name) => name : rename);
  return {
    mapping: {
      ...mapping,
      target: rename(mapping.target),
      predict: path(mapping.predict),
      tables: mapping.tables.map((table) => renamedTable(table, from, rename)),
    },
    choices: ({ target, predict, own, ticks, typed }) => ({
      target: rename(target),
      predict: path(predict),
      own: own.map((one) => ({ ...one, spec: path(one.spec) })),
      ticks: Object.fromEntries(Object.entries(ticks).map(([name, isTicked]) => [path(name), isTicked])),
      typed: path(typed),
    }),
  };
}

function renamedTable(table, from, rename) {
  if (table.uses) {
    const follow = (use) => (use.role === "link" && linkedType(use) === from ? { ...use, type: rename(from) } : use);
    return { ...table, type: rename(table.type), uses: table.uses.map(follow) };
  }
  const ends = ENDS.filter((end) => endTypes(table, end).includes(from)).map((end) => {
    const types = endTypes(table, end).map(rename);
    return [`${end}_type`, types.length > 1 ? types : types[0]];
  });
  return { ...table, ...Object.fromEntries(ends) };
}

/** For a metapath or a hop, as text, as a list of types or as triples. */
function pathRenamer(types, rename, renameRelation) {
  const escaped = (type) => type.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  // The longest first, since a type's name may hold hyphens.
  const names = d3.sort(types.filter(Boolean), (type) => -type.length).map(escaped);
  const parts = new RegExp(`\\[(.+?)\\]|(?<=^|[->"\\s])(?:${names.join("|")})(?=$|[-<"\\s])`, "g");
  const inText = (part, relation) => (relation ? `[${renameRelation(relation)}]` : rename(part));
  const inList = (item) =>
    Array.isArray(item) ? [rename(item[0]), renameRelation(item[1]), rename(item[2])] : rename(item);
  return (spec) => (typeof spec === "string" ? spec.replace(parts, inText) : (spec?.map?.(inList) ?? spec));
}
