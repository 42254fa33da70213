// The form for a new simulation, and its progress.

import { Refusal, get, send } from "./api.js";
import { $, fill, h, say, toast } from "./dom.js";
import { capital, dateLabel, plural } from "./words.js";

const POLL_MS = 250;
const DAY_MS = 86_400_000;
const LABELS = {
  survey: "Survey",
  "llm-day": "LLM, once a day",
  "llm-step": "LLM, each step",
  "llm-shared": "LLM, shared days",
  physical: "Physical, fitted",
  paper: "Physical, as in the paper",
  llm: "LLM",
};

export class Launcher {
  #fields = $("launch").elements;
  #job = null;

  /** `open(id, clock)` is called with each simulation that finishes. */
  constructor(options, open) {
    this.open = open;
    this.#offer(options);
    $("new").onclick = async () => {
      say($("launch-error"), "");
      $("launcher").showModal();
      say($("model-note"), modelNote((await get("options")).model));
    };
    $("launch-close").onclick = () => $("launcher").close();
    $("job-cancel").onclick = () => {
      say($("job-title"), "Cancelling…");
      $("job-cancel").hidden = true;
      send("DELETE", `jobs/${this.#job}`);
    };
    $("launch").onsubmit = (event) => {
      event.preventDefault();
      this.#start().catch((error) => say($("launch-error"), error.message));
    };
  }

  /** Show a job's progress until it ends, and resolve to whether it made a run. */
  async watch(id, title, cancellable) {
    this.#job = id;
    $("new").disabled = true;
    $("job-cancel").hidden = !cancellable;
    try {
      for (let job; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
        job = await get(`jobs/${id}`);
        if (job.state === "failed") throw new Refusal(job.error);
        if (job.state === "done" || job.state === "cancelled") return job.state === "done";
        if (!cancellable || !$("job-cancel").hidden)
          say($("job-title"), job.state === "queued" ? "Waiting for a turn…" : title);
        if (job.progress) $("job-progress").value = job.progress;
        else $("job-progress").removeAttribute("value");
        $("job").hidden = false;
      }
    } finally {
      $("job").hidden = true;
      $("new").disabled = false;
    }
  }

  #offer({ cities, scenarios, planners, destinations, limits, start }) {
    const fields = this.#fields;
    const choice = (name) => new Option(LABELS[name], name);
    fill(
      fields.city,
      cities.map((name) => new Option(capital(name), name)),
    );
    fill(fields.planner, planners.map(choice));
    fill(fields.destinations, destinations.map(choice));
    fill(
      fields.scenario,
      new Option("None", ""),
      scenarios.map(({ name }) => new Option(capital(name), name)),
    );
    for (const name of ["agents", "days"]) {
      Object.assign(fields[name], { max: limits[name], value: Math.min(fields[name].value, limits[name]) });
    }
    fields.start.value = start;
    $("launch").oninput = () => {
      const events = scenarios.find(({ name }) => name === fields.scenario.value)?.events ?? [];
      const missed = !events.some((event) => fallsWithin(event, fields.start.valueAsNumber, fields.days.valueAsNumber));
      fill(
        $("scenario-note"),
        events.map((event) => h("span", {}, h("b", {}, `${period(event)}: `), event.description)),
        missed && h("b", {}, "None of this falls on the days chosen."),
      );
      $("scenario-note").hidden = !events.length;
    };
  }

  async #start() {
    const { time, scenario, ...form } = Object.fromEntries(new FormData($("launch")));
    const job = await send("POST", "jobs", { ...form, scenario: scenario || null });
    $("launcher").close();
    const title = `Simulating ${plural(Number(form.agents), "agent")} for ${plural(Number(form.days), "day")}…`;
    this.watch(job.id, title, true).then((done) =>
      done ? this.open(job.id, time) : toast("The simulation was cancelled."),
    );
  }
}

function fallsWithin({ from, to }, start, days) {
  return Date.parse(from) < start + days * DAY_MS && (!to || Date.parse(to) >= start);
}

function period({ from, to }) {
  const [first, last] = [from, to].map((date) => date && dateLabel(date, { dateStyle: "medium" }));
  if (!last) return `From ${first}`;
  return first === last ? first : `${first} to ${last}`;
}

function modelNote(model) {
  if (!model) return "The LLM planners appear here when the server is started with --model and --budget.";
  return `LLM planners use ${model.name}. All visitors share its budget, of which $${model.dollars_left.toFixed(2)} is left.`;
}
