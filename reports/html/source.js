// One file, with its mutants marked on their lines.

function fillFiles() {
  const missed = data.files.map(() => 0);
  for (const mutant of data.mutants.filter(isMissed)) missed[mutant.file] += 1;
  const option = (file, index) => new Option(`${file.path} (${counted(missed[index], "survivor")})`, file.path);
  $("#source [name=file]").append(...data.files.map(option));
}

function marksOf(mutants) {
  const kinds = { "✗": "survived", "~": "accepted", "✓": "killed" };
  return Object.entries(kinds).map(([mark, className]) => {
    const own = mutants.filter((mutant) => MARKS[mutant.verdict] === mark);
    const ariaLabel = `line ${mutants[0].line}: ${own.length} ${className === "killed" ? "detected" : className}`;
    return own.length > 0 && link(own[0], { className, ariaLabel }, `${mark}${own.length}`);
  });
}

function drawSource(section, { file, marked }) {
  const index = data.files.findIndex((each) => each.path === file);
  const byLine = new Map();
  for (const mutant of data.mutants) {
    if (mutant.file === index && (!marked || isMissed(mutant))) byLine.set(mutant.line, [...(byLine.get(mutant.line) ?? []), mutant]);
  }
  const code = document.createDocumentFragment();
  for (const [at, innerHTML] of (data.files[index]?.lines ?? []).entries()) {
    const mutants = byLine.get(at + 1);
    code.append(
      element(
        "div",
        { className: mutants?.some(isMissed) ? "row missed" : "row" },
        element("span", { className: "number" }, at + 1),
        element("span", { className: "marks" }, ...(mutants ? marksOf(mutants) : [])),
        element("span", { className: "text", innerHTML }),
      ),
    );
  }
  section.querySelector(".code").replaceChildren(code);
}

function showLine(mutant, file) {
  $("#source .chosen")?.classList.remove("chosen");
  if (mutant && data.files[mutant.file].path === file) {
    const row = $("#source .code").children[mutant.line - 1];
    const { top } = row.getBoundingClientRect();
    row.classList.add("chosen");
    if (top < 0 || top > innerHeight - 40) row.scrollIntoView({ block: "center" });
  }
}
