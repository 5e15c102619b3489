// The kill matrix. The browser scrolls a sheet of its full size, and only the cells on show are drawn.

const ROW = 24;
const CHARACTER = 7.3;
const ROWS_ON_A_SCREEN = 25;
const matrix = { rows: [], columns: [], row: 0, column: 0, density: null };
const [scroller, sheet] = [$("#cells"), $("#cells .sheet")];
const killerCounts = [];
const bitCount = (byte) => (byte ? (byte & 1) + bitCount(byte >> 1) : 0);
const killerCount = ({ killers }) =>
  (killerCounts[killers] ??= bitsOf(killers).reduce((sum, byte) => sum + bitCount(byte), 0));
const isKiller = (mutant, check) => has(bitsOf(mutant.killers), check);
const hasRun = (mutant, check) => has(bitsOf(mutant.ran), check);
const fileOfCheck = (check) => data.checks[check]?.name.match(/^(.*?)::/)?.[1];

const ROW_ORDERS = {
  "": (one, other) => !killerCount(one) - !killerCount(other),
  source: () => 0,
  fewest: (one, other) => killerCount(one) - killerCount(other),
  most: (one, other) => killerCount(other) - killerCount(one),
};

// Screen by screen of rows, the checks that kill most there come next. So the kills lie along the diagonal.
function besideTheirKills(rows, columns) {
  const ordered = [];
  let rest = columns;
  for (let first = 0; first < rows.length && rest.length; first += ROWS_ON_A_SCREEN) {
    const screen = rows.slice(first, first + ROWS_ON_A_SCREEN).map((mutant) => bitsOf(mutant.killers));
    const kills = new Map(rest.map((check) => [check, screen.reduce((sum, bits) => sum + has(bits, check), 0)]));
    ordered.push(...rest.filter((check) => kills.get(check)).sort((one, other) => kills.get(other) - kills.get(one)));
    rest = rest.filter((check) => !kills.get(check));
  }
  return [...ordered, ...rest];
}

// In pixels: the rows' names, the head, and a column.
function sizes() {
  const { clientWidth: width, clientHeight: height } = scroller;
  const names = Math.round(Math.min(290, width * 0.42));
  const head = Math.round(Math.min(matrix.longestName * CHARACTER + 16, height * 0.38));
  return { names, head, cell: clamp(Math.floor((width - names) / matrix.columns.length), ROW, 2 * ROW) };
}

// Its class and its sign.
function cellOf(mutant, check) {
  if (mutant.sole === check) return ["sole", "◆"];
  if (isKiller(mutant, check)) return ["killed", "■"];
  return ["", hasRun(mutant, check) ? "•" : ""];
}

function drawCells() {
  const { names, head, cell } = sizes();
  const { rows, columns } = matrix;
  for (const [name, size] of Object.entries({ names, head, cell, row: ROW }))
    sheet.style.setProperty(`--${name}`, `${size}px`);
  Object.assign(sheet.style, { width: `${names + columns.length * cell}px`, height: `${head + rows.length * ROW}px` });
  const range = (scrolled, room, step, count) => {
    const first = Math.max(Math.floor(scrolled / step) - 3, 0);
    return Array.from({ length: clamp(Math.ceil(room / step) + 6, 0, count - first) }, (_, index) => first + index);
  };
  const across = range(scroller.scrollLeft, scroller.clientWidth - names, cell, columns.length);
  const line = (className, name, content) => {
    const cells = across.map((c) => {
      const [kind, child] = content(columns[c]);
      const classes = [
        kind,
        c % 2 ? "odd" : "",
        c === matrix.column ? "current" : "",
        c && fileOfCheck(columns[c]) !== fileOfCheck(columns[c - 1]) && matrix.isInOrder ? "first-of-file" : "",
      ];
      return element("i", { className: classes.join(" "), column: c }, child);
    });
    if (cells.length) cells[0].style.marginLeft = `${across[0] * cell}px`;
    return div(className, div("name", name), cells);
  };
  const heading = (check) => [
    "",
    element("span", { title: data.checks[check].name }, columnName(check, Math.floor((head - 14) / CHARACTER))),
  ];
  const lines = range(scroller.scrollTop, scroller.clientHeight - head, ROW, rows.length).map((r) => {
    const mutant = rows[r];
    const name = [
      element("span", { title: mutant.id }, mutant.id),
      mutant.verdict !== "killed" && small(mutant.verdict, mutant.verdict),
    ];
    const sign = (check) => cellOf(mutant, check);
    const made = Object.assign(line("mutant", name, sign), { row: r, ariaCurrent: r === matrix.row ? "true" : null });
    made.style.top = `${head + r * ROW}px`;
    return made;
  });
  sheet.replaceChildren(line("head", [], heading), ...lines);
  drawFrame(names, head, cell);
}

