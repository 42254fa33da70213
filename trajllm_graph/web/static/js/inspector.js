// One agent, close up. It announces "change" when its marks should be redrawn, and "reveal" with places to bring into view.

import { get, latestOnly } from "./api.js";
import { whereabouts } from "./diary.js";
import { $, fill, h, say } from "./dom.js";
import { itinerary, reasons } from "./itinerary.js";
import { memoryList, persona } from "./persona.js";
import { who } from "./words.js";

export class Inspector extends EventTarget {
  id = null;
  alternatives = [];
  #diary = null;
  #opener = null;
  #latest = { agent: latestOnly(), diary: latestOnly(), why: latestOnly(), memories: latestOnly() };

  constructor(player, feed) {
    super();
    Object.assign(this, { player, feed });
    player.on("run", () => this.close());
    player.on("day", () => this.id !== null && this.#loadDay());
    player.on("tick", () => this.#markNow());
    $("tabs").onchange = () => this.#showTab();
    $("agent-close").onclick = () => this.close();
    $("agent-follow").onclick = () => {
      feed.toggle(this.id);
      this.#showFollowing();
    };
    $("recall").onsubmit = (event) => {
      event.preventDefault();
      this.#loadMemories();
    };
    addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && !document.querySelector("dialog[open], :popover-open")) this.close();
    });
  }

  /** The agent's diary, once it is that of the day on the map. */
  get diary() {
    return this.#diary?.id === this.id && this.#diary.date === this.player.today?.date ? this.#diary : null;
  }

  async show(id) {
    const { run } = this.player;
    const agent = await this.#latest.agent(get(`runs/${run.id}/agents/${id}`));
    if (run !== this.player.run) return;
    if (this.id === null) this.#opener = document.activeElement;
    this.id = id;
    say($("agent-name"), agent.name);
    say($("agent-summary"), `${who(agent)} · agent ${id}`);
    fill(
      $("tab-persona"),
      persona(agent, (other) => this.show(other)),
    );
    fill($("tab-day"));
    $("recall-query").value = "";
    $("inspector").hidden = false;
    $("agent-name").focus({ preventScroll: true });
    scrollTo(0, 0);
    this.#showFollowing();
    this.#showTab();
    await this.#loadDay();
    if (this.diary) this.#announce("reveal", this.diary.stays);
  }

  close() {
    if (this.id === null) return;
    this.id = this.#diary = null;
    $("inspector").hidden = true;
    this.#opener.focus();
    this.#announce("change");
  }

  #showFollowing() {
    say($("agent-follow"), this.feed.follows(this.id) ? "Unfollow" : "Follow");
  }

  #showTab() {
    for (const radio of $("tabs").elements) $(`tab-${radio.value}`).hidden = !radio.checked;
    if (!$("tab-memories").hidden) this.#loadMemories();
  }

  async #loadDay() {
    const { player } = this;
    const path = `runs/${player.run.id}/days/${player.today.date}/diaries?agents=${this.id}`;
    [this.#diary] = await this.#latest.diary(get(path));
    this.alternatives = [];
    if (!this.diary) return;
    fill(
      $("tab-day"),
      itinerary(this.diary, player, (stay, box) => this.#explain(stay, box)),
    );
    this.#markNow();
    this.#announce("change");
  }

  /** Called when a stay's details open or close. Time stops, so that the day stays on screen while it is read. */
  async #explain(stay, box) {
    this.alternatives = [];
    this.#announce("change");
    if (!box.parentElement.open) return;
    const { player, diary } = this;
    player.play(false);
    player.seek(player.today.begins + stay.start);
    fill(box, h("p.muted", {}, "Replaying this choice…"));
    const path = `runs/${player.run.id}/agents/${this.id}/why/${diary.date}/${stay.seq}`;
    const why = await this.#latest.why(get(path).catch((error) => ({ summary: error.message, alternatives: [] })));
    if (diary !== this.diary || !box.parentElement.open) return;
    fill(box, reasons(why, stay));
    box.scrollIntoView({ block: "nearest" });
    this.alternatives = why.alternatives;
    if (why.alternatives.length) this.#announce("reveal", why.alternatives);
    this.#announce("change");
  }

  async #loadMemories() {
    const query = $("recall-query").value.trim();
    fill($("memories"), h("p.muted", {}, "Recalling…"));
    const path = `runs/${this.player.run.id}/agents/${this.id}/memories?${new URLSearchParams({ q: query })}`;
    const shown = get(path).then(
      (memories) => memoryList(memories, query),
      (error) => h("p.error", {}, error.message),
    );
    fill($("memories"), await this.#latest.memories(shown));
  }

  #markNow() {
    if (!this.diary) return;
    const now = this.diary.stays.indexOf(whereabouts(this.diary, this.player.minute).stay);
    $("tab-day")
      .querySelectorAll(".stay")
      .forEach((stay, index) => stay.classList.toggle("current", index === now));
  }

  #announce(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
