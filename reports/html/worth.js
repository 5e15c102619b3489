// What each test or invariant kills.

const CHECK_ORDERS = {
  "": (one, other) => other.alone - one.alone || other.kills - one.kills,
  kills: (one, other) => other.kills - one.kills,
  fewest: (one, other) => one.kills - other.kills,
  suite: () => 0,
};

function worthShortcuts(view = "worth") {
  const plural = `${capitalized(data.noun)}s`;
  const titles = {
    alone: `${plural} with sole kills`,
    needed: "The smallest set",
    idle: `${plural} that kill nothing`,
  };
  return Object.entries(titles).map(([worth, title]) => {
    const count = data.checks.filter((check) => checkFits(check, { worth })).length;
    return count > 0 && link({ view, worth, checks: "" }, { className: "tag shortcut" }, `${title} (${number(count)})`);
  });
}

function drawWorth(section, filters) {
  const hasProperties = data.checks.some((check) => check.median !== null);
  const checks = data.checks.filter((check) => checkFits(check, filters)).sort(CHECK_ORDERS[filters.order]);
  const draw = ({ name, kills, alone, median, worth }) => {
    const inMatrix = (count, filter, noun) =>
      count ? matrixLink({ [filter]: name }, { ariaLabel: `${counted(count, noun)} of ${name}` }, number(count)) : "0";
    const counts = data.isFull
      ? [inMatrix(kills, "killer", "kill"), inMatrix(alone, "alone", "sole kill")]
      : [number(kills)];
    const remark = worth && tag(worth, worth === "needed" ? "in the smallest set" : "kills nothing");
    const numbers = counts.map((count) => td("number", count));
    return tr(td("", `${name} `, remark), numbers, hasProperties && td("number", median));
  };
  section.querySelector(".median").hidden = !hasProperties;
  fill(section.querySelector(".shortcuts"), worthShortcuts());
  section.querySelector("output").value = `${counted(checks.length, data.noun)}.`;
  const rowAt = paged(section.querySelector("tbody"), checks, draw, 200, inARow);
  return {
    mutants: data.mutants,
    // Here a mutant is shown by its killers.
    reveal(mutant) {
      for (const row of section.querySelectorAll(".killer")) row.classList.remove("killer");
      const killers = new Set(mutant ? checksIn(mutant.killers).map((check) => data.checks[check]) : []);
      const rows = [...checks.keys()].filter((index) => killers.has(checks[index])).map(rowAt);
      for (const row of rows) row.classList.add("killer");
      rows[0]?.scrollIntoView({ block: "nearest" });
    },
  };
}
