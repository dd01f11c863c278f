// A dialog that downloads one of the service's exports.
import { useState } from "preact/hooks";
import { get } from "../base/api.js";
import { html } from "../base/html.js";
import { Check, Field, Select, Warnings } from "./basics.js";
import { Dialog } from "./dialogs.js";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet", npz: "NumPy (.npz)" };
const GUARDED = /(?:^|,)"?'\s*[=+\-@＝＋－＠\t\r]/m;
const NOTICE =
  "Some ids or names would run as formulas in a spreadsheet, so the file has a ' before each. " +
  "To join on them, tick the box and download again, or take another format.";

/** The file is called `name`, with the format as its suffix. The first of `formats` is the default. */
export function DownloadDialog({ title, path, params, name, formats, onClose, children }) {
  const [chosen, setChosen] = useState(null);
  const [exact, setExact] = useState(false);
  const [wasGuarded, setGuarded] = useState(false);
  const format = formats.includes(chosen) ? chosen : formats[0];
  // A plain link could not send the key.
  async function download() {
    const blob = await get(path, { params: { ...params, format, exact }, read: (reply) => reply.blob() });
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement("a"), { href, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    const isGuarded = format === "csv" && !exact && (await holdsGuards(blob));
    setGuarded(isGuarded);
    return { staysOpen: isGuarded };
  }
  return html`
    <${Dialog} title=${title} submit="Download" onSubmit=${download} onClose=${onClose}>
      ${children}
      <${Field} label="Format">
        <${Select} options=${formats.map((one) => [one, FORMATS[one]])} value=${format} onChange=${setChosen} />
      <//>
      <${Warnings} warnings=${wasGuarded && [NOTICE]} />
      ${format === "csv" && html`
        <${Check} label="Exact ids, for programs and not for spreadsheets" checked=${exact} onChange=${setExact} />
      `}
    <//>
  `;
}

async function holdsGuards(blob) {
  const [piece, overlap] = [2 ** 24, 64];
  for (let start = 0; start < blob.size; start += piece)
    if (GUARDED.test(await blob.slice(start, start + piece + overlap).text())) return true;
  return false;
}
