// Light or dark: the system's choice, until the user makes another.
import { shared } from "./hooks.js";

const THEME_ITEM = "stencil-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

/** For groups and series. They hold up on both backgrounds. */
export const PALETTE = [
  "#4c6fe0",
  "#eda612",
  "#f2664f",
  "#2fae8f",
  "#a463f2",
  "#f484b6",
  "#4db8e8",
  "#8fb339",
  "#a9724f",
  "#c2378f",
  "#1f7f8c",
  "#b9a7f5",
];

export const theme = shared();
system.addEventListener("change", apply);
apply();

export function toggleTheme() {
  const next = theme.get() === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(THEME_ITEM);
  else localStorage.setItem(THEME_ITEM, next);
  apply();
}

/** One of the style sheet's colours as it is now, since a canvas cannot read variables. */
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function apply() {
  const name = localStorage.getItem(THEME_ITEM) ?? systemTheme();
  document.documentElement.style.colorScheme = name;
  theme.set(name);
}
