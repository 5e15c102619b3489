// The data, and what every view does with it. All text goes in as text, but for Pygments' lines.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const MARKS = { survived: "✗", blocked: "✗", accepted: "~", killed: "✓", crashed: "✓", hung: "✓" };
const byId = new Map(data.mutants.map((mutant) => [mutant.id, mutant]));
const isMissed = (mutant) => MARKS[mutant.verdict] === "✗";
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const placeOf = (mutant) => `${data.files[mutant.file].path}:${mutant.line}`;
const fits = (text, words) => words.toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));
const mutantFits = (mutant, words) => !words || fits(`${placeOf(mutant)} ${mutant.function} ${mutant.id}`, words);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== undefined && child !== null && child !== false));
  return made;
}

// The address is the page's state: its view, its chosen mutant, and the view's filters.
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (fields) => `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

function link(mutant, properties, ...children) {
  const made = element("a", { href: address({ ...state(), mutant: mutant.id }), ...properties }, ...children);
  made.dataset.mutant = mutant.id;
  return made;
}

const decoded = [];
const bitsOf = (set) => (decoded[set] ??= Uint8Array.from(atob(data.sets[set]), (byte) => byte.charCodeAt(0)));
const has = (bits, check) => (bits[check >> 3] >> (check & 7)) & 1;
const checksIn = (set) => [...data.checks.keys()].filter((check) => has(bitsOf(set), check));

// Adds `size` items, and a button for the next.
function paged(parent, items, draw, size, wrap = (button) => button) {
  const made = items.slice(0, size).map(draw);
  parent.append(...made);
  if (items.length > size) {
    const rest = items.slice(size);
    const more = wrap(element("button", { type: "button" }, `Show more (${rest.length.toLocaleString("en")} left)`));
    more.addEventListener("click", () => {
      more.remove();
      const [first] = paged(parent, rest, draw, Math.max(size, 200), wrap);
      const target = first.matches("a") ? first : (first.querySelector("a") ?? Object.assign(first, { tabIndex: -1 }));
      target.focus();
    });
    parent.append(more);
  }
  return made;
}
