// Puts the page together, and opens the first run.

import { Refusal, get, latestOnly } from "./api.js";
import { $, toast } from "./dom.js";
import { Feed } from "./feed.js";
import { Inspector } from "./inspector.js";
import { Launcher } from "./launcher.js";
import { CityMap } from "./map.js";
import { Player } from "./player.js";
import { RunList } from "./runs.js";
import { Timeline } from "./timeline.js";

const OPENING_CLOCK = "07:30";

addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message);
  if (event.reason instanceof Refusal) event.preventDefault();
});

const tell = (error) => toast(error.message);
const options = await get("options");
const latest = latestOnly();
const player = new Player();
const feed = new Feed(player, (id) => inspector.show(id));
const inspector = new Inspector(player, feed);
const runList = new RunList(options.exports, open);
const launcher = new Launcher(options, open);
new CityMap(player, feed, inspector, options.tiles);
new Timeline(player);

async function open(id, clock = OPENING_CLOCK) {
  const run = await latest(get(`runs/${id}`));
  history.replaceState(null, "", `#${id}`);
  runList.show(run);
  const parts = ["results", "dock", "feed"].map($);
  for (const part of parts) part.inert = true;
  await player.open(run, clock);
  for (const part of parts) part.inert = false;
  player.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}

async function openFirst() {
  if (options.demo) await launcher.watch(options.demo, "Simulating a week of the city…", false).catch(tell);
  const [first] = await runList.refresh();
  const linked = encodeURIComponent(location.hash.slice(1));
  const fallBack = () => (first ? open(first.id) : $("new").click());
  if (!linked) return fallBack();
  return open(linked).catch((error) => {
    tell(error);
    return fallBack();
  });
}

addEventListener("hashchange", openFirst);
openFirst();
