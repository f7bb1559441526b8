// The KV cache from both sides: each request's table of blocks, and the pool that they lie in.

import { byId, count, element, number, setText, startDrawing } from "./dom.js";
import { followPointer, ownerColour } from "./owners.js";

// A cell of the pool is its owner's id, or one of these. They match live/frame.cpp.
const CELL_COLOURS = { "-1": "--free", "-2": "--cached", "-3": "--shared" };

// In pixels. The first three match live.css.
const ROW_HEIGHT = 20;
const ROW_LABELS_WIDTH = 80;
const BLOCK_WIDTH = { least: 30, perDigit: 7, around: 8 };
const CELL_SIDE = { most: 40, leastWithId: 22 };

let tables = [];
let grid = { cells: [], columns: 1, side: 1 };

followPointer(byId("tables"), (x, y) => tables[Math.floor(y / ROW_HEIGHT)]?.request);
followPointer(byId("pool"), (x, y) => {
  const column = Math.min(Math.floor(x / grid.side), grid.columns - 1);
  const cell = grid.cells[Math.floor(y / grid.side) * grid.columns + column];
  return cell in CELL_COLOURS ? null : cell;
});

function tableRow(table, room) {
  const blocks = table.first_blocks
    .slice(0, room)
    .map(({ id, users }) => element("span", users > 1 ? "block shared" : "block", String(id)));
  const more = table.blocks - blocks.length;
  const name = element("span", "request", `#${table.request}`);
  const row = element("li", "", name, ...blocks, more > 0 ? `\u00a0+${number(more)}` : "");
  row.style.setProperty("--owner", `var(${ownerColour(table.request)})`);
  return row;
}

function drawTables(running) {
  const list = byId("tables");
  tables = running.first;
  const ids = tables.flatMap((table) => table.first_blocks.map((block) => block.id));
  const digits = String(Math.max(0, ...ids)).length;
  const { least, perDigit, around } = BLOCK_WIDTH;
  const blockWidth = Math.max(digits * perDigit + around, least);
  const room = Math.floor((list.clientWidth - ROW_LABELS_WIDTH) / blockWidth);

  const rows = tables.map((table) => tableRow(table, room));
  if (running.count === 0) {
    rows.push(element("li", "", "No request is running."));
  } else if (running.count > tables.length) {
    rows.push(element("li", "", `and ${count(running.count - tables.length, "more request")}`));
  }
  list.replaceChildren(...rows);
}

// With the largest squares that fit.
function layOut(cells, { width, height }) {
  let side = CELL_SIDE.most;
  while (side > 1 && Math.floor(width / side) * Math.floor(height / side) < cells.length) {
    side--;
  }
  return { cells, side, columns: Math.floor(width / side) };
}

function drawPool(pool) {
  const pen = startDrawing(byId("pool"), 9);
  grid = layOut(pool.cells, pen);
  const { side, columns } = grid;
  const filled = side > 3 ? side - 1 : side;
  pool.cells.forEach((cell, index) => {
    const x = (index % columns) * side;
    const y = Math.floor(index / columns) * side;
    const colour = CELL_COLOURS[cell] ?? ownerColour(cell);
    pen.box(colour, x, y, filled, filled, side / 7);
    const isInUse = colour !== "--free" && colour !== "--cached";
    if (isInUse && side >= CELL_SIDE.leastWithId) {
      const ink = colour === "--shared" ? "--on-accent" : "--on-owner";
      pen.label(ink, String(index), x + filled / 2, y + filled / 2 - 4, "center");
    }
  });

  const drawn = Math.min(pool.cells.length * pool.blocks_per_cell, pool.total);
  const part = drawn < pool.total ? `first ${number(drawn)} of ` : "";
  const scale = pool.blocks_per_cell > 1 ? `, ${pool.blocks_per_cell} a square` : "";
  setText("pool-title", `The pool: ${part}${count(pool.total, "block")}${scale}`);
}

export function drawBlocks({ engine, pool, running }) {
  setText("block-tokens", number(engine.block_tokens));
  for (const state of ["owned", "shared", "cached", "free"]) {
    setText(state, number(pool[state]));
  }
  drawTables(running);
  drawPool(pool);
}
