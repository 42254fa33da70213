// Reading one agent's day, as the server describes it.

/** The stay that an agent is at or heading for at `minute`, and its position. */
export function whereabouts({ stays }, minute) {
  const stay = stays.find((each) => minute < each.end) ?? stays.at(-1);
  const before = stays[stays.indexOf(stay) - 1];
  const moving = Boolean(stay.trip) && minute < stay.start;
  const left = moving && before ? (stay.start - minute) / (stay.start - before.end) : 0;
  const between = (axis) => stay[axis] + (left && left * (before[axis] - stay[axis]));
  return { stay, moving, lat: between("lat"), lon: between("lon") };
}

/** A number for each place away from home, in the order of first arrival. */
export function stopNumbers({ stays }) {
  const places = new Set(stays.filter((stay) => stay.category !== "home").map((stay) => stay.place_id));
  return new Map([...places].map((place, index) => [place, index + 1]));
}

export const stopLabel = (numbers, stay) => String(numbers.get(stay.place_id) ?? "H");
