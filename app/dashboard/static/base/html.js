// Templates. A value in one always becomes text or an attribute, never markup.
import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);
