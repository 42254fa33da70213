// "Live Movement Updates": what each followed agent is doing now. It announces "change" when the marks should move.

import { get, latestOnly } from "./api.js";
import { whereabouts } from "./diary.js";
import { $, fill, h, say, toast } from "./dom.js";
import { colourOf } from "./palette.js";
import { doing, going, who } from "./words.js";

const FIRST_FOLLOWED = 10;
const AUDITIONED = 8;
const MOST_FOLLOWED = 30;

export class Feed extends EventTarget {
  #rows = new Map(); // by agent id
  #ids = [];
  #latest = latestOnly();

  constructor(player, inspect) {
    super();
    Object.assign(this, { player, inspect });
    player.on("run", () => {
      this.#rows.clear();
      this.#ids = null;
      $("find-id").max = player.run.agents - 1;
    });
    player.on("day", () => this.#load());
    player.on("tick", () => this.#update());
    $("find").onsubmit = (event) => {
      event.preventDefault();
      inspect($("find-id").valueAsNumber);
    };
  }

  /** Today's diaries of the agents that are switched on. */
  get shown() {
    const current = (row) => row.toggle.checked && row.diary.date === this.player.today?.date;
    return [...this.#rows.values()].filter(current).map((row) => row.diary);
  }

  follows(id) {
    return this.#ids.includes(id);
  }

  toggle(id) {
    if (this.follows(id)) this.#ids = this.#ids.filter((other) => other !== id);
    else if (this.#ids.length < MOST_FOLLOWED) this.#ids = [id, ...this.#ids];
    else toast(`You can follow ${MOST_FOLLOWED} agents at once. Unfollow one first.`);
    this.#load();
  }

  async #load() {
    const { run, today, day } = this.player;
    this.#ids ??= busyAgents(day, FIRST_FOLLOWED);
    const path = `runs/${run.id}/days/${today.date}/diaries?agents=${this.#ids}`;
    const diaries = await this.#latest(this.#ids.length ? get(path) : Promise.resolve([]));
    if (run !== this.player.run) return;
    const rowFor = (diary) => Object.assign(this.#rows.get(diary.id) ?? this.#row(diary), { diary });
    this.#rows = new Map(diaries.map((diary) => [diary.id, rowFor(diary)]));
    const items = [...this.#rows.values()].map((row) => row.item);
    const list = $("followed");
    const same = items.length === list.children.length && items.every((item, index) => item === list.children[index]);
    if (!same) fill(list, items); // refilling would take the keyboard's focus away
    this.#update();
    this.dispatchEvent(new Event("change"));
  }

  #row(agent) {
    const [status, since] = [h("span.status"), h("time")];
    const onchange = () => {
      this.#update();
      this.dispatchEvent(new Event("change"));
    };
    const toggle = h("input.switch", {
      type: "checkbox",
      checked: true,
      ariaLabel: `Updates for ${agent.name}`,
      onchange,
    });
    const name = h(
      "button.name",
      { onclick: () => this.inspect(agent.id) },
      h("b", {}, agent.name),
      h("small", {}, who(agent)),
    );
    return { status, since, toggle, item: h("li", {}, name, toggle, h("p", {}, since, status)) };
  }

  #update() {
    const { player } = this;
    for (const row of this.#rows.values()) {
      if (!row.toggle.checked || row.diary.date !== player.today?.date) continue;
      const { stay, moving } = whereabouts(row.diary, player.minute);
      if (row.stay === stay && row.moving === moving) continue;
      Object.assign(row, { stay, moving });
      row.item.style.setProperty("--colour", colourOf(stay.activity));
      row.item.classList.toggle("moving", moving);
      say(row.since, player.clock(moving ? stay.trip.depart : stay.start));
      say(row.status, describe(stay, moving));
    }
  }
}

function describe(stay, moving) {
  const home = stay.category === "home";
  if (moving) return `${going(stay.trip)} ${home ? "home" : `to ${stay.place}`}`;
  return stay.activity === "home" ? "At home" : `${doing(stay)} at ${home ? "home" : stay.place}`;
}

/** Agents worth watching: from all through the list, the one of each few in a row who visits most places. */
function busyAgents({ ids, first, x }, wanted) {
  const size = Math.min(wanted, ids.length);
  const stride = Math.floor(ids.length / size);
  const places = (row) => new Set(x.subarray(first[row], first[row + 1])).size;
  return Array.from({ length: size }, (_, index) => {
    const rows = Array.from({ length: Math.min(stride, AUDITIONED) }, (_, offset) => index * stride + offset);
    return ids[rows.reduce((best, row) => (places(row) > places(best) ? row : best))];
  });
}
