// Going back, or reloading, returns to where the page was scrolled. A browser would try that before a view has loaded.
import { kept } from "./hooks.js";

const [PATIENCE_MS, SETTLING_MS] = [15_000, 1000];
const MOST_ENTRIES = 100;

history.scrollRestoration = "manual";

/** For each entry of the history that has been left, how far each pane was scrolled. */
const places = kept("stencil-scroll", [], () => withCurrent());
let entry = null;
let restoring = AbortSignal.abort();
let stop = () => {};

const panes = () => [document.scrollingElement, document.querySelector("main aside")];

function withCurrent() {
  if (!entry || !restoring.aborted) return places.get();
  const others = places.get().filter(([other]) => other !== entry);
  return [...others.slice(-MOST_ENTRIES), [entry, panes().map((pane) => pane?.scrollTop ?? 0)]];
}

/** To be called once the address has changed, and before the view has. */
export function followHistory(isNewView) {
  if (entry && history.state?.entry === entry) return;
  places.set(withCurrent());
  stop();
  entry = history.state?.entry ?? String(Math.random());
  history.replaceState({ entry }, "");
  const tops = new Map(places.get()).get(entry);
  if (tops) restore(tops);
  else if (isNewView) scrollTo(0, 0);
}

/** Shows what a link has opened, unless the page is on its way back to an earlier place. */
export function reveal(element) {
  if (restoring.aborted) element.scrollIntoView({ block: "nearest" });
}

/** Tries whenever more of the view arrives, until it has settled there or the user takes over. */
function restore(tops) {
  const controller = new AbortController();
  const end = () => controller.abort();
  [restoring, stop] = [controller.signal, end];
  let timer = setTimeout(end, PATIENCE_MS);
  function apply() {
    panes().forEach((pane, index) => pane?.scrollTo({ top: tops[index] }));
    const isThere = panes().every((pane, index) => Math.abs((pane?.scrollTop ?? 0) - tops[index]) <= 1);
    clearTimeout(timer);
    timer = setTimeout(end, isThere ? SETTLING_MS : PATIENCE_MS);
  }
  const observer = new MutationObserver(apply);
  observer.observe(document.body, { childList: true, subtree: true });
  restoring.addEventListener("abort", () => observer.disconnect());
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, end, { signal: restoring });
  apply();
}
