// A canvas that Leaflet keeps over the view, and the Web Mercator arithmetic for drawing on it.

/** Positions are held as Leaflet's pixels at zoom 0. */
export const worldX = (lon) => 128 + (lon * 256) / 360;
export const worldY = (lat) => 128 - (Math.asinh(Math.tan((lat * Math.PI) / 180)) * 128) / Math.PI;

export class Sheet {
  /** `paint(context, view)` draws it. `margin` is the share of the view that is drawn beyond each edge. */
  constructor(map, paint, { pane = "overlayPane", margin = 0 } = {}) {
    Object.assign(this, { map, paint, margin, canvas: document.createElement("canvas") });
    this.overlay = L.svgOverlay(this.canvas, map.getBounds(), { pane }).addTo(map);
    map.on(margin ? "moveend" : "move moveend", () => this.place());
    this.place();
  }

  place() {
    const { map, canvas } = this;
    const extra = map.getSize().multiplyBy(this.margin).round();
    const corner = map.getPixelBounds().min.subtract(extra);
    const size = map.getSize().add(extra.multiplyBy(2));
    const [zoom, ratio] = [map.getZoom(), Math.min(devicePixelRatio, 2)];
    const scale = 2 ** zoom;
    const pixels = size.multiplyBy(ratio).round();
    if (canvas.width !== pixels.x || canvas.height !== pixels.y) [canvas.width, canvas.height] = [pixels.x, pixels.y];
    this.overlay.setBounds(L.latLngBounds(map.unproject(corner), map.unproject(corner.add(size))));
    this.view = {
      zoom,
      scale,
      ratio,
      width: size.x,
      height: size.y,
      x: (world) => world * scale - corner.x,
      y: (world) => world * scale - corner.y,
      at: (place) => [worldX(place.lon) * scale - corner.x, worldY(place.lat) * scale - corner.y],
      holds: (x, y) => x > -20 && y > -20 && x < size.x + 20 && y < size.y + 20,
    };
    this.draw();
  }

  draw() {
    const context = this.canvas.getContext("2d");
    context.reset();
    context.scale(this.view.ratio, this.view.ratio);
    this.paint(context, this.view);
  }
}

export function disc(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}
