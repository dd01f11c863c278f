// The frame around every view, and which view an address shows.
import { render } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { InspectPage } from "./answers/inspect.js";
import { LabelsPage } from "./answers/labels.js";
import { RecommendPage } from "./answers/recommend.js";
import { checkAccess, forgetKey, hasKey, onlyReads, outage } from "./base/api.js";
import "./base/focus.js";
import { html } from "./base/html.js";
import { link, route } from "./base/router.js";
import { theme, toggleTheme } from "./base/theme.js";
import { ExplorePage } from "./explore/page.js";
import { ForecastPage } from "./forecasts/page.js";
import { ChangesPage } from "./jobs/changes.js";
import { ComparePage } from "./jobs/compare.js";
import { JobPage } from "./jobs/job.js";
import { JobsPage } from "./jobs/list.js";
import { NewJobPage } from "./new/page.js";
import { DeadEnd, IconButton, ONLY_READS, Waiting } from "./parts/basics.js";
import { KeyDialog } from "./parts/dialogs.js";

const PAGES = [
  [/^(?:jobs\/?)?$/, JobsPage],
  [/^new$/, NewJobPage],
  [/^compare$/, ComparePage],
  [/^jobs\/([^/]+)$/, JobPage],
  [/^jobs\/([^/]+)\/explore$/, ExplorePage],
  [/^jobs\/([^/]+)\/recommend$/, RecommendPage],
  [/^jobs\/([^/]+)\/forecast$/, ForecastPage],
  [/^jobs\/([^/]+)\/inspect$/, InspectPage],
  [/^jobs\/([^/]+)\/labels$/, LabelsPage],
  [/^jobs\/([^/]+)\/changes$/, ChangesPage],
];

function Page({ path, params }) {
  const [error] = useErrorBoundary((error) => error.status || console.error(error)); // a status means no bug
  const [pattern, View] = PAGES.find(([pattern]) => pattern.test(path)) ?? [];
  if (onlyReads.use() === null) return html`<${Waiting} />`;
  if (error || !View) return html`<${DeadEnd} error=${error ?? new Error("There is no page at this address.")} />`;
  return html`<${View} id=${path.match(pattern)[1]} params=${params} />`;
}

function Header({ path }) {
  const other = theme.use() === "dark" ? "light" : "dark";
  const current = (isCurrent) => (isCurrent ? "page" : undefined);
  return html`
    <header class="top">
      <a class="brand" href=${link("")}><img src="assets/logo.svg" alt="" width="24" height="24" />Stencil</a>
      <nav aria-label="Main">
        <a href=${link("")} aria-current=${current(path !== "new")}>Jobs</a>
        ${!onlyReads.use() && html`<a href=${link("new")} aria-current=${current(path === "new")}>New job</a>`}
        <a href="docs">API</a>
      </nav>
      ${onlyReads.use() && html`<span class="badge" role="status" title=${ONLY_READS}>Read only</span>`}
      ${hasKey.use() && html`<${IconButton} icon="lock" label="Forget the API key" onClick=${forgetKey} />`}
      <${IconButton} icon=${other} label=${`Switch to the ${other} theme`} onClick=${toggleTheme} />
    </header>
  `;
}

function App() {
  const { path, params } = route.use();
  const trouble = outage.use();
  const main = useRef();
  const shown = useRef(path);
  // As after a real page load, keyboards and screen readers start at the top of a new view.
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    main.current.focus({ preventScroll: true });
  }, [path]);
  return html`
    <${Header} path=${path} />
    ${trouble && html`<p class="outage" role="status">${trouble} Trying again…</p>`}
    <main ref=${main} tabindex="-1"><${Page} key=${path} path=${path} params=${params} /></main>
    <${KeyDialog} />
  `;
}

// Whatever is cut off shows whole under the pointer.
addEventListener("pointerover", ({ target }) => {
  const clip = target.closest?.(".clip");
  if (clip && clip.scrollWidth > clip.clientWidth) clip.title = clip.textContent.trim();
});

checkAccess();
render(html`<${App} />`, document.getElementById("app"));
