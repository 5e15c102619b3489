// The data, and what every view does with it. All text goes in as text, but for Pygments' lines.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const MARKS = { survived: "✗", blocked: "✗", accepted: "~", killed: "✓", crashed: "✓", hung: "✓" };
const byId = new Map(data.mutants.map((mutant) => [mutant.id, mutant]));
const isMissed = (mutant) => MARKS[mutant.verdict] === "✗";
const pathOf = (mutant) => data.files[mutant.file].path;
const placeOf = (mutant) => `${pathOf(mutant)}:${mutant.line}`;

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const sentence = (text) => `${capitalized(text)}.`;
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const tally = (words) =>
  [...Map.groupBy(words, (word) => word)].map(([word, all]) => `${number(all.length)} ${word}`).join(", ");

const fits = (text, words = "") =>
  words
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.toLowerCase().includes(word));
const mutantFits = (mutant, filters) =>
  (!filters.in || pathOf(mutant) === filters.in) &&
  (!filters.find || fits(`${placeOf(mutant)} ${mutant.function} ${mutant.id}`, filters.find));
const checkFits = (check, { checks, worth }) =>
  fits(check.name, checks) && (!worth || (worth === "alone" ? check.alone : check.worth === worth));

// Children may come in lists, and one that a condition leaves out is false, null or undefined.
const nodesOf = (children) => children.flat(Infinity).filter((child) => ![false, null, undefined].includes(child));
const fill = (parent, ...children) => parent.replaceChildren(...nodesOf(children));

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...nodesOf(children));
  return made;
}

const plain = (name, ...children) => element(name, {}, children);
const styled = (name, className, ...children) => element(name, { className }, children);
// These take their children, and those of the second line a class before them.
const [h2, h3, li, p, pre, tr] = ["h2", "h3", "li", "p", "pre", "tr"].map((name) => plain.bind(null, name));
const [div, small, span, td] = ["div", "small", "span", "td"].map((name) => styled.bind(null, name));
const muted = (...children) => styled("p", "muted", children);
const tag = (className, text = className) => span(`tag ${className}`, text);

const decoded = [];
const bitsOf = (set) => (decoded[set] ??= Uint8Array.from(atob(data.sets[set]), (byte) => byte.charCodeAt(0)));
const has = (bits, check) => (bits[check >> 3] >> (check & 7)) & 1;
const checksIn = (set) => [...data.checks.keys()].filter((check) => has(bitsOf(set), check));

// Fills `parent` with the first items and a button for more. Returns a function that gives an item's element, drawing up to it.
function paged(parent, items, draw, size, wrap = (button) => button) {
  const made = [];
  const button = element("button", { type: "button" });
  const more = wrap(button);
  const drawUpTo = (count) => {
    while (made.length < Math.min(count, items.length))
      made.push(parent.insertBefore(draw(items[made.length], made.length), more));
    button.textContent = `Show more (${number(items.length - made.length)} left)`;
    more.hidden = made.length === items.length;
  };
  button.addEventListener("click", () => {
    const first = made.length;
    drawUpTo(first + 200);
    (made[first].querySelector("a") ?? Object.assign(made[first], { tabIndex: -1 })).focus();
  });
  parent.replaceChildren(more);
  drawUpTo(size);
  return (index) => {
    if (index >= made.length) drawUpTo(index + 20);
    return made[index];
  };
}

const inARow = (button) => tr(td("", button));
