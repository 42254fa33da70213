// Draws the city from its own homes and places: settled land, busy centres, each place, and names.

import { worldX, worldY } from "./canvas.js";
import { FONT } from "./palette.js";

const SETTLED = ["#131b28", "#161f2e", "#192333", "#1c2738"];
const COAST = "#2b3a52";
const BUSY = ["#232d3f", "#2a3345", "#333a4b"];
const PLACE = "#8798b5";
const PARK = "#2c5a4c";
const LANDMARKS_FROM_ZOOM = 14;

export function paintCity(context, view, city) {
  city.settled.forEach((rings, level) => paintOutline(context, view, rings, SETTLED[level], level === 0));
  city.busy.forEach((rings, level) => paintOutline(context, view, rings, BUSY[level], false));
  const side = Math.min(Math.max(1.5 ** (view.zoom - 12), 0.7), 7);
  paintSpots(context, view, city.parks, PARK, 0.6, side * 2);
  paintSpots(context, view, city.places, PLACE, 0.26, side);
}

/** Names, most important first. One that would touch another is left out. */
export function paintNames(context, view, city) {
  const taken = [];
  const print = ([name, lat, lon], gap) => {
    const [x, y] = view.at({ lat, lon });
    if (!view.holds(x, y) || taken.some((box) => Math.abs(box.y - y) < gap && Math.abs(box.x - x) < box.half + 3.5 * name.length + gap)) return;
    taken.push({ x, y, half: context.measureText(name).width / 2 });
    context.strokeText(name, x, y);
    context.fillText(name, x, y);
  };
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3, strokeStyle: "#0d131ee0" });
  Object.assign(context, { font: `500 10.5px ${FONT}`, letterSpacing: "1px", fillStyle: "#c3cfe2" });
  for (const [name, ...position] of city.districts) print([name.toUpperCase(), ...position], 42);
  if (view.zoom < LANDMARKS_FROM_ZOOM) return;
  Object.assign(context, { font: `11px ${FONT}`, letterSpacing: "0px", fillStyle: "#8494ad" });
  for (const landmark of city.landmarks) print(landmark, 70);
}

function paintOutline(context, view, rings, colour, edged) {
  context.beginPath();
  for (const ring of rings) {
    for (let index = 0; index < ring.length; index += 2) {
      context[index ? "lineTo" : "moveTo"](view.x(worldX(ring[index + 1])), view.y(worldY(ring[index])));
    }
  }
  Object.assign(context, { fillStyle: colour, strokeStyle: COAST }).fill("evenodd");
  if (edged) context.stroke();
}

function paintSpots(context, view, degrees, colour, opacity, side) {
  Object.assign(context, { fillStyle: colour, globalAlpha: opacity });
  for (let index = 0; index < degrees.length; index += 2) {
    const x = view.x(worldX(degrees[index + 1]));
    const y = view.y(worldY(degrees[index]));
    if (view.holds(x, y)) context.fillRect(x - side / 2, y - side / 2, side, side);
  }
  context.globalAlpha = 1;
}