function drawFrame(names, head, cell) {
  const [width, height] = [matrix.columns.length * cell, matrix.rows.length * ROW];
  if (!$("#minimap").clientWidth) return;
  const frame = [
    scroller.scrollLeft / width,
    scroller.scrollTop / height,
    (scroller.clientWidth - names) / width,
    (scroller.clientHeight - head) / height,
  ];
  matrix.density ??= killDensity(matrix.rows, matrix.columns);
  drawMinimap($("#minimap"), matrix.density, frame);
}

function describeCursor() {
  const [mutant, check] = [matrix.rows[matrix.row], matrix.columns[matrix.column]];
  if (check === undefined || !matrix.rows.length) return ["Nothing fits these filters."];
  const { name, alone } = data.checks[check];
  const soleKills = alone > 0 && matrixLink({ alone: name }, {}, `Show its ${counted(alone, "sole kill")}`);
  if (!mutant) return [`${name}. `, soleKills];
  const deed = isKiller(mutant, check) ? "is killed by" : hasRun(mutant, check) ? "is not killed by" : "was not run by";
  return [`${mutant.id} ${deed} ${name}. `, soleKills];
}

// A `row` of -1 is for a chosen mutant that the filters hide.
function moveCursor(row, column, { scrolls = true } = {}) {
  Object.assign(matrix, { row, column: clamp(column, 0, matrix.columns.length - 1) });
  fill($("#cell"), describeCursor());
  drawCells();
  if (!scrolls) return;
  const { names, head, cell } = sizes();
  const nearest = (scrolled, index, step, room) => clamp(scrolled, (index + 1) * step - room, index * step);
  if (row >= 0) scroller.scrollTop = nearest(scroller.scrollTop, row, ROW, scroller.clientHeight - head);
  scroller.scrollLeft = nearest(scroller.scrollLeft, matrix.column, cell, scroller.clientWidth - names);
  drawCells();
}

const namedColumn = ({ column } = state()) => matrix.columns.findIndex((check) => data.checks[check].name === column);
const cursorColumn = () => data.checks[matrix.columns[matrix.column]]?.name;

function revealRow(mutant) {
  const row = mutant ? matrix.rows.indexOf(mutant) : Math.max(matrix.row, 0);
  const named = namedColumn();
  if (!mutant && [-1, matrix.column].includes(named)) return moveCursor(row, matrix.column, { scrolls: false });
  if (named >= 0) return moveCursor(row, named);
  const isKept = row === matrix.row || row < 0 || isKiller(mutant, matrix.columns[matrix.column]);
  const firstKiller = isKept ? -1 : matrix.columns.findIndex((check) => isKiller(mutant, check));
  moveCursor(row, firstKiller < 0 ? matrix.column : firstKiller);
}

