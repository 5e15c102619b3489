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
  const inFile = mutants.filter((mutant) => mutant.file === index);
  const byLine = Map.groupBy(inFile, (mutant) => mutant.line);
  const row = (innerHTML, at) => {
    const own = byLine.get(at + 1);
    const parts = [
      span("line", at + 1),
      span("marks", own && marksOf(own)),
      element("span", { className: "text", innerHTML }),
    ];
    return div(own?.some(isMissed) ? "row missed" : "row", parts);
  };
  const code = section.querySelector(".code");
  code.replaceChildren();
  for (const [at, line] of (data.files[index]?.lines ?? []).entries()) code.append(row(line, at));
  return {
    mutants,
    showsEveryMutant: true,
    elementOf: (mutant) => code.children[Math.min(mutant.line, code.children.length) - 1],
  };
}
