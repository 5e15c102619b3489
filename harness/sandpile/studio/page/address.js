// The address is the page's one state. Its hash names the view and its query holds the fields; all else follows.
// A pile that was typed goes into it, with its palette, crop and scale, only once it is run.
const VIEWS = ["edition", "rule", "growth"];

export const view = () => VIEWS.find((name) => location.hash === `#${name}`) ?? VIEWS[0];
export const valuesOf = (fields) => Object.fromEntries(fields.map((field) => [field.name, field.value]));

export function holds(fields) {
  const query = new URLSearchParams(location.search);
  return fields.some((field) => query.has(field.name));
}

// With `isStep`, Back returns to the address as it was.
export function write(values, { isStep = false } = {}) {
  const before = new URLSearchParams(location.search);
  const query = new URLSearchParams({ ...Object.fromEntries(before), ...values });
  history[isStep && `${query}` !== `${before}` ? "pushState" : "replaceState"](null, "", `?${query}${location.hash}`);
}

export function differsFrom(values) {
  const query = new URLSearchParams(location.search);
  return Object.entries(values).some(([name, value]) => query.get(name) !== value);
}

// Whatever the browser may have put back into them.
export function readInto(fields) {
  const query = new URLSearchParams(location.search);
  for (const field of fields) {
    const options = [...(field.options ?? [])];
    const usual = field.defaultValue ?? (options.find((option) => option.defaultSelected) ?? options[0]).value;
    const value = query.get(field.name) ?? usual;
    const isOffered = !field.options || options.some((option) => option.value === value);
    // In a form, a choice that the list lacks is kept, so that the server can name what is wrong with it.
    if (!isOffered && field.form) field.add(new Option(value, value));
    field.value = isOffered || field.form ? value : usual;
  }
}
