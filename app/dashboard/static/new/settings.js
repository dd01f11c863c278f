// A job's config: a preset, and what overrides it.
import { useState } from "preact/hooks";
import { html } from "../base/html.js";
import { Field, Input, Problem } from "../parts/basics.js";

const PRESETS = [
  ["default", "Default", "Trains until the loss settles"],
  ["fast", "Fast", "Vectors with no training"],
  ["paper", "Paper", "The published method alone"],
];
const KEYS = [
  "dimensions",
  "steps",
  "seed",
  "device",
  "early_stopping",
  "batch_size",
  "learning_rate",
  "temperature",
  "walks",
  "heads",
  "hardness",
  "hard_candidates",
  "mixed_negatives",
];
/** These are the same in every preset, so they outlast a change of it. */
const LASTING = ["dimensions", "seed", "device"];

export function Settings({ config, error, onChange }) {
  const [texts, setTexts] = useState(config); // as typed, since "0." is on its way to a number
  const [isOpen, setOpen] = useState(false);
  function change(next) {
    setTexts(next);
    const given = Object.entries(next).filter(([, text]) => text !== "" && text != null);
    onChange(Object.fromEntries(given.map(([key, text]) => [key, valueOf(text)])));
  }
  const pick = (preset) => change({ preset, ...Object.fromEntries(LASTING.map((key) => [key, texts[key]])) });
  const unknown = Object.keys(texts).filter((key) => key !== "preset" && !KEYS.includes(key));
  return html`
    <div class="presets" role="radiogroup" aria-label="Preset">
      ${PRESETS.map(([preset, name, about]) => html`
        <label>
          <input type="radio" name="preset" checked=${preset === (config.preset ?? "default")}
            onChange=${() => pick(preset)} />
          <span class="about"><b>${name}</b><small>${about}</small></span>
        </label>
      `)}
    </div>
    <details open=${isOpen || Boolean(error)} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>More settings</summary>
      <div class="fields">
        ${[...KEYS, ...unknown].map((key) => html`
          <${Field} label=${key}>
            <${Input} placeholder="The preset's" value=${String(texts[key] ?? "")}
              onInput=${(text) => change({ ...texts, [key]: text })}
              aria-invalid=${Boolean(error && error.message.includes(`config.${key}`))} />
          <//>
        `)}
      </div>
    </details>
    <${Problem} error=${error} />
  `;
}

function valueOf(text) {
  if (typeof text !== "string") return text;
  if (["true", "false"].includes(text)) return text === "true";
  return text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
}
