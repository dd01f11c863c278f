// Finds a node by part of its name or id. It follows the ARIA combobox pattern.
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { get, sleep } from "../base/api.js";
import { count, distinctId, nodeName } from "../base/format.js";
import { useLoad } from "../base/hooks.js";
import { html } from "../base/html.js";
import { Input } from "./basics.js";
import { Icon } from "./icons.js";

const TYPING_MS = 120;

/** With `onText`, the last option searches the nodes' content for what was typed. */
export function Search({ job, type, labelSet, label = "Search nodes", onPick, onText }) {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const [isEntered, setEntered] = useState(false);
  const [box, id] = [useRef(), useId()];
  const q = text.trim();
  const { last, error, loading } = useLoad(
    async (signal) => {
      if (!q) return null;
      await sleep(TYPING_MS, signal);
      return get("nodes", { params: { job, type, q, label_set: labelSet, limit: 8, attributes: "false" }, signal });
    },
    [q, type, labelSet],
  );
  const nodes = (q && last?.nodes) || [];
  const options = nodes.map((node) => ({
    name: nodeName(node),
    about: distinctId(node, nodes) ?? node.label,
    run: () => onPick(node),
  }));
  if (q && last && onText) options.push({ name: `Search the content for “${q}”`, run: () => onText(q) });

  function write(next) {
    setText(next);
    setActive(0);
    setEntered(false);
  }
  function pick(option) {
    write("");
    option.run();
  }
  // Enter may come before the answer, and must not pick from the one before.
  useEffect(() => {
    if (isEntered && !loading && options[active]) pick(options[active]);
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
    function move(by) {
      if (!options.length) return;
      const next = (active + by + options.length) % options.length;
      setActive(next);
      document.getElementById(`${id}-${next}`).scrollIntoView({ block: "nearest" });
    }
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
    (!nodes.length
      ? `No ${type} has that in its name.`
      : rest > 0 && `${count(rest)} more. Keep typing to narrow them.`);
  return html`
    <div class="search" role="search" ref=${box}>
      <${Icon} name="search" />
      <${Input} role="combobox" aria-label=${label} maxlength="1000"
        placeholder="Find any ${type} by ${onText ? "name, id or content" : "name or id"}"
        aria-expanded=${isOpen} aria-controls=${id} aria-autocomplete="list"
        aria-activedescendant=${options.length ? `${id}-${active}` : undefined} value=${text} onInput=${write}
        onKeyDown=${onKeyDown} />
      <kbd aria-hidden="true">/</kbd>
      <div class="matches" hidden=${!isOpen} onMouseDown=${(event) => event.preventDefault()}>
        <ul id=${id} role="listbox" aria-label="Matches">
          ${options.map((option, index) => html`
            <li id="${id}-${index}" role="option" aria-selected=${index === active} onClick=${() => pick(option)}
              onMouseMove=${() => setActive(index)}>
              <span class="clip">${option.name}</span><small class="clip">${option.about}</small>
            </li>
          `)}
        </ul>
        ${isOpen && remark && html`<small role="status">${remark}</small>`}
      </div>
    </div>
  `;
}
