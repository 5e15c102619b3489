// Survivors by function, worst first.

function survivorEntry(mutant) {
  const head = element("span", { className: "muted" }, `${mutant.line}${mutant.age === "new" ? " new" : ""} `);
  const test = "pin" in mutant ? " · has a test" : mutant.assertion ? " · has an assert" : "";
  const told = element("span", { className: "muted" }, (mutant.brief ?? mutant.account) + test);
  return link(mutant, { className: "entry" }, head, element("code", {}, mutant.edit), told);
}

function drawSurvivors(section, { words = "" }) {
  const rows = [];
  for (const group of data.groups) {
    const findings = group.findings
      .map((finding) => finding.map((index) => data.mutants[index]).filter((mutant) => mutantFits(mutant, words)))
      .filter((mutants) => mutants.length);
    rows.push(...findings.map((mutants, at) => ({ mutants, group, count: at === 0 ? findings.flat().length : 0 })));
  }
  const draw = (row) => {
    const before = rows[rows.indexOf(row) - 1];
    return element(
      "div",
      {},
      before?.group.concern !== row.group.concern && element("h2", {}, row.group.concern),
      row.count > 0 && element("h3", {}, `${row.group.name} (${row.count})`),
      element("div", { className: "finding" }, ...row.mutants.map(survivorEntry)),
    );
  };
  const survivors = rows.flatMap((row) => row.mutants).length;
  const findings = rows.length < survivors ? `, in ${counted(rows.length, "finding")}` : "";
  section.querySelector("output").value = data.groups.length ? counted(survivors, "survivor") + findings : "No mutant survived.";
  const listing = section.querySelector(".listing");
  listing.replaceChildren();
  paged(listing, rows, draw, 200);
}
