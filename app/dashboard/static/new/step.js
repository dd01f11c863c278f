import { useEffect, useRef } from "preact/hooks";
import { html } from "../base/html.js";

/** One numbered part of the form. */
export function Step({ title, about, children }) {
  const section = useRef();
  // The button that brought this step may be gone, and the focus with it.
  useEffect(() => {
    if (document.activeElement === document.body) section.current.focus();
  }, []);
  return html`
    <section class="step" aria-label=${title} tabindex="-1" ref=${section}>
      <header><h2>${title}</h2><p class="muted">${about}</p></header>
      <div class="card">${children}</div>
    </section>
  `;
}
