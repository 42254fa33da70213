// Draws the agents: a dot in the colour of its activity, with a tail while it travels there.

import { disc, worldY } from "./canvas.js";
import { GROUPS } from "./palette.js";

const TAIL_MINUTES = 3;
const LONGEST_TAIL = 26; // pixels
const ROUND_FROM = 1.6; // a dot of smaller radius is drawn square, which looks the same and is far cheaper

export function paintCrowd(context, view, { run, day, crowd, minute }, opacity) {
  const radius = dotRadius(view, run);
  for (const moving of [0, 1]) {
    for (let group = GROUPS.length - 1; group >= 0; group--) {
      context.fillStyle = context.strokeStyle = GROUPS[group].colour;
      for (let agent = 0; agent < crowd.size; agent++) {
        const stay = crowd.stay[agent];
        if (day.group[stay] !== group || crowd.moving[agent] !== moving) continue;
        const x = view.x(crowd.x[agent]);
        const y = view.y(crowd.y[agent]);
        if (!view.holds(x, y)) continue;
        if (moving) {
          context.globalAlpha = 0.42 * opacity;
          paintTail(context, view, day, stay, minute, x, y);
        }
        context.globalAlpha = (moving ? 1 : 0.85) * opacity;
        if (radius < ROUND_FROM) context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
        else disc(context, x, y, radius);
      }
    }
  }
  context.globalAlpha = 1;
}

/** The id of the agent nearest a point of the view, if one is within `reach` pixels. */
export function agentNear(view, { day, crowd }, point, reach) {
  let nearest = null;
  for (let agent = 0; agent < crowd.size; agent++) {
    const gap = Math.hypot(view.x(crowd.x[agent]) - point.x, view.y(crowd.y[agent]) - point.y);
    if (gap < reach) [nearest, reach] = [day.ids[agent], gap];
  }
  return nearest;
}

/** Larger as the agents have more room on the screen. */
function dotRadius(view, { bounds: [[south], [north]], shown }) {
  const cityHeight = (worldY(south) - worldY(north)) * view.scale;
  const radius = 1.15 * (5000 / shown) ** 0.25 * (cityHeight / 700) ** 0.45;
  return Math.min(Math.max(radius, 0.8), 4.5);
}

function paintTail(context, view, day, stay, minute, x, y) {
  const dx = (day.x[stay] - day.x[stay - 1]) * view.scale;
  const dy = (day.y[stay] - day.y[stay - 1]) * view.scale;
  const left = day.end[stay - 1];
  const behind = Math.min(minute - left, TAIL_MINUTES) / (day.start[stay] - left);
  const share = Math.min(behind, LONGEST_TAIL / Math.sqrt(dx * dx + dy * dy));
  context.lineWidth = 1 / view.ratio;
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x - share * dx, y - share * dy);
  context.stroke();
}
