// Finds a node by part of its name or id. It follows the ARIA combobox pattern.
import { useEffect, useRef, useState } from "preact/hooks";
import { get, sleep } from "../base/api.js";
import { count, nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { go } from "../base/router.js";
import { Input } from "../parts/basics.js";
import { Icon } from "../parts/icons.js";
import { nodeLink } from "./view.js";

const TYPING_MS = 120;

export function Search({ job, type }) {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const [isEntered, setEntered] = useState(false);
  const box = useRef();
  const q = text.trim();
  const { last, error, loading } = useLoad(
    async (signal) => {
      if (!q) return null;
      await sleep(TYPING_MS, signal);
      return get("nodes", { params: { job, type, q, limit: 8 }, signal });
    },
    [q],
  );
  const nodes = (q && last?.nodes) || [];

  function write(next) {
    setText(next);
    setActive(0);
    setEntered(false);
  }
  function pick(node) {
    write("");
    go(nodeLink(node, type));
  }
  // Enter may come before the answer, and must not pick from the one before.
  useEffect(() => {
    if (isEntered && !loading && nodes[active]) pick(nodes[active]);
  });
  useEffect(() => {
    function focusOnSlash(event) {
      if (event.key !== "/" || event.target.matches("input, select, textarea")) return;
      event.preventDefault();
      box.current.querySelector("input").focus();
    }
    addEventListener("keydown", focusOnSlash);
    return () => removeEventListener("keydown", focusOnSlash);
  }, []);
  function onKeyDown(event) {
    const move = (by) => nodes.length && setActive((active + by + nodes.length) % nodes.length);
    const act = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      Enter: () => setEntered(true),
      Escape: () => write(""),
    };
    if (!act[event.key] || event.isComposing) return;
    event.preventDefault();
    act[event.key]();
  }

  const isOpen = Boolean(q && (last || error));
  const rest = last ? last.total - nodes.length : 0;
  const remark =
    error?.message ??
    (!nodes.length ? `No ${type} matches.` : rest > 0 && `${count(rest)} more. Keep typing to narrow them.`);
  return html`
    <div class="search" role="search" ref=${box}>
      <${Icon} name="search" />
      <${Input} role="combobox" aria-label="Search nodes" placeholder="Find any ${type} by name or id" maxlength="1000"
        aria-expanded=${isOpen} aria-controls="matches" aria-autocomplete="list"
        aria-activedescendant=${nodes.length ? `match-${active}` : undefined} value=${text} onInput=${write}
        onKeyDown=${onKeyDown} />
      <kbd aria-hidden="true">/</kbd>
      <div class="matches" hidden=${!isOpen} onMouseDown=${(event) => event.preventDefault()}>
        <ul id="matches" role="listbox" aria-label="Matches">
          ${nodes.map((node, index) => html`
            <li id="match-${index}" role="option" aria-selected=${index === active} onClick=${() => pick(node)}
              onMouseMove=${() => setActive(index)}>
              <span class="clip">${nodeName(node)}</span><small class="clip">${node.label}</small>
            </li>
          `)}
        </ul>
        ${isOpen && remark && html`<small role="status">${remark}</small>`}
      </div>
    </div>
  `;
}
