// The kill matrix as two pictures: the whole of it, and the cells around a cursor.

const CELL = 18;
const matrix = { rows: [], columns: [], row: 0, column: 0, top: 0, left: 0, whole: null };
const killerCounts = [];
const bitCount = (byte) => (byte ? (byte & 1) + bitCount(byte >> 1) : 0);
const killerCount = ({ killers }) => (killerCounts[killers] ??= bitsOf(killers).reduce((sum, byte) => sum + bitCount(byte), 0));
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function pen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  // A mode that forces its own colours does not reach into a canvas.
  context.fillStyle = colour("paper");
  context.fillRect(0, 0, width, height);
  return context;
}

// Where the cells begin, and how many fit.
function grid() {
  const { clientWidth: width, clientHeight: height } = $("#cells");
  const [x, y] = [Math.min(230, width * 0.4), Math.min(170, height * 0.35)];
  return { x, y, across: Math.max(1, Math.floor((width - x) / CELL)), down: Math.max(1, Math.floor((height - y) / CELL)) };
}

function shortened(context, text, room) {
  let kept = text;
  while (kept.length > 2 && context.measureText(kept).width > room) kept = `${kept.slice(0, Math.min(kept.length - 2, 60))}…`;
  return kept;
}

function drawCells() {
  const context = pen($("#cells"));
  const { x, y, across, down } = grid();
  const rows = matrix.rows.slice(matrix.top, matrix.top + down);
  const columns = matrix.columns.slice(matrix.left, matrix.left + across);
  const [ink, muted, bad, good] = ["ink", "muted", "bad", "good"].map(colour);
  const [cursorX, cursorY] = [x + (matrix.column - matrix.left) * CELL, y + (matrix.row - matrix.top) * CELL];
  Object.assign(context, { font: `12px ${colour("mono")}`, textBaseline: "middle", fillStyle: colour("shade") });
  context.fillRect(0, cursorY, x + columns.length * CELL, CELL);
  context.fillRect(cursorX, 0, CELL, y + rows.length * CELL);
  context.fillStyle = ink;
  context.rotate(-Math.PI / 2);
  for (const [c, check] of columns.entries()) {
    const name = data.checks[check].name.replace(/^[^[]*::/, "");
    context.fillText(shortened(context, name, y - 10), 5 - y, x + (c + 0.5) * CELL);
  }
  context.rotate(Math.PI / 2);
  for (const [r, mutant] of rows.entries()) {
    context.fillStyle = isMissed(mutant) ? bad : ink;
    context.fillText(shortened(context, `${MARKS[mutant.verdict]} ${mutant.id}`, x - 10), 5, y + (r + 0.5) * CELL);
    for (const [c, check] of columns.entries()) {
      const isKill = has(bitsOf(mutant.killers), check);
      const side = isKill ? CELL - 4 : 2 * has(bitsOf(mutant.ran), check);
      context.fillStyle = isKill ? good : muted;
      context.fillRect(x + c * CELL + (CELL - side) / 2, y + r * CELL + (CELL - side) / 2, side, side);
    }
  }
  Object.assign(context, { strokeStyle: colour("link"), lineWidth: 2 });
  if (rows.length && columns.length) context.strokeRect(cursorX, cursorY, CELL, CELL);
}

// A pixel is the darker, the more of its cells are kills.
function wholePicture() {
  const { rows, columns } = matrix;
  const [width, height] = [clamp(columns.length, 1, 300), clamp(rows.length, 1, 600)];
  const kills = new Uint32Array(width * height);
  const pixelOf = new Int32Array(data.checks.length).fill(-1);
  for (const [c, check] of columns.entries()) pixelOf[check] = Math.floor((c * width) / columns.length);
  for (const [r, mutant] of rows.entries()) {
    const [bits, start] = [bitsOf(mutant.killers), Math.floor((r * height) / rows.length) * width];
    for (let check = 0; check < pixelOf.length; check += bits[check >> 3] ? 1 : 8) {
      if (has(bits, check) && pixelOf[check] >= 0) kills[start + pixelOf[check]] += 1;
    }
  }
  const picture = element("canvas", { width, height });
  const context = picture.getContext("2d");
  const image = context.createImageData(width, height);
  const cells = (rows.length * columns.length) / (width * height);
  for (const [pixel, count] of kills.entries()) image.data[4 * pixel + 3] = count && 80 + (175 * count) / cells;
  context.putImageData(image, 0, 0);
  Object.assign(context, { globalCompositeOperation: "source-in", fillStyle: colour("good") });
  context.fillRect(0, 0, width, height);
  return picture;
}

function drawOverview() {
  const context = pen($("#overview"));
  const { clientWidth: width, clientHeight: height } = $("#overview");
  const { across, down } = grid();
  const [perColumn, perRow] = [width / matrix.columns.length, height / matrix.rows.length];
  Object.assign(context, { imageSmoothingEnabled: false, strokeStyle: colour("link"), lineWidth: 2 });
  context.drawImage((matrix.whole ??= wholePicture()), 0, 0, width, height);
  context.strokeRect(matrix.left * perColumn, matrix.top * perRow, across * perColumn, down * perRow);
}

function moveTo(row, column) {
  const { across, down } = grid();
  matrix.row = clamp(row, 0, matrix.rows.length - 1);
  matrix.column = clamp(column, 0, matrix.columns.length - 1);
  matrix.top = clamp(clamp(matrix.top, matrix.row - down + 1, matrix.row), 0, matrix.rows.length - down);
  matrix.left = clamp(clamp(matrix.left, matrix.column - across + 1, matrix.column), 0, matrix.columns.length - across);
  drawCells();
  drawOverview();
  const [mutant, check] = [matrix.rows[matrix.row], matrix.columns[matrix.column]];
  if (!mutant || check === undefined) {
    $("#cell").textContent = "Nothing fits these filters.";
    return;
  }
  const deed = has(bitsOf(mutant.killers), check) ? "kills" : has(bitsOf(mutant.ran), check) ? "does not kill" : "was not run on";
  $("#cell").textContent = `${data.checks[check].name} ${deed} ${mutant.id} (${placeOf(mutant)}, ${mutant.verdict})`;
}

function drawMatrix(section, { mutants = "", checks = "", verdict, rows, columns }) {
  const sign = { fewest: 1, most: -1 }[rows];
  matrix.rows = data.mutants.filter((mutant) => (!verdict || mutant.verdict === verdict) && mutantFits(mutant, mutants));
  if (sign) matrix.rows.sort((one, other) => sign * (killerCount(one) - killerCount(other)));
  matrix.columns = [...data.checks.keys()].filter((check) => fits(data.checks[check].name, checks));
  if (columns !== "suite") matrix.columns.sort((one, other) => data.checks[other][columns] - data.checks[one][columns]);
  section.querySelector("output").value = `${counted(matrix.rows.length, "mutant")} by ${counted(matrix.columns.length, data.noun)}.`;
  matrix.whole = null;
  moveTo(0, 0);
}

function openCursor() {
  const mutant = matrix.rows[matrix.row];
  if (mutant) location.hash = address({ ...state(), mutant: mutant.id });
}

$("#cells").addEventListener("keydown", (event) => {
  const { across, down } = grid();
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const step = { ...steps, PageUp: [-down, 0], PageDown: [down, 0], Home: [0, -across], End: [0, across] }[event.key];
  if (event.key === "Enter") openCursor();
  if (step && !event.altKey) {
    event.preventDefault();
    moveTo(matrix.row + step[0], matrix.column + step[1]);
  }
});
$("#cells").addEventListener("click", ({ offsetX, offsetY }) => {
  const { x, y } = grid();
  const [row, column] = [Math.floor((offsetY - y) / CELL), Math.floor((offsetX - x) / CELL)];
  moveTo(row < 0 ? matrix.row : matrix.top + row, column < 0 ? matrix.column : matrix.left + column);
  if (row >= 0) openCursor();
});
$("#cells").addEventListener("wheel", (event) => {
  const [down, across] = [event.deltaY, event.deltaX].map((delta) => Math.round(delta / CELL));
  event.preventDefault();
  Object.assign(matrix, { top: matrix.top + down, left: matrix.left + across });
  moveTo(matrix.row + down, matrix.column + across);
}, { passive: false });
$("#overview").addEventListener("click", ({ offsetX, offsetY, target }) => {
  const row = Math.floor((offsetY / target.clientHeight) * matrix.rows.length);
  const column = Math.floor((offsetX / target.clientWidth) * matrix.columns.length);
  Object.assign(matrix, { top: row - (grid().down >> 1), left: column - (grid().across >> 1) });
  moveTo(row, column);
});
const redraw = () => !$("#matrix").hidden && moveTo(matrix.row, matrix.column);
new ResizeObserver(redraw).observe($("#cells"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  matrix.whole = null;
  redraw();
});
