import { html } from "../base/html.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  aim: `${circle(12, 12, 6)}M12 2v6M12 16v6M2 12h6M16 12h6`,
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.4v.1`,
  chevron: "M9 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  dark: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  download: "M12 4v11M7 10l5 5 5-5M5 20h14",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  light: `${circle(12, 12, 4)}M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M19 19l-1.4-1.4M5 19l1.4-1.4M19 5l-1.4 1.4`,
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  minus: "M5 12h14",
  plus: "M5 12h14M12 5v14",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  stop: `${circle(12, 12, 9)}M9.5 9.5h5v5h-5z`,
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  upload: "M12 16V5M7 10l5-5 5 5M5 20h14",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
