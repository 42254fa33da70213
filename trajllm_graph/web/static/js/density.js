// Draws where people are as a smooth surface. Its scale is fixed for the day and the view, so that hours compare.

const CELL = 6; // pixels
const KERNEL = [1, 4, 9, 15, 18, 15, 9, 4, 1];
const SCALE_MINUTES = [0, 600]; // 04:00 and 14:00, when people are most at home and most at work
const STOPS = ["#3b0f7000", "#51127caa", "#b73779d0", "#fc8961e8", "#fcfdbf"];

export const DENSITY_GRADIENT = `linear-gradient(to right, ${STOPS})`;

export class Density {
  #canvas = document.createElement("canvas");
  #ramp = colourRamp();
  #scale = {};

  paint(context, view, { day, crowd }) {
    if (this.#scale.day !== day || this.#scale.view !== view) {
      const peaks = SCALE_MINUTES.map((minute) =>
        smoothed(view, day.at(minute)).cells.reduce((a, b) => Math.max(a, b)),
      );
      this.#scale = { day, view, peak: Math.max(...peaks, 1) };
    }
    const { cells, width, height } = smoothed(view, crowd);
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    cells.forEach((value, cell) => {
      pixels[cell] = this.#ramp[Math.min(255, Math.floor(255 * Math.sqrt(value / this.#scale.peak)))];
    });
    Object.assign(this.#canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
    context.drawImage(this.#canvas, 0, 0, width * CELL, height * CELL);
  }
}

function smoothed(view, crowd) {
  const [width, height] = [view.width, view.height].map((side) => Math.ceil(side / CELL) || 1);
  const counts = new Float32Array(width * height);
  for (let agent = 0; agent < crowd.size; agent++) {
    const column = Math.floor(view.x(crowd.x[agent]) / CELL);
    const row = Math.floor(view.y(crowd.y[agent]) / CELL);
    if (column >= 0 && column < width && row >= 0 && row < height) counts[row * width + column]++;
  }
  return { cells: blurAndTurn(blurAndTurn(counts, width, height), height, width), width, height };
}

/** Blur along the rows and transpose, so that twice over blurs both ways. */
function blurAndTurn(cells, width, height) {
  const turned = new Float32Array(cells.length);
  const reach = (KERNEL.length - 1) / 2;
  cells.forEach((value, cell) => {
    if (!value) return;
    const [row, column] = [Math.floor(cell / width), cell % width];
    for (let to = Math.max(column - reach, 0); to <= Math.min(column + reach, width - 1); to++) {
      turned[to * height + row] += value * KERNEL[to - column + reach];
    }
  });
  return turned;
}

function colourRamp() {
  const context = new OffscreenCanvas(256, 1).getContext("2d");
  const gradient = context.createLinearGradient(4, 0, 256, 0);
  STOPS.forEach((colour, index) => gradient.addColorStop(index / (STOPS.length - 1), colour));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}
