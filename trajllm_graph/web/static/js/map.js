// The map: Leaflet, the city beneath, and the people on top.

import { get, latestOnly } from "./api.js";
import { paintCity, paintNames, projected } from "./basemap.js";
import { Sheet } from "./canvas.js";
import { agentNear, paintCrowd } from "./crowd.js";
import { DENSITY_GRADIENT, Density } from "./density.js";
import { $, say } from "./dom.js";
import { paintAlternatives, paintTags, paintTrail } from "./marks.js";

const CLICK_REACH = 18; // pixels
const CLOSEST_FIT = 15;

export class CityMap {
  #city = null;
  #before = null;
  #density = new Density();
  #latest = latestOnly();

  /** `feed` and `inspector` say whom to mark, and the inspector is told of clicks. */
  constructor(player, feed, inspector, tiles) {
    Object.assign(this, { player, feed, inspector });
    const options = { zoomSnap: 0.25, minZoom: 6, maxZoom: 18, zoomControl: false, attributionControl: false };
    const map = (this.map = L.map("map", { ...options, trackResize: false }).setView([0, 0], 11));
    L.control.zoom({ position: "bottomright" }).addTo(map);
    L.control.scale({ imperial: false }).addTo(map);
    map.createPane("city"); // under the tiles, so that it shows where they fail to load
    const ofCity = (paint) => (context, view) => this.#city && paint(context, view, this.#city);
    this.base = new Sheet(map, ofCity(paintCity), { pane: "city", margin: 0.25 });
    this.people = new Sheet(map, (context, view) => player.day && this.#paintPeople(context, view));
    this.names = new Sheet(map, ofCity(paintNames), { margin: 0.05 });
    this.marks = new Sheet(map, (context, view) => player.day && this.#paintMarks(context, view));
    this.#addLayerSwitches(tiles);
    this.#listen();
  }

  #listen() {
    const { map, player, feed, inspector } = this;
    const redraw = () => {
      this.people.draw();
      this.marks.draw();
    };
    new ResizeObserver(() => map.invalidateSize()).observe($("map"));
    player.on("run", () => this.#showCity(player.run));
    player.on("tick", redraw);
    feed.addEventListener("change", redraw);
    inspector.addEventListener("change", () => {
      if (inspector.id === null) this.#goBack();
      redraw();
    });
    inspector.addEventListener("reveal", ({ detail }) => this.#reveal(detail));
    map.on("click", ({ containerPoint }) => this.#inspectNear(containerPoint, CLICK_REACH));
    map.on("keydown", ({ originalEvent: { key, target } }) => {
      if (key === "Enter" && target === $("map")) this.#inspectNear(map.getSize().divideBy(2), Infinity);
    });
  }

  #addLayerSwitches(tiles) {
    $("density-key").style.setProperty("--gradient", DENSITY_GRADIENT);
    for (const id of ["layer-agents", "layer-density"]) {
      $(id).onchange = () => {
        $("density-key").hidden = !$("layer-density").checked;
        this.people.draw();
      };
    }
    if (!tiles) return;
    const layer = L.tileLayer(tiles.url);
    $("layer-tiles").parentElement.hidden = false;
    $("layer-tiles").onchange = () => {
      const shown = $("layer-tiles").checked;
      this.map[shown ? "addLayer" : "removeLayer"](layer);
      say($("tile-credit"), shown ? tiles.credit : "");
    };
    this.player.addEventListener("day", $("layer-tiles").onchange, { once: true });
  }

  async #showCity(run) {
    this.#city = null;
    this.map.invalidateSize().fitBounds(run.bounds, { animate: false });
    this.#city = projected(await this.#latest(get(`runs/${run.id}/basemap`)));
    this.base.draw();
    this.names.draw();
    $("map").dataset.run = run.id;
  }

  /** Return to the view that inspecting an agent took away. */
  #goBack() {
    if (!this.#before) return;
    this.map.invalidateSize().setView(...this.#before, { animate: false });
    this.#before = null;
  }

  #reveal(places) {
    this.#before ??= [this.map.getCenter(), this.map.getZoom()];
    this.map.invalidateSize();
    const bounds = L.latLngBounds(places.map((place) => [place.lat, place.lon]));
    const margin = this.map.getSize().multiplyBy(0.2);
    this.map.fitBounds(bounds, { padding: margin, maxZoom: CLOSEST_FIT });
  }

  #inspectNear(point, reach) {
    if (!this.player.day) return;
    const id = agentNear(this.people.view, this.player, point, reach);
    if (id !== null) this.inspector.show(id);
  }

  #paintPeople(context, view) {
    const { player } = this;
    const dense = $("layer-density").checked;
    if (dense) this.#density.paint(context, view, player);
    if ($("layer-agents").checked) paintCrowd(context, view, player, dense || this.inspector.diary ? 0.5 : 1);
  }

  #paintMarks(context, view) {
    const { player } = this;
    const { diary, alternatives } = this.inspector;
    if (diary) {
      paintAlternatives(context, view, alternatives);
      paintTrail(context, view, diary, player.minute);
      paintTags(context, view, [diary], player.minute, 6);
    } else {
      paintTags(context, view, this.feed.shown, player.minute, 3.5);
    }
  }
}
