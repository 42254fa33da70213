// The open run and its clock. It announces "run", "day", "tick" and "playing"; every view listens.

import { call } from "./api.js";
import { Day } from "./day.js";

const LONGEST_FRAME_SECONDS = 0.25; // so that time stands still while the tab is hidden

export class Player extends EventTarget {
  run = null;
  day = null; // the crowd's day, and `today` its entry in the run's calendar
  minute = 0;
  time = 0; // minutes since the run began
  speed = 1;
  playing = false;
  #loaded = new Map();
  #frame;

  on(type, listener) {
    this.addEventListener(type, listener);
  }

  /** Show a run from `clock` (HH:MM) on its first day. */
  async open(run, clock) {
    this.duration = 0;
    for (const entry of run.calendar) {
      entry.begins = this.duration;
      this.duration += entry.length;
    }
    this.format = new Intl.DateTimeFormat("en-GB", { timeStyle: "short", timeZone: run.timezone });
    Object.assign(this, { run, day: null, today: null });
    this.#loaded.clear();
    this.#announce("run");
    const [hours, minutes] = clock.split(":").map(Number);
    await this.seek((hours * 60 + minutes + 1200) % 1440);
  }

  async seek(time) {
    time = this.time = Math.min(Math.max(time, 0), this.duration - 0.001);
    const { run } = this;
    const index = run.calendar.findLastIndex((entry) => entry.begins <= time);
    const entry = run.calendar[index];
    if (entry !== this.today) {
      const day = await this.#load(index);
      if (run !== this.run || time !== this.time) return;
      Object.assign(this, { day, today: entry, minute: time - entry.begins });
      this.#announce("day");
    }
    this.minute = time - entry.begins;
    this.crowd = this.day.at(this.minute);
    this.#announce("tick");
  }

  play(playing) {
    this.playing = playing;
    cancelAnimationFrame(this.#frame);
    if (playing) this.#frame = requestAnimationFrame((now) => this.#advance(now, now));
    this.#announce("playing");
  }

  /** The city's wall clock, `minute` minutes into today. */
  clock(minute = this.minute) {
    return this.format.format(Date.parse(this.today.start) + Math.floor(minute) * 60_000);
  }

  #advance(now, before) {
    this.#frame = requestAnimationFrame((next) => this.#advance(next, now));
    const waiting = !this.today || Math.abs(this.today.begins + this.minute - this.time) > 1e-6;
    if (waiting) return;
    const minutes = Math.min((now - before) / 1000, LONGEST_FRAME_SECONDS) * this.speed;
    this.seek((this.time + minutes) % this.duration);
  }

  /** Fetch a day and, ahead of time, the next one. No others are held. */
  async #load(index) {
    const wanted = [index, (index + 1) % this.run.calendar.length];
    this.#loaded = new Map(wanted.map((each) => [each, this.#loaded.get(each) ?? this.#fetch(each)]));
    this.#loaded.get(wanted[1]).catch(() => {}); // reported if that day is reached
    try {
      return await this.#loaded.get(index);
    } catch (error) {
      this.#loaded.clear();
      if (this.today) this.time = this.today.begins + this.minute;
      this.play(false);
      throw error;
    }
  }

  async #fetch(index) {
    const { id, calendar, activities } = this.run;
    const response = await call(`runs/${id}/days/${calendar[index].date}`);
    return new Day(await response.arrayBuffer(), activities, calendar[index].length);
  }

  #announce(type) {
    this.dispatchEvent(new Event(type));
  }
}
