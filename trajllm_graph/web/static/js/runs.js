// The runs that this visitor can open, and the reports and exports of the open one.

import { call, get } from "./api.js";
import { $, fill, h, say, toast } from "./dom.js";
import { capital, runLabel } from "./words.js";

const OWN = "trajllm-runs"; // the server lists nobody's simulations, so each tab remembers its own

export class RunList {
  #shared = [];
  #own = JSON.parse(sessionStorage.getItem(OWN) ?? "[]");

  constructor(formats, open) {
    this.formats = formats;
    $("runs").onchange = () => open($("runs").value).finally(() => this.#list());
  }

  async refresh() {
    this.#shared = await get("runs");
    this.#list();
    return this.#shared;
  }

  show(run) {
    if (!this.#all.some(({ id }) => id === run.id)) {
      const { id, name, city, agents, days, scenario } = run;
      this.#own.push({ id, name: `${name} #${this.#own.length + 1}`, city, agents, days, scenario });
      sessionStorage.setItem(OWN, JSON.stringify(this.#own));
    }
    this.run = run;
    this.#list();
    $("report").href = `api/runs/${run.id}/report`;
    fill($("compare-menu"), h("h2", {}, "Compare with a baseline"), this.#baselines(run));
    fill(
      $("export-menu"),
      h("h2", {}, "Export this run"),
      this.formats.map((format) => exporter(run, format)),
    );
    say($("city-credit"), run.credits.filter((credit) => credit.includes("©")).join(" "));
    fill($("about"), h("h2", {}, "About this map"), about(run));
  }

  get #all() {
    return [...this.#own, ...this.#shared];
  }

  #list() {
    fill(
      $("runs"),
      this.#all.map((run) => new Option(runLabel(run), run.id)),
    );
    $("runs").value = this.run?.id;
  }

  #baselines(run) {
    const link = (other) =>
      h("a", { href: `api/runs/${other.id}/compare/${run.id}`, target: "_blank" }, runLabel(other));
    const others = this.#all.filter(
      (other) => other.id !== run.id && other.city === run.city && other.agents === run.agents,
    );
    const hint =
      "A comparison pairs two runs of the same people. Simulate the same city, agents and seed with a scenario, then look here.";
    return others.length ? others.map(link) : h("p.muted", {}, hint);
  }
}

function exporter(run, { name, description, tables }) {
  const button = (label, query) =>
    h(
      "button",
      { ariaLabel: `${label}: ${name}`, onclick: () => download(`runs/${run.id}/export/${name}${query}`) },
      label,
    );
  const buttons = tables.length
    ? tables.map((table) => button(capital(table), `?table=${table}`))
    : button("Download", "");
  return h("div.format", {}, h("span", {}, h("b", {}, name), h("small", {}, description)), buttons);
}

async function download(path) {
  $("export-menu").hidePopover();
  toast("Preparing the export…");
  const response = await call(path);
  const name = response.headers.get("Content-Disposition").split("filename=")[1];
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
  toast(`Downloaded ${name}.`);
}

function about(run) {
  const lines = [
    "Every person, trip and memory here is synthetic. Trips are drawn as straight lines.",
    "The base map is drawn from the city's own homes and places. Its fine lines join neighbouring places, and are not streets.",
    ...run.notes,
    ...run.credits,
    `Map display: Leaflet ${L.version}.`,
  ];
  return lines.map((line) => h("p", {}, line));
}
