// Eleven activities in seven colours, after Okabe and Ito's palette for colour-blind readers.

export const GROUPS = [
  { label: "Work", colour: "#f5a623", activities: ["work"] },
  { label: "Study", colour: "#f4ef6a", activities: ["education"] },
  { label: "Meals", colour: "#d9500b", activities: ["meal"] },
  { label: "Shops, errands", colour: "#00a878", activities: ["shopping", "errand", "escort"] },
  { label: "Leisure", colour: "#f2a7d0", activities: ["sport", "leisure", "worship"] },
  { label: "Home", colour: "#4aa8f0", activities: ["home"] },
  { label: "Asleep", colour: "#44549e", activities: ["sleep"] },
];
export const TRAVELLING = { label: "Travelling", colour: "#f4f7fb" };
export const INK = "#0a0f18";
export const FONT = getComputedStyle(document.body).fontFamily;

export const groupOf = (activity) => GROUPS.findIndex((group) => group.activities.includes(activity));
export const colourOf = (activity) => GROUPS[groupOf(activity)].colour;
