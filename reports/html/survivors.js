// Survivors by function, worst first.

function survivorEntry(mutant) {
  const offer = "pin" in mutant ? "has a test" : mutant.assertion && "has an assert";
  const tags = [
    mutant.age && tag(mutant.age),
    mutant.verdict === "blocked" && tag("blocked"),
    offer && tag("killed", offer),
  ];
  const head = span("head", `Line ${mutant.line} · ${mutant.id}`, span("", tags));
  return mutantLink(mutant, { className: "entry" }, head, summaryOf(mutant));
}

function survivorTally(mutants, findings) {
  if (!data.groups.length) return "No mutant survived.";
  const told =
    counted(mutants.length, "survivor") + (findings < mutants.length ? `, in ${counted(findings, "finding")}` : "");
  const parts = ["age", "answer"].map((key) => tally(mutants.map((mutant) => mutant[key]).filter(Boolean)));
  return [told, ...parts].filter(Boolean).join(" · ");
}

function drawSurvivors(section, filters) {
  const isWanted = (mutant) => mutantFits(mutant, filters) && (!filters.age || mutant.age === filters.age);
  const rows = data.groups.flatMap((group) => {
    const findings = group.findings
      .map((finding) => finding.map((index) => data.mutants[index]).filter(isWanted))
      .filter((mutants) => mutants.length);
    const age = { new: "New: ", old: "Old: " }[findings[0]?.[0].age] ?? "";
    return findings.map((mutants, at) => ({
      mutants,
      heading: age + group.concern,
      title: at === 0 && `${group.name} (${findings.flat().length})`,
    }));
  });
  const draw = ({ mutants, heading, title }, index) => {
    const isFirst = rows[index - 1]?.heading !== heading;
    return div("", isFirst && h2(heading), title && h3(title), div("card finding", mutants.map(survivorEntry)));
  };
  const mutants = rows.flatMap((row) => row.mutants);
  section.querySelector("output").value = survivorTally(mutants, rows.length);
  const rowAt = paged(section.querySelector(".listing"), rows, draw, 200);
  return {
    mutants,
    elementOf(mutant) {
      const index = rows.findIndex((row) => row.mutants.includes(mutant));
      return rowAt(index).querySelectorAll(".entry")[rows[index].mutants.indexOf(mutant)];
    },
  };
}
