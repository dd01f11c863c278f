import { html } from "../base/html.js";

/** One numbered part of the form. */
export const Step = ({ title, about, children }) => html`
  <section class="step" aria-label=${title}>
    <header><h2>${title}</h2><p class="muted">${about}</p></header>
    <div class="card">${children}</div>
  </section>
`;
