// The clock, the controls that move it, and the chart of what the city is doing.

import { $, fill, h, say } from "./dom.js";
import { GROUPS, TRAVELLING } from "./palette.js";
import { capital, count, dateLabel, plural } from "./words.js";

const BANDS = [TRAVELLING, ...GROUPS]; // in the order of Day.headcounts
const CHART_STEP = 4; // minutes
const MOST_DAY_LABELS = 7;
const KEY_MINUTES = { ArrowLeft: -10, ArrowRight: 10, PageDown: -1440, PageUp: 1440 };

export class Timeline {
  #headcounts;
  #shownMinute;
  #shares = BANDS.map(() => h("b"));

  constructor(player) {
    this.player = player;
    const key = (band, index) => h("li", { style: { "--colour": band.colour } }, band.label, this.#shares[index]);
    fill($("legend"), BANDS.map(key));
    player.on("run", () => this.#showRun());
    player.on("day", () => this.#showDay());
    player.on("tick", () => this.#showMinute());
    player.on("playing", () => ($("play").ariaLabel = player.playing ? "Pause" : "Play"));
    this.#listen();
  }

  #listen() {
    const { player } = this;
    $("play").onclick = () => player.play(!player.playing);
    ($("speed").onchange = () => (player.speed = Number($("speed").value)))();
    $("time").oninput = () => player.seek($("time").valueAsNumber);
    $("time").onkeydown = (event) => {
      if (!(event.key in KEY_MINUTES)) return;
      event.preventDefault();
      player.seek(player.time + KEY_MINUTES[event.key]);
    };
    $("chart").onpointerdown = $("chart").onpointermove = ({ buttons, clientX }) => {
      const { left, width } = $("chart").getBoundingClientRect();
      if (buttons && player.today) player.seek(player.today.begins + ((clientX - left) / width) * player.today.length);
    };
    addEventListener("keydown", (event) => {
      if (event.key !== " " || !player.run || !event.target.matches("body, #map, #time")) return;
      event.preventDefault();
      $("play").click();
    });
  }

  #showRun() {
    const { run, duration } = this.player;
    const every = Math.ceil(run.calendar.length / MOST_DAY_LABELS);
    const parts = every > 1 ? { day: "numeric", month: "short" } : { weekday: "short", day: "numeric" };
    const label = ({ date }, index) =>
      h("span", { style: { flex: Math.min(every, run.calendar.length - index * every) } }, dateLabel(date, parts));
    fill($("days"), run.calendar.filter((_, index) => index % every === 0).map(label));
    $("time").max = duration - 1;
  }

  #showDay() {
    const { player } = this;
    const { day, today, run } = player;
    this.#headcounts = day.headcounts();
    this.#shownMinute = null;
    drawBands(this.#headcounts, day);
    const hour = (minute) => h("span", { style: { left: `${(100 * minute) / day.length}%` } }, player.clock(minute));
    fill($("hours"), [120, 300, 480, 660, 840, 1020, 1200, 1380].map(hour));
    const notices = [
      run.shown < run.agents && `Showing a sample of ${count(run.shown)} of the ${count(run.agents)} agents.`,
      !run.finished && `This run is unfinished: ${plural(run.days, "day")} so far.`,
      ...today.events,
    ].filter(Boolean);
    fill(
      $("notice"),
      notices.map((notice) => h("span", {}, notice)),
    );
    $("notice").hidden = !notices.length;
  }

  #showMinute() {
    const { player } = this;
    const { day, today, run } = player;
    const minute = Math.floor(player.minute);
    if (minute === this.#shownMinute) return;
    this.#shownMinute = minute;
    const clock = player.clock();
    const pastMidnight = clock < "04:00";
    const date = dateLabel(Date.parse(today.date) + pastMidnight * 86_400_000);
    say($("clock"), clock);
    say($("date"), [date, !pastMidnight && today.holiday].filter(Boolean).join(" · "));
    say($("crowd"), `${capital(run.city)} · ${count(this.#headcounts[0][minute])} of ${count(run.shown)} on the move`);
    this.#shares.forEach((share, band) =>
      say(share, `${Math.round((100 * this.#headcounts[band][minute]) / run.shown)}%`),
    );
    $("playhead").style.translate = `${(100 * minute) / day.length}%`;
    Object.assign($("time"), { value: today.begins + minute, ariaValueText: `${date}, ${clock}` });
  }
}

/** A stacked area, painted from the top band down so that each covers the one before. */
function drawBands(headcounts, day) {
  const people = day.ids.length;
  const minutes = Array.from({ length: Math.floor(day.length / CHART_STEP) + 1 }, (_, step) => step * CHART_STEP);
  let tops = minutes.map(() => people);
  const areas = headcounts.map((row, band) => {
    tops = tops.map((top, step) => top - row[Math.min(minutes[step], day.length - 1)]);
    const area = document.createElementNS($("bands").namespaceURI, "polygon");
    area.setAttribute(
      "points",
      `0,${people} ${minutes.map((minute, step) => `${minute},${tops[step]}`)} ${day.length},${people}`,
    );
    area.setAttribute("fill", BANDS[band].colour);
    return area;
  });
  $("bands").setAttribute("viewBox", `0 0 ${day.length} ${people}`);
  fill($("bands"), areas.reverse());
}
