// An agent's day as a list of stays, each of which opens to say why that place.

import { stopLabel, stopNumbers } from "./diary.js";
import { h, meter } from "./dom.js";
import { colourOf } from "./palette.js";
import { capital, count, dateLabel, distance, doing, percent, plural, spaced } from "./words.js";

const DECIDERS = {
  survey: "the survey planner",
  llm: "the model",
  fallback: "the survey planner, as a fallback",
  household: "a joint plan",
  scenario: "the scenario",
  plugin: "a plugin",
  user: "an edit in Studio",
};

export function itinerary(diary, player, onToggle) {
  const numbers = stopNumbers(diary);
  const trips = diary.stays.flatMap((stay) => stay.trip ?? []);
  const km = trips.reduce((sum, trip) => sum + trip.km, 0);
  const totals = trips.length ? `${plural(trips.length, "trip")} · ${distance(km)}` : "No trips";
  return [
    h("h3", {}, dateLabel(diary.date), h("small", {}, totals)),
    h(
      "div.strip",
      { ariaHidden: true },
      diary.stays.map((stay) => block(stay, player.today.length)),
    ),
    h(
      "ol.stays",
      {},
      diary.stays.map((stay) => entry(stay, stopLabel(numbers, stay), player, onToggle)),
    ),
  ];
}

export function reasons(why, stay) {
  const listed = why.alternatives.reduce((sum, place) => sum + place.probability, 0);
  const others = why.candidates - why.alternatives.length;
  const top = Math.max(...why.alternatives.map((place) => place.probability));
  return [
    h("p", {}, why.summary),
    why.reason && h("blockquote", {}, why.reason),
    why.alternatives.length > 0 &&
      h(
        "ol.alternatives",
        {},
        why.alternatives.map((place) => alternative(place, top)),
      ),
    others > 0 &&
      h("p.rest.muted", {}, `The other ${count(others)} together`, h("b", {}, percent(Math.max(1 - listed, 0)))),
    h("p.muted", {}, `The activity came from ${DECIDERS[stay.decided_by]}.`),
  ];
}

function block(stay, length) {
  const share = (minutes) => `${(100 * minutes) / length}%`;
  return h("i", {
    style: { left: share(stay.start), width: share(stay.end - stay.start), background: colourOf(stay.activity) },
  });
}

function entry(stay, label, player, onToggle) {
  const { trip } = stay;
  const box = h("div.why");
  const where = stay.category === "home" ? null : `${stay.place} · ${spaced(stay.category)}`;
  const summary = h(
    "summary",
    {},
    h("time", {}, player.clock(stay.start)),
    h("span.stop", {}, label),
    h("span.what", {}, h("b", {}, doing(stay)), where && h("small", {}, where)),
    h("span.ask", {}, "Why here?"),
  );
  return h(
    "li.stay",
    { className: stay.category === "home" ? "at-home" : "", style: { "--colour": colourOf(stay.activity) } },
    trip && h("p.trip", {}, `${capital(trip.mode)} · ${distance(trip.km)} · ${stay.start - trip.depart} min`),
    h("details", { name: "stay", ontoggle: () => onToggle(stay, box) }, summary, box),
  );
}

function alternative(place, top) {
  const history = place.visits ? ` · ${plural(place.visits, "past visit")}` : "";
  return h(
    place.chosen ? "li.chosen" : "li",
    {},
    h("span", {}, place.name, place.chosen && h("em", {}, "chosen")),
    h("b", {}, percent(place.probability)),
    h("small", {}, `${distance(place.km)} away${history}`),
    meter(place.probability / top),
  );
}
