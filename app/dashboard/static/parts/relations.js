// Which relation of a knowledge graph is asked about, and from which end.
import { html } from "../base/html.js";
import { Field, Select } from "./basics.js";

export const EVERY_RELATION = "*";

const UNNAMED = "to";

export const predictText = (predict) => (predict === EVERY_RELATION ? "Every relation" : predict);

/** Each has the `name` by which the service knows it, as in stencil_core/triples/naming.py. */
export function relationsOf(graph) {
  const namesakes = d3.group(graph.relations, (one) => one.relation);
  return graph.relations.map(({ source_type: head, relation, target_type: tail }) => {
    const isEnough = namesakes.get(relation).length === 1 && relation !== UNNAMED;
    return { name: isEnough ? relation : `${head}-[${relation}]->${tail}`, relation, head, tail };
  });
}

/** The relation that `chosen` names, or else the first. It ranks nodes of the type `item` for one of `source`. */
export function questionIn(chosen, graph) {
  const relations = relationsOf(graph);
  const found = relations.find((one) => one.name === chosen.relation) ?? relations[0];
  const reverse = Boolean(chosen.reverse);
  return {
    ...found,
    reverse,
    source: reverse ? found.tail : found.head,
    item: reverse ? found.head : found.tail,
    params: { relation: found.name, reverse },
  };
}

/** The triple with a gap, such as "Ann → born_in → ?". */
export const questionText = ({ relation, reverse }, known) =>
  (reverse ? ["?", relation, known] : [known, relation, "?"]).join(" → ");

export function RelationFields({ graph, question, onChange }) {
  const { name, relation, head, tail, params } = question;
  const directions = [
    ["forward", `From the head: ${questionText({ relation }, head)}`],
    ["reverse", `From the tail: ${questionText({ relation, reverse: true }, tail)}`],
  ];
  return html`
    <${Field} label="Relation">
      <${Select} options=${d3.sort(relationsOf(graph).map((one) => one.name))} value=${name}
        onChange=${(relation) => onChange({ ...params, relation })} />
    <//>
    <${Field} label="Direction">
      <${Select} options=${directions} value=${params.reverse ? "reverse" : "forward"}
        onChange=${(direction) => onChange({ ...params, reverse: direction === "reverse" })} />
    <//>
  `;
}