function matrixTally(filters) {
  const { rows, columns } = matrix;
  const name = filters.alone ? `${filters.alone} alone` : filters.killer;
  const killer = name ? `, killed by ${name}` : "";
  const verdicts = rows.length ? ` (${tally(rows.map((mutant) => mutant.verdict))})` : "";
  const reset = killer !== "" && link(MATRIX_UNFILTERED, { className: "tag shortcut" }, "Clear the filters");
  return [`${counted(rows.length, "mutant")}${verdicts}${killer}, and ${counted(columns.length, data.noun)}. `, reset];
}

function drawMatrix(section, filters) {
  const [killer, alone] = [filters.killer, filters.alone].map((name) =>
    data.checks.findIndex((check) => check.name === name),
  );
  const isWanted = (mutant) =>
    (!filters.verdict || mutant.verdict === filters.verdict) &&
    mutantFits(mutant, filters) &&
    (!filters.killer || isKiller(mutant, killer)) &&
    (!filters.alone || mutant.sole === alone);
  const rows = data.mutants.filter(isWanted).sort(ROW_ORDERS[filters.rows]);
  let columns = [...data.checks.keys()].filter((check) => checkFits(data.checks[check], filters));
  // A few columns are all on show, and are easiest to find in their usual order.
  const order = filters.columns || (columns.length > 12 || filters.killer || filters.alone ? "" : "suite");
  if (!order) columns = besideTheirKills(rows, columns);
  else if (order !== "suite") columns.sort((one, other) => data.checks[other][order] - data.checks[one][order]);
  const longestName = columns.reduce((most, check) => Math.max(most, columnName(check, Infinity).length), 0);
  Object.assign(matrix, { rows, columns, longestName, density: null, isInOrder: order === "suite" });
  fill(section.querySelector("output"), matrixTally(filters));
  fill(section.querySelector(".shortcuts"), worthShortcuts("matrix"));
  section.querySelector("figure").hidden = rows.length <= 40 && columns.length <= 40;
  const firstKiller = rows.length ? columns.findIndex((check) => isKiller(rows[0], check)) : 0;
  moveCursor(0, firstKiller);
  return { mutants: rows, scroller, reveal: revealRow };
}

scroller.addEventListener("keydown", (event) => {
  const { names, head, cell } = sizes();
  const [down, across] = [(scroller.clientHeight - head) / ROW, (scroller.clientWidth - names) / cell].map(Math.floor);
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const step = { ...steps, PageUp: [-down, 0], PageDown: [down, 0], Home: [0, -across], End: [0, across] }[event.key];
  if (!matrix.rows.length || event.altKey) return;
  if (step) {
    event.preventDefault();
    moveCursor(clamp(matrix.row + step[0], 0, matrix.rows.length - 1), matrix.column + step[1]);
  }
  const id = matrix.rows[matrix.row]?.id;
  if (event.key === "Enter") location.hash = addressWith({ mutant: id, column: cursorColumn() });
  // An open panel follows the cursor, so that the two never name different mutants.
  else if (step) replaceAddress({ mutant: state().mutant && id, column: cursorColumn() });
});
sheet.addEventListener("click", ({ target }) => {
  const row = target.closest(".mutant")?.row;
  moveCursor(row ?? matrix.row, target.closest("i")?.column ?? matrix.column, { scrolls: false });
  if (row !== undefined) location.hash = addressWith({ mutant: matrix.rows[row].id, column: cursorColumn() });
  else replaceAddress({ column: cursorColumn() });
});
$("#minimap").addEventListener("click", ({ offsetX, offsetY, target }) => {
  const centred = (fraction, whole, shown) => fraction * whole - shown / 2;
  scroller.scrollTo(
    centred(offsetX / target.clientWidth, scroller.scrollWidth, scroller.clientWidth),
    centred(offsetY / target.clientHeight, scroller.scrollHeight, scroller.clientHeight),
  );
});
const redraw = () => !$("#matrix").hidden && drawCells();
scroller.addEventListener("scroll", redraw);
new ResizeObserver(redraw).observe(scroller);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
$("#matrix details").open = matchMedia("(min-width: 761px) and (min-height: 900px)").matches;
