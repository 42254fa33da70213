// Draws the few agents that the visitor cares about: name tags, a day's trail, and the places passed over.

import { disc } from "./canvas.js";
import { stopLabel, stopNumbers, whereabouts } from "./diary.js";
import { FONT, INK, TRAVELLING, colourOf } from "./palette.js";
import { percent } from "./words.js";

export function paintTags(context, view, diaries, minute, radius) {
  const caption = captioner(context);
  for (const diary of diaries) {
    const now = whereabouts(diary, minute);
    const [x, y] = view.at(now);
    ringed(context, x, y, radius, colourOf(now.stay.activity), "#fff");
    caption(diary.name, x + radius + 6, y);
  }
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
    context.setLineDash(minute < stay.trip.depart ? [4, 6] : []);
    Object.assign(context, { strokeStyle: TRAVELLING.colour, lineWidth: 2 }).stroke();
  });
  context.setLineDash([]);
  const numbers = stopNumbers(diary);
  for (const stay of stays.toReversed()) {
    const [x, y] = view.at(stay);
    ringed(context, x, y, 9, INK, colourOf(stay.category === "home" ? "home" : stay.activity));
    Object.assign(context, {
      fillStyle: "#fff",
      font: `600 11px ${FONT}`,
      textAlign: "center",
      textBaseline: "middle",
    });
    context.fillText(stopLabel(numbers, stay), x, y + 0.5);
  }
}

/** Each place that could have been chosen, as a circle whose area grows with its chance. */
export function paintAlternatives(context, view, alternatives) {
  const caption = captioner(context);
  for (const place of alternatives) {
    const [x, y] = view.at(place);
    const radius = 4 + 26 * Math.sqrt(place.probability);
    Object.assign(context, { fillStyle: "#ffffff22", strokeStyle: "#ffffffaa", lineWidth: 1 });
    disc(context, x, y, radius);
    context.stroke();
    if (!place.chosen) caption(percent(place.probability), x + radius + 2, y);
  }
}

function ringed(context, x, y, radius, inside, ring) {
  for (const [colour, extra] of [
    [INK, 3.5],
    [ring, 2],
    [inside, 0],
  ]) {
    context.fillStyle = colour;
    disc(context, x, y, radius + extra);
  }
}

/** A function that prints a caption, unless it would cover one that it has printed. */
function captioner(context) {
  const taken = [];
  return (text, x, y) => {
    Object.assign(context, {
      font: `500 11px ${FONT}`,
      textAlign: "left",
      textBaseline: "middle",
      fillStyle: `${INK}f0`,
    });
    const width = context.measureText(text).width + 10;
    if (taken.some((box) => Math.abs(box.y - y) < 18 && x < box.x + box.width && box.x < x + width)) return;
    taken.push({ x, y, width });
    context.beginPath();
    context.roundRect(x, y - 9, width, 18, 5);
    context.fill();
    context.fillStyle = "#fff";
    context.fillText(text, x + 5, y + 0.5);
  };
}
