// A picture of the whole kill matrix, with a frame around the part that is on show.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// The more of a pixel's cells are kills, the less transparent it is.
function killDensity(rows, columns) {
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
  const image = new ImageData(width, height);
  const cells = (rows.length * columns.length) / (width * height);
  for (const [pixel, count] of kills.entries()) image.data[4 * pixel + 3] = count && 80 + (175 * count) / cells;
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

// `frame` is the left, top, width and height of what is on show, as fractions of the whole.
function drawMinimap(canvas, density, frame) {
  const [width, height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  context.imageSmoothingEnabled = false;
  context.drawImage(density, 0, 0, width, height);
  const paint = (globalCompositeOperation, name) =>
    Object.assign(context, { globalCompositeOperation, fillStyle: colour(name) }).fillRect(0, 0, width, height);
  paint("source-in", "good");
  // A mode that forces its own colours does not reach into a canvas, so the background is painted too.
  paint("destination-over", "paper");
  context.globalCompositeOperation = "source-over";
  context.strokeStyle = colour("link");
  context.lineWidth = 2 * devicePixelRatio;
  const [left, top, across, down] = frame.map((part) => Math.min(part, 1));
  context.strokeRect(left * width, top * height, across * width, down * height);
}
