// Small pieces that many views use.
import { counted, plainly } from "../base/format.js";
import { html } from "../base/html.js";
import { changed, link } from "../base/router.js";
import { Icon } from "./icons.js";

const WARNINGS_SHOWN = 3;

export const IconButton = ({ icon, label, ...rest }) => html`
  <button type="button" class="icon-button" aria-label=${label} title=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>
`;

/** A button that runs an action from `useAction`. It is not disabled meanwhile, which would drop the focus. */
export const ActionButton = ({ action, kind = "", children, ...rest }) => html`
  <button type="button" class="button ${kind}" aria-busy=${Boolean(action.busy)} onClick=${() => action.run()}
    ...${rest}>
    ${children}
  </button>
`;

export const Problem = ({ error }) =>
  error &&
  html`
    <div class="notice bad" role="alert">
      <${Icon} name="alert" /><p>${plainly(error.message)}</p>
      ${error.retry && html`<button type="button" class="text-button last" onClick=${error.retry}>Try again</button>`}
    </div>
  `;

export function Warnings({ warnings }) {
  if (!warnings?.length) return null;
  const lines = warnings.map((warning) => html`<p>${plainly(warning)}</p>`);
  const rest = lines.slice(WARNINGS_SHOWN);
  return html`
    <div class="notice warning" role="note" aria-label="Warnings">
      <${Icon} name="alert" />
      <div>
        ${lines.slice(0, WARNINGS_SHOWN)}
        ${rest.length > 0 && html`<details><summary>${counted(rest.length, "more warning")}</summary>${rest}</details>`}
      </div>
    </div>
  `;
}

export const Waiting = ({ children = "Loading…" }) => html`<p class="waiting" role="status">${children}</p>`;

export const DeadEnd = ({ error }) => html`
  <div class="empty">
    <h1>${error.status === 404 ? "This job is not here" : "This page cannot be shown"}</h1>
    <p role="alert">
      ${error.status === 404 ? "It may have been deleted, or the link may be cut short." : error.message}
    </p>
    <div class="row">
      ${error.retry && html`<button type="button" class="button primary" onClick=${error.retry}>Try again</button>`}
      <a class="button" href=${link("")}>See all jobs</a>
    </div>
  </div>
`;

export const ONLY_READS = "Your key only reads. To make changes, click the lock at the top and give a full key.";

export const Card = ({ title, note, children }) => html`
  <section class="card" aria-label=${title}>
    <header><h2>${title}</h2>${note && html`<span class="muted">${note}</span>`}</header>
    ${children}
  </section>
`;

export const Field = ({ label, children }) => html`<label class="field"><span>${label}</span>${children}</label>`;

/** Each option is a value, or `[value, text]`. */
export function Select({ options, value, onChange, ...rest }) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return html`
    <select value=${value} onChange=${(event) => onChange(event.target.value)} ...${rest}>
      ${pairs.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
    </select>
  `;
}

export const Input = ({ value, onInput, ...rest }) => html`
  <input type="text" autocomplete="off" autocapitalize="off" spellcheck=${false} value=${value ?? ""}
    onInput=${(event) => onInput(event.target.value)} ...${rest} />
`;

export const Check = ({ label, onChange, ...rest }) => html`
  <label class="row">
    <input type="checkbox" onChange=${({ target }) => onChange(target.checked)} ...${rest} />${label}
  </label>
`;

/** Radio buttons. Each option is `[value, name, about]`. */
export const Options = ({ label, options, value, onChange }) => html`
  <div class="presets" role="radiogroup" aria-label=${label}>
    ${options.map(([key, name, about]) => html`
      <label>
        <input type="radio" name=${label} value=${key} checked=${key === value} onChange=${() => onChange(key)} />
        <span class="about"><b>${name}</b><small>${about}</small></span>
      </label>
    `)}
  </div>
`;

/** Links that set one parameter of the address. Each option is `[value, text]`. */
export const Tabs = ({ label, param, options, value }) => html`
  <nav class="segments" aria-label=${label}>
    ${options.map(([key, text]) => html`
      <a href=${changed({ [param]: key })} aria-current=${key === value ? "page" : undefined}>${text}</a>
    `)}
  </nav>
`;

export const Chips = ({ items }) =>
  items?.length > 0 && html`<div class="chips">${items.map((item) => html`<span>${item}</span>`)}</div>`;

export const Chip = ({ text, onRemove }) => html`
  <span class="chip">
    <span class="clip">${text}</span>
    <${IconButton} icon="close" label="Remove ${text}" onClick=${onRemove} />
  </span>
`;

export const Dot = ({ colour }) => html`<i class="dot" style=${{ background: colour }}></i>`;

export const Meter = ({ share, colour }) => html`
  <span class="meter"><i style=${{ width: `${100 * Math.min(Math.abs(share), 1)}%`, background: colour }}></i></span>
`;

/** Each row is `{ name, share, text, colour }`. */
export const Bars = ({ rows }) => html`
  <ul class="bars">
    ${rows.map((row) => html`<li><span>${row.name}</span><b>${row.text}</b><${Meter} ...${row} /></li>`)}
  </ul>
`;

/** Pairs of a name and a value. Those with no value are left out. */
export const Facts = ({ facts, kind = "facts" }) => html`
  <dl class=${kind}>
    ${facts.map(([name, value]) => value != null && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
  </dl>
`;
