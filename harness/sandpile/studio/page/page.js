// What the views share: finding and making elements, asking the server, and painting cells.
export const byId = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en-US");

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const SERVER_GONE = "the studio's server does not answer; start it again";

// A refusal becomes an error that carries `problems`, by field.
export async function ask(path, query, options = {}) {
  let response;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, { method: "POST", ...options });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error(SERVER_GONE);
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw Object.assign(new Error(refusal.error), { problems: refusal.problems, status: response.status });
}

export const rgb = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

// One pixel a cell. Each cell is an index into `colours`, which holds [red, green, blue] triples.
export function paint(canvas, cells, columns, colours) {
  const image = new ImageData(columns, cells.length / columns);
  const table = new Uint32Array(Uint8Array.from(colours.flatMap((colour) => [...colour, 255])).buffer);
  const pixels = new Uint32Array(image.data.buffer);
  for (let index = 0; index < cells.length; index++) pixels[index] = table[cells[index]];
  if (canvas.width !== image.width || canvas.height !== image.height) {
    Object.assign(canvas, { width: image.width, height: image.height });
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}
