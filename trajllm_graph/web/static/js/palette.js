// Eleven activities in seven colours, after Okabe and Ito's palette for colour-blind readers.

export const GROUPS = [
  { label: "Work", colour: "#f59e1b", activities: ["work"] },
  { label: "Study", colour: "#f4ef4a", activities: ["education"] },
  { label: "Meals", colour: "#d0450b", activities: ["meal"] },
  { label: "Shops, errands", colour: "#22c49a", activities: ["shopping", "errand", "escort"] },
  { label: "Leisure", colour: "#f0b0f0", activities: ["sport", "leisure", "worship"] },
  { label: "Home", colour: "#4f82d0", activities: ["home"] },
  { label: "Asleep", colour: "#443f94", activities: ["sleep"] },
];
export const TRAVELLING = { label: "Travelling", colour: "#f4f7fb" };
export const INK = "#0a0f18";
export const FONT = getComputedStyle(document.body).fontFamily;

export const groupOf = (activity) => GROUPS.findIndex((group) => group.activities.includes(activity));
export const colourOf = (activity) => GROUPS[groupOf(activity)].colour;
