// Draws the few agents that the visitor cares about: name tags, a day's trail, and the places passed over.

import { disc } from "./canvas.js";
import { stopLabel, stopNumbers, whereabouts } from "./diary.js";
import { FONT, INK, colourOf } from "./palette.js";
import { percent } from "./words.js";

export function paintTag(context, view, diary, minute, radius = 4) {
  const now = whereabouts(diary, minute);
  const [x, y] = view.at(now);
  ringed(context, x, y, radius, colourOf(now.stay.activity), "#fff");
  caption(context, diary.name, x + radius + 8, y);
}

/** Trips made so far are solid, and those still to come are dashed. */
export function paintTrail(context, view, diary, minute) {
  const { stays } = diary;
  context.lineCap = "round";
  stays.forEach((stay, index) => {
    if (!index || !stay.trip) return;
    context.beginPath();
    context.moveTo(...view.at(stays[index - 1]));
    context.lineTo(...view.at(stay));
    context.setLineDash(minute < stay.trip.depart ? [2, 7] : []);
    for (const [colour, width] of [[INK, 6], [colourOf(stay.activity), 2.5]]) {
      Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke();
    }
  });
  context.setLineDash([]);
  const numbers = stopNumbers(diary);
  for (const stay of stays.toReversed()) {
    const [x, y] = view.at(stay);
    ringed(context, x, y, 9, INK, colourOf(stay.category === "home" ? "home" : stay.activity));
    Object.assign(context, { fillStyle: "#fff", font: `600 11px ${FONT}`, textAlign: "center", textBaseline: "middle" });
    context.fillText(stopLabel(numbers, stay), x, y + 0.5);
  }
}

/** Each place that could have been chosen, as a circle whose area grows with its chance. */
export function paintAlternatives(context, view, alternatives) {
  for (const place of alternatives) {
    const [x, y] = view.at(place);
    const radius = 4 + 26 * Math.sqrt(place.probability);
    Object.assign(context, { fillStyle: "#ffffff22", strokeStyle: "#ffffffaa", lineWidth: 1 });
    disc(context, x, y, radius);
    context.stroke();
    if (place.probability >= 0.05 && !place.chosen) caption(context, percent(place.probability), x + radius + 4, y);
  }
}

function ringed(context, x, y, radius, inside, ring) {
  for (const [colour, extra] of [[INK, 3.5], [ring, 2], [inside, 0]]) {
    context.fillStyle = colour;
    disc(context, x, y, radius + extra);
  }
}

function caption(context, text, x, y) {
  Object.assign(context, { font: `500 11px ${FONT}`, textAlign: "left", textBaseline: "middle", fillStyle: `${INK}d0` });
  context.beginPath();
  context.roundRect(x - 2, y - 9, context.measureText(text).width + 10, 18, 5);
  context.fill();
  context.fillStyle = "#fff";
  context.fillText(text, x + 3, y + 0.5);
}
