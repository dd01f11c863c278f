// Tells apart the files that a user drops in, and puts them in forms.

const [HEAD_BYTES, HEADER_BYTES] = [2 ** 22, 2 ** 12];
const LIKE_SHARE = 0.75;
// Parquet, workbooks, SQLite, GraphML and triples, and Gremlin's exports, whose last rows may be of another type.
const WHOLE_MARKS = ["PAR1", "PK\x03\x04", "SQLite format 3", "<", "@", "~"];
const WHOLE_NAMES = /\.(ttl|turtle|trig|nt|nq)$/i;
const MAPPING = /\.ya?ml$/i;
const DOCUMENT = /\.json(\.gz)?$/i;
const GRAPH_FILE = /\.npz$/i;

export const stamp = (file) => file && `${file.name} ${file.size} ${file.lastModified}`;

/** `{ tables, mappingFile }`; or `{ graph, given }`, which are a body for `POST /graphs` and the rest of a job. */
export async function sortFiles(files) {
  const sorted = { tables: [], mappings: [], graphs: [] };
  for (const file of files) {
    const role = await roleOf(file);
    if (role === "document") sorted.graphs.push(ofDocument(file, await readJson(file)));
    else if (GRAPH_FILE.test(file.name)) sorted.graphs.push({ graph: file, given: {} });
    else sorted[`${role}s`].push(file);
  }
  const { tables, mappings, graphs } = sorted;
  if (graphs.length && files.length > 1) throw new Error("A job or graph file goes by itself. Remove the other files.");
  if (mappings.length > 1) throw new Error("There is more than one mapping. Remove all but one.");
  if (mappings.length && !tables.length) throw new Error("That is a mapping. Add the tables that it names.");
  return graphs[0] ?? { tables, mappingFile: mappings[0] };
}

/** "mapping", "document" or "table". */
export async function roleOf(file) {
  if (MAPPING.test(file.name)) return "mapping";
  return !DOCUMENT.test(file.name) ? "table" : (await readJson(file)).tables ? "mapping" : "document";
}

export const stem = (file) => file.name.replace(/(?<=.)\.\w+(\.gz)?$/i, "");

export function asForm(files, fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  for (const file of files) form.append("files", file);
  return form;
}

/** As much of a table as a draft needs. Only delimited text can be cut. */
export async function head(file) {
  return (await isDelimited(file)) ? new File([file.slice(0, HEAD_BYTES)], file.name) : file;
}

async function isDelimited(file) {
  const marks = await Promise.all(WHOLE_MARKS.map((mark) => startsWith(file, mark)));
  return !(WHOLE_NAMES.test(file.name) || marks.some(Boolean) || (await isGzip(file)) || (await isDuckDb(file)));
}

/** What a mended copy has in common with a table: much of its name, and of the words in its header if it has one. */
export async function outlineOf(file) {
  const start = (await isDelimited(file)) ? await file.slice(0, HEADER_BYTES).text() : "";
  const [header] = start.toLowerCase().split(/[\r\n]/);
  return { stem: stem(file).toLowerCase(), words: [...new Set(header.match(/[\p{L}\p{N}_]+/gu))] };
}

/** With `mayBeRenamed`, it takes the other's place, so a header that is alike is enough. */
export function isCopyOf(copy, other, { mayBeRenamed }) {
  const hasLikeName = copy.stem.includes(other.stem) || other.stem.includes(copy.stem);
  if (!copy.words.length && !other.words.length) return hasLikeName;
  const shared = copy.words.filter((word) => other.words.includes(word)).length;
  const hasLikeHeader = shared >= LIKE_SHARE * Math.max(copy.words.length, other.words.length);
  return hasLikeHeader && (hasLikeName || mayBeRenamed);
}

function ofDocument(file, content) {
  const { graph, ...given } = content.edges ? { graph: content } : content;
  if (!graph && !given.graph_id)
    throw new Error(`${file.name} is not a job, a graph or a mapping. A job has the key "graph".`);
  return { graph, given };
}

const parsed = new WeakMap();

export const readJson = (file) => parsed.get(file) ?? parsed.set(file, parse(file)).get(file);

async function parse(file) {
  try {
    const stream = (await isGzip(file)) ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
    const text = await new Response(stream).text();
    return JSON.parse(text, /[[,:\s]-?\d{16}/.test(text) ? keepLongIds : undefined) || {};
  } catch (error) {
    throw new Error(`${file.name} cannot be read as JSON. ${error.message}`, { cause: error });
  }
}

// JavaScript would round an integer past 2^53, and so merge ids that differ.
function keepLongIds(_key, value, context) {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  if (!JSON.rawJSON) throw new Error("It has integers that this browser would round. Put long ids in quotes.");
  return JSON.rawJSON(context.source);
}

const isDuckDb = (file) => startsWith(file.slice(8), "DUCK");
const isGzip = (file) => startsWith(file, "\x1f\x8b");

async function startsWith(file, mark) {
  return String.fromCharCode(...new Uint8Array(await file.slice(0, mark.length).arrayBuffer())) === mark;
}
