// Small pieces that many views use.
import { counted } from "../base/format.js";
import { html } from "../base/html.js";
import { link } from "../base/router.js";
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
  error && html`<div class="notice bad" role="alert"><${Icon} name="alert" /><p>${error.message}</p></div>`;

export function Warnings({ warnings }) {
  if (!warnings?.length) return null;
  const lines = warnings.map((warning) => html`<p>${warning}</p>`);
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
    <h1>This page cannot be shown</h1>
    <p role="alert">${error.message}</p>
    <a class="button" href=${link("")}>See all jobs</a>
  </div>
`;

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
