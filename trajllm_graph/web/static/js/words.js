// The tables' labels, as a person would say them.

const DOING = {
  sleep: "Sleeping",
  home: "Time at home",
  meal: "Eating",
  work: "Working",
  education: "Studying",
  shopping: "Shopping",
  sport: "Exercising",
  leisure: "Relaxing",
  worship: "Worshipping",
  errand: "On an errand",
  escort: "Escorting",
};
const GOING = { walk: "Walking", bike: "Cycling", transit: "Taking transit", car: "Going by car" };

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const spaced = (label) => label.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const doing = (stay) => DOING[stay.activity];
export const going = (trip) => GOING[trip.mode];
export const who = (agent) => `${capital(agent.sex)}, ${agent.age} · ${agent.occupation || agent.role}`;
export const distance = (km) => (km < 0.995 ? `${Math.round(km * 100) * 10} m` : `${km.toFixed(1)} km`);

export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

export function dateLabel(date, parts = { weekday: "long", day: "numeric", month: "long" }) {
  return new Date(date).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
}

export function runLabel(run) {
  const size = `${plural(run.agents, "agent")} · ${plural(run.days, "day")}`;
  return [capital(run.name), size, run.scenario].filter(Boolean).join(" · ");
}
