// Survivors by function, worst first.

function survivorEntry(mutant) {
  const offer = "pin" in mutant ? "has a test" : mutant.assertion && "has an assert";
  const tags = [
    mutant.age && tag(mutant.age),
    mutant.verdict === "blocked" && tag("blocked"),
    offer && tag("killed", offer),
  ];
  const head = element(
    "span",
    { className: "head" },
    `Line ${mutant.line} · ${mutant.id}`,
    element("span", {}, ...tags),
  );
  const account = element("span", { className: "account" }, mutant.brief ?? sentence(mutant.account));
  return mutantLink(mutant, { className: "entry" }, head, briefDiffOf(mutant), account);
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
  const draw = ({ mutants, heading, title }, index) =>
    element(
      "div",
      {},
      rows[index - 1]?.heading !== heading && element("h2", {}, heading),
      title && element("h3", {}, title),
      element("div", { className: "card finding" }, ...mutants.map(survivorEntry)),
    );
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
