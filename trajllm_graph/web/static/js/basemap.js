// Draws the city from its own homes and places: settled land, busy centres, each place, and names.

import { worldX, worldY } from "./canvas.js";
import { FONT } from "./palette.js";

const SETTLED = ["#121a27", "#141d2b", "#16202f", "#182233"];
const EDGE = "#1f2b3e";
const BUSY = ["#1c2638", "#212b3e", "#283145"];
const LINK = "#33425c";
const PLACE = "#7687a540";
const PARK = "#26493f";
const LETTER_WIDTH = 7; // pixels, roughly
const LANDMARKS_FROM_ZOOM = 14;

/** The server's base map, with its degrees projected once and for all. */
export function projected(city) {
  const project = (degrees) => ({
    y: Float64Array.from({ length: degrees.length / 2 }, (_, index) => worldY(degrees[2 * index])),
    x: Float64Array.from({ length: degrees.length / 2 }, (_, index) => worldX(degrees[2 * index + 1])),
  });
  const outlines = (levels) => levels.map((rings) => rings.map(project));
  return { ...city, settled: outlines(city.settled), busy: outlines(city.busy), places: project(city.places) };
}

export function paintCity(context, view, city) {
  city.settled.forEach((rings, level) => paintOutline(context, view, rings, SETTLED[level], level === 0));
  city.busy.forEach((rings, level) => paintOutline(context, view, rings, BUSY[level], false));
  paintLinks(context, view, city);
  const side = Math.min(1.5 ** (view.zoom - 12), 6);
  paintSpots(context, view, city.places, city.places.x.keys(), PLACE, side);
  paintSpots(context, view, city.places, city.parks, PARK, side * 1.6);
}

/** Names, most important first. One that would touch another is left out. */
export function paintNames(context, view, city) {
  const taken = [];
  const print = ([name, lat, lon], gap) => {
    const [x, y] = view.at({ lat, lon });
    const half = (LETTER_WIDTH * name.length) / 2;
    const touches = (box) => Math.abs(box.y - y) < gap && Math.abs(box.x - x) < box.half + half + gap;
    if (!view.holds(x, y) || taken.some(touches)) return;
    taken.push({ x, y, half });
    context.strokeText(name, x, y);
    context.fillText(name, x, y);
  };
  Object.assign(context, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 3,
    strokeStyle: "#0d131ee0",
  });
  Object.assign(context, { font: `500 10px ${FONT}`, letterSpacing: "1px", fillStyle: "#a5b4cc" });
  for (const [name, ...position] of city.districts) print([name.toUpperCase(), ...position], 48);
  if (view.zoom < LANDMARKS_FROM_ZOOM) return;
  Object.assign(context, { font: `11px ${FONT}`, letterSpacing: "0px", fillStyle: "#8494ad" });
  for (const landmark of city.landmarks) print(landmark, 70);
}

function paintOutline(context, view, rings, colour, edged) {
  context.beginPath();
  for (const { x, y } of rings)
    x.forEach((_, index) => context[index ? "lineTo" : "moveTo"](view.x(x[index]), view.y(y[index])));
  Object.assign(context, { fillStyle: colour, strokeStyle: EDGE }).fill("evenodd");
  if (edged) context.stroke();
}

function paintLinks(context, view, { places, links }) {
  Object.assign(context, {
    strokeStyle: LINK,
    lineWidth: Math.min(0.5 * 1.4 ** (view.zoom - 11), 3),
    lineCap: "round",
  });
  const [x, y] = [places.x.map(view.x), places.y.map(view.y)];
  for (let index = 0; index < links.length; index += 2) {
    const [from, to] = [links[index], links[index + 1]];
    if (!view.holds(x[from], y[from]) && !view.holds(x[to], y[to])) continue;
    context.beginPath();
    context.moveTo(x[from], y[from]);
    context.lineTo(x[to], y[to]);
    context.stroke();
  }
}

function paintSpots(context, view, places, indices, colour, side) {
  context.fillStyle = colour;
  for (const index of indices) {
    const [x, y] = [view.x(places.x[index]), view.y(places.y[index])];
    if (view.holds(x, y)) context.fillRect(x - side / 2, y - side / 2, side, side);
  }
}
