// One day of the crowd, read in place from the server's arrays.

import { worldX, worldY } from "./canvas.js";
import { GROUPS, groupOf } from "./palette.js";

export class Day {
  constructor(buffer, activities, length) {
    let offset = 0;
    const next = (Type, size) => {
      const array = new Type(buffer, offset, size);
      offset += array.byteLength;
      return array;
    };
    const [agents, stays] = next(Uint32Array, 2);
    const groups = activities.map(groupOf);
    this.length = length;
    this.ids = next(Uint32Array, agents);
    this.first = next(Uint32Array, agents + 1);
    this.y = new Float64Array(next(Float32Array, stays)).map(worldY);
    this.x = new Float64Array(next(Float32Array, stays)).map(worldX);
    this.start = next(Uint16Array, stays);
    this.end = next(Uint16Array, stays);
    this.group = next(Uint8Array, stays).map((code) => groups[code]);
  }

  /** Each agent's position at `minute`, the stay it is at or heading for, and whether it is on its way. */
  at(minute) {
    const { first, start, end, x, y } = this;
    const size = this.ids.length;
    const crowd = {
      size,
      x: new Float64Array(size),
      y: new Float64Array(size),
      stay: new Uint32Array(size),
      moving: new Uint8Array(size),
    };
    for (let agent = 0; agent < size; agent++) {
      let stay = first[agent];
      while (stay < first[agent + 1] - 1 && end[stay] <= minute) stay++;
      const moving = stay > first[agent] && minute < start[stay];
      const left = moving ? (start[stay] - minute) / (start[stay] - end[stay - 1]) : 0;
      crowd.x[agent] = moving ? x[stay] + left * (x[stay - 1] - x[stay]) : x[stay];
      crowd.y[agent] = moving ? y[stay] + left * (y[stay - 1] - y[stay]) : y[stay];
      crowd.stay[agent] = stay;
      crowd.moving[agent] = moving;
    }
    return crowd;
  }

  /** People in each minute: one row for those travelling, then one for each group of activities. */
  headcounts() {
    const rows = GROUPS.map(() => new Int32Array(this.length + 1));
    this.group.forEach((group, stay) => {
      rows[group][this.start[stay]]++;
      rows[group][this.end[stay]]--;
    });
    for (const row of rows) for (let minute = 1; minute < row.length; minute++) row[minute] += row[minute - 1];
    const travelling = rows[0].map((_, minute) => rows.reduce((left, row) => left - row[minute], this.ids.length));
    return [travelling, ...rows];
  }
}
