// Keeps the mapping in step with the files, the label and the encoding, without losing an edit.
import { ask } from "../base/api.js";
import { asForm, head, isCopyOf, outlineOf, stamp } from "./files.js";
import { baseName, tableKey, toForm, toText, withLabel } from "./mapping.js";

/**
 * The next `drafting`, from the last. It has:
 * `text`, which is what is sent, and `form`, the same while it is shown as one, or else any `problem`;
 * `isEdited`; `made`, what it was made for; the draft's `reasons`; `shelved`, the tables of removed files;
 * `fresh`, the files that came since the last edit; and `aside`, the draftings of other mapping files, or of none.
 */
export async function brought(last, inputs, signal) {
  const made = await madeFor(inputs, last);
  if (last && JSON.stringify(last.made) === JSON.stringify(made)) return last;
  const [current, aside] = switched(last, made);
  if (current?.isEdited) return { ...(await followed(current, made, inputs, signal)), aside };
  return { ...(await draft(inputs, signal)), made, shelved: [], fresh: [], aside };
}

/** A mapping to fill in, where none could be drafted. */
export async function started(inputs) {
  const text = toText({ tables: inputs.tables.map(({ name }) => ({ file: name, type: "node", id: "id" })) });
  return written({ text }, await madeFor(inputs));
}

const written = (mapping, made) => ({ ...mapping, isEdited: true, made, reasons: {}, shelved: [], fresh: [] });

async function madeFor({ tables, mappingFile, label, encoding }, last) {
  const outlines = await Promise.all(tables.map(async (file) => [file.name, await outlineOf(file)]));
  return {
    files: tables.map(stamp),
    names: tables.map(({ name }) => name),
    // Also of the files that are gone, by which their mended copies are known.
    outlines: { ...last?.made.outlines, ...Object.fromEntries(outlines) },
    // By its text, so that the same file is known again after a reload.
    mapping: (await mappingFile?.text()) ?? null,
    label,
    encoding,
  };
}

/** Each mapping file has its own drafting, and so has the lack of one. Gives the one for `made`, and the others. */
function switched(last, made) {
  const { aside = [], ...current } = last ?? {};
  const all = last ? [current, ...aside] : [];
  const own = all.find((one) => one.made.mapping === made.mapping);
  const others = all.filter((one) => one !== own);
  if (own) return [own, others];
  if (made.mapping !== null) return [written(opened(made.mapping), made), others];
  // The file is gone, and there is nothing to return to. What the user has made of it stays.
  return [last && last.text !== last.made.mapping ? current : null, others];
}

/** An edited drafting, with the tables of the files that came and without those of the files that went. */
async function followed(last, made, inputs, signal) {
  const isRelabelled = made.label && made.label !== last.made.label;
  const isReencoded = made.encoding !== last.made.encoding;
  const hasSameFiles = String(made.names.toSorted()) === String(last.made.names.toSorted());
  if (hasSameFiles && !isRelabelled && !isReencoded) return { ...last, made };
  const mapping = last.form ?? opened(last.text).form;
  if (!mapping) throw new Error("The mapping cannot follow that change until its YAML is mended.");

  const isHere = ({ file }) => made.names.includes(baseName(file));
  const isGone = (table) => last.made.names.includes(baseName(table.file)) && !isHere(table);
  const staying = mapping.tables.filter((table) => !isGone(table));
  const away = [...last.shelved, ...mapping.tables.filter(isGone)];
  const named = [...staying, ...away].flatMap(({ file, join }) => [file, join?.file]).map(baseName);
  const arrived = made.names.filter((name) => !last.made.names.includes(name) && !named.includes(name));
  const copies = copiesOf(away.filter((table) => !isHere(table)), arrived, last.fresh, made);
  const isCopy = (name) => [...copies.values()].includes(name);
  const inCopy = (layout) => ({ ...layout, file: copies.get(baseName(layout.file)) ?? layout.file });
  const moved = (table) => ({ ...inCopy(table), ...(table.join?.file && { join: inCopy(table.join) }) });
  let entries = [...staying.filter(({ file }) => !isCopy(file)).map(moved), ...away.map(moved).filter(isHere)];

  const added = arrived.filter((name) => !isCopy(name));
  const drafted = (added.length || isRelabelled) && (await draft(inputs, signal));
  // With none of its own tables, the mapping's question gives way to the draft's.
  const question = drafted && !entries.length && { target: drafted.form.target, predict: drafted.form.predict };
  if (isRelabelled) entries = withLabel(entries, drafted.form.tables);
  if (drafted) entries.push(...drafted.form.tables.filter(({ file }) => added.includes(file)));
  const form = { ...mapping, ...question, ...(isReencoded && { encoding: made.encoding }), tables: entries };
  return {
    ...last,
    form: last.form && form,
    text: toText(form),
    made,
    reasons: { ...drafted?.reasons, ...last.reasons },
    shelved: away.filter((table) => !isHere(moved(table))),
    fresh: [...last.fresh.filter((name) => made.names.includes(name) && !isCopy(name)), ...added],
  };
}

/** By the name of each file that is gone, that of its mended copy. It has just `arrived`, or is still `fresh`. */
function copiesOf(tables, arrived, fresh, { names, outlines }) {
  const copies = new Map();
  for (const gone of new Set(tables.map(({ file }) => baseName(file)))) {
    const fits = (name) =>
      names.includes(name) &&
      ![...copies.values()].includes(name) &&
      isCopyOf(outlines[name], outlines[gone], { mayBeRenamed: arrived.includes(name) });
    const copy = [...arrived, ...fresh].find(fits);
    if (copy) copies.set(gone, copy);
  }
  return copies;
}

export function opened(text) {
  try {
    return { text, form: toForm(text), problem: null };
  } catch (error) {
    return { text, form: null, problem: `The mapping cannot be shown as a form. ${error.message.split("\n")[0]}` };
  }
}

async function draft({ tables, label, encoding }, signal) {
  const hints = { label, encoding };
  const answer = await ask("graphs/draft", asForm(await Promise.all(tables.map(head)), hints), { signal });
  const mapping = opened(answer.yaml);
  const reasons = mapping.form.tables.map((table, index) => [tableKey(table), answer.table_reasons[index]]);
  return { ...mapping, isEdited: false, reasons: { "": answer.reasons, ...Object.fromEntries(reasons) } };
}
