// One file, with its mutants marked on their lines.

function marksOf(mutants) {
  const kinds = { "✗": "survived", "~": "accepted", "✓": "killed" };
  return Object.entries(kinds).map(([mark, className]) => {
    const own = mutants.filter((mutant) => MARKS[mutant.verdict] === mark);
    const ariaLabel = `line ${mutants[0].line}: ${own.length} ${className === "killed" ? "detected" : className}`;
    return own.length > 0 && mutantLink(own[0], { className, ariaLabel }, `${mark}${own.length}`);
  });
}

function drawSource(section, { file, marked }) {
  const index = data.files.findIndex((each) => each.path === file);
  const mutants = data.mutants
    .filter((mutant) => !marked || isMissed(mutant))
    .sort((one, other) => one.file - other.file || one.line - other.line);
  const byLine = Map.groupBy(
    mutants.filter((mutant) => mutant.file === index),
    (mutant) => mutant.line,
  );
  const code = section.querySelector(".code");
  code.replaceChildren();
  for (const [at, innerHTML] of (data.files[index]?.lines ?? []).entries()) {
    const own = byLine.get(at + 1);
    code.append(
      element(
        "div",
        { className: own?.some(isMissed) ? "row missed" : "row" },
        element("span", { className: "line" }, at + 1),
        element("span", { className: "marks" }, ...(own ? marksOf(own) : [])),
        element("span", { className: "text", innerHTML }),
      ),
    );
  }
  return {
    mutants,
    showsEveryMutant: true,
    elementOf: (mutant) => code.children[Math.min(mutant.line, code.children.length) - 1],
  };
}
