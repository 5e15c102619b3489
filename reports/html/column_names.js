// Short names for the matrix's columns, which keep what tells one test from another.

// Each check's function and parameters, without its file and class.
const nameParts = data.checks.map(({ name }) =>
  name
    .replace(/^[^[]*::/, "")
    .match(/^([^[]*)(.*)$/s)
    .slice(1),
);

// A first word that most tests share, as `test_` and then perhaps `should_`, says nothing.
for (let dropped = true; dropped && nameParts.length > 1;) {
  const byFirstWord = Map.groupBy(nameParts, ([name]) => name.match(/^[a-z]+_(?=\w)/)?.[0]);
  const [word, sharing] = [...byFirstWord].find(([word, own]) => word && own.length > nameParts.length / 2) ?? [];
  dropped = Boolean(word) && new Set(sharing.map(([name]) => name)).size > 1;
  if (dropped) for (const parts of sharing) parts[0] = parts[0].slice(word.length);
}

const caseNumbers = new Map();
for (const cases of Map.groupBy(data.checks.keys(), (check) => data.checks[check].name.split("[")[0]).values()) {
  for (const [index, check] of cases.entries()) caseNumbers.set(check, index + 1);
}

// In at most `most` characters. Long parameters give way to the case's number, and then the name loses its middle.
function shortName(check, most) {
  const [name, parameters] = nameParts[check];
  if (name.length + parameters.length <= most) return name + parameters;
  const ending = parameters.length > 6 ? ` #${caseNumbers.get(check)}` : parameters;
  const room = Math.max(most - ending.length, 3);
  const head = room >> 1;
  return (name.length <= room ? name : `${name.slice(0, head)}…${name.slice(head + 1 - room)}`) + ending;
}

const namesByRoom = new Map();

// Names that would be equal, as in two files, end with the check's place in the suite.
function columnName(check, most) {
  if (!namesByRoom.has(most)) {
    const alike = Map.groupBy(data.checks.keys(), (each) => shortName(each, most));
    const numbered = (each, ending = ` (${each + 1})`) => shortName(each, most - ending.length) + ending;
    const names = [...alike].flatMap(([name, own]) =>
      own.map((each) => [each, own.length > 1 ? numbered(each) : name]),
    );
    namesByRoom.set(most, new Map(names));
  }
  return namesByRoom.get(most).get(check);
}
