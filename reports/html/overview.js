// The totals, the first findings, the deliberate mutants with their killers, and each file's kill rate.

const [MOST_TAGS, MOST_FINDINGS] = [12, 5];
const byVerdict = (mutants) =>
  data.verdicts
    .map((verdict) => [verdict, mutants.filter((each) => each.verdict === verdict).length])
    .filter(([, count]) => count);

function verdictBar(mutants) {
  const part = ([className, count]) => {
    const made = element("span", { className });
    made.style.flexGrow = count;
    return made;
  };
  const label = tally(mutants.map((each) => each.verdict));
  return element(
    "div",
    { className: "verdicts", role: "img", ariaLabel: label, title: label },
    ...byVerdict(mutants).map(part),
  );
}

// Rounded down, so that a survivor among thousands never reads as 100%.
function killRate(mutants) {
  const judged = mutants.filter((each) => each.verdict !== "accepted");
  return judged.length
    ? `${Math.floor((1000 * judged.filter((each) => !isMissed(each)).length) / judged.length) / 10}%`
    : "";
}

function fileRow(mutants) {
  const [path, missed] = [pathOf(mutants[0]), mutants.filter(isMissed)];
  const added = missed.filter((each) => each.age === "new").length;
  const survivors = link(
    { view: "survivors", in: path, find: "", age: "", mutant: "" },
    { ariaLabel: `${counted(missed.length, "survivor")} in ${path}` },
    number(missed.length),
  );
  return element(
    "tr",
    {},
    element(
      "td",
      {},
      link({ view: "source", file: path, mutant: "" }, {}, path),
      " ",
      added > 0 && tag("new", `${number(added)} new`),
    ),
    element("td", { className: "bar-column" }, verdictBar(mutants)),
    element("td", { className: "number" }, killRate(mutants)),
    element("td", { className: "number wide-only" }, number(mutants.length)),
    element("td", { className: "number" }, missed.length ? survivors : "0"),
  );
}

function deliberateRow(mutant) {
  const killers = checksIn(mutant.killers);
  const more = killers.length > MOST_TAGS && `and ${number(killers.length - MOST_TAGS)} more`;
  const meant =
    mutant.intended && element("small", { className: "muted" }, `meant for ${mutant.intended.join(" and ")}`);
  return element(
    "tr",
    {},
    element("td", {}, mutantLink(mutant, {}, mutant.id), element("small", { className: "muted" }, mutant.description)),
    element(
      "td",
      {},
      ...(killers.length
        ? [...killers.slice(0, MOST_TAGS).map((check) => killerTag(mutant, check)), more]
        : [tag(mutant.verdict), meant]),
    ),
  );
}

function drawFirstFindings(card) {
  const findings = data.groups.flatMap((group) => group.findings.map((finding) => [group, finding]));
  const entry = ([group, [first, ...others]]) => {
    const mutant = data.mutants[first];
    const more = others.length ? `, and ${number(others.length)} more in this finding` : "";
    return link(
      { view: "survivors", ...UNFILTERED, mutant: mutant.id },
      { className: "entry" },
      element("span", { className: "head" }, `${group.name}, line ${mutant.line}${more}`, mutant.age && tag(mutant.age)),
      briefDiffOf(mutant),
      element("span", { className: "account" }, mutant.brief ?? sentence(mutant.account)),
    );
  };
  const all = link({ view: "survivors", ...UNFILTERED, mutant: "" }, {}, `All ${counted(findings.length, "finding")}`);
  card.hidden = !findings.length;
  card
    .querySelector("div")
    .replaceChildren(
      ...findings.slice(0, MOST_FINDINGS).map(entry),
      ...(findings.length > MOST_FINDINGS ? [element("p", {}, all)] : []),
    );
}

function drawOverview(section) {
  drawFirstFindings(section.querySelector(".first"));
  const missed = (mutants) => mutants.filter(isMissed).length;
  const files = [...Map.groupBy(data.mutants, (mutant) => mutant.file).values()].sort(
    (one, other) => missed(other) - missed(one),
  );
  const deliberate = data.mutants.filter((mutant) => mutant.isDeliberate);
  const total = ([verdict, count]) => {
    const text = `${number(count)} ${verdict}`;
    const properties = { className: `tag ${verdict}` };
    return MARKS[verdict] === "✗"
      ? link({ view: "survivors", in: "", find: "", age: "" }, properties, text)
      : data.isFull
        ? matrixLink({ verdict }, properties, text)
        : link({ view: "source", marked: "", mutant: data.mutants.find((each) => each.verdict === verdict).id }, properties, text);
  };
  section
    .querySelector(".totals")
    .replaceChildren(
      verdictBar(data.mutants),
      element("p", {}, ...byVerdict(data.mutants).map(total)),
      element("p", {}, ...worthShortcuts()),
    );
  section.querySelector(".deliberate").hidden = !deliberate.length;
  section.querySelector(".key").hidden = !deliberate.some((mutant) => mutant.intended);
  const deliberateAt = paged(section.querySelector(".deliberate tbody"), deliberate, deliberateRow, 50, inARow);
  const fileAt = paged(section.querySelector(".files tbody"), files, fileRow, 100, inARow);
  return {
    mutants: [...deliberate, ...files.flat().filter((mutant) => !mutant.isDeliberate)],
    elementOf: (mutant) =>
      mutant.isDeliberate
        ? deliberateAt(deliberate.indexOf(mutant))
        : fileAt(files.findIndex(([first]) => first.file === mutant.file)),
  };
}
