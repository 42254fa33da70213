// Who an agent is, and what it remembers.

import { h, meter } from "./dom.js";
import { capital, dateLabel, spaced, who } from "./words.js";

export function persona(agent, inspect) {
  const fact = ([name, value]) => [h("dt", {}, capital(name)), h("dd", {}, value)];
  const trait = ([name, score]) => h("li", {}, capital(name), meter(score), h("b", {}, score.toFixed(2)));
  const member = (other) =>
    h(
      "li",
      {},
      h("button.name", { onclick: () => inspect(other.id) }, h("b", {}, other.name), h("small", {}, who(other))),
    );
  const facts = Object.entries({
    role: capital(agent.role),
    industry: agent.industry,
    workplace: agent.work,
    school: agent.school,
  });
  const haunts = Object.entries(agent.places).map(([activity, kinds]) => [activity, kinds.map(spaced).join(", ")]);
  const known = (pairs) => h("dl", {}, pairs.filter(([, value]) => value).flatMap(fact));
  return [
    agent.background && h("p", {}, agent.background),
    known(facts),
    h("h3", {}, "Personality"),
    h("ul.traits", {}, Object.entries(agent.traits).map(trait)),
    h("h3", {}, "Household"),
    agent.household.length ? h("ul.household", {}, agent.household.map(member)) : h("p.muted", {}, "Lives alone."),
    h("h3", {}, "Kinds of place they go to"),
    known(haunts),
  ];
}

export function memoryList(memories, query) {
  if (!memories.length) return h("p.muted", {}, "No memories.");
  const order = query ? "nearest in meaning first" : "newest first";
  return [
    h("p.muted", {}, `As remembered at the end of the run, ${order}.`),
    h("ol.memories", {}, memories.map(memory)),
  ];
}

function memory({ level, date, importance, text }) {
  const when = dateLabel(date, { weekday: "short", day: "numeric", month: "short" });
  return h(
    "li",
    {},
    h(
      "header",
      {},
      h("b", {}, `${capital(level)} · ${when}`),
      h("small", {}, "Importance"),
      ...(importance === null ? ["importance unknown"] : [meter(importance), importance.toFixed(2)]),
    ),
    h("p", {}, text),
  );
}
