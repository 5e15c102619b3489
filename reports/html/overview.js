// The totals, the first findings, the deliberate mutants with their killers, and each file's kill rate.

const [MOST_TAGS, MOST_FINDINGS] = [12, 5];
const byVerdict = (mutants) =>
  data.verdicts
    .map((verdict) => [verdict, mutants.filter((each) => each.verdict === verdict).length])
    .filter(([, count]) => count);

function verdictBar(mutants) {
  const part = ([className, count]) => {
    const made = span(className);
    made.style.flexGrow = count;
    return made;
  };
  const title = tally(mutants.map((each) => each.verdict));
  return element("div", { className: "verdicts", role: "img", ariaLabel: title, title }, byVerdict(mutants).map(part));
}

// Rounded down, so that a survivor among thousands never reads as 100%.
function killRate(mutants) {
  const judged = mutants.filter((each) => each.verdict !== "accepted");
  const detected = judged.filter((each) => !isMissed(each));
  return judged.length ? `${Math.floor((1000 * detected.length) / judged.length) / 10}%` : "";
}

function fileRow(mutants) {
  const [path, missed] = [pathOf(mutants[0]), mutants.filter(isMissed)];
  const added = missed.filter((each) => each.age === "new").length;
  const ariaLabel = `${counted(missed.length, "survivor")} in ${path}`;
  const name = link({ view: "source", file: path, mutant: "" }, {}, path);
  const toSurvivors = { view: "survivors", in: path, find: "", age: "", mutant: "" };
  return tr(
    td("", name, " ", added > 0 && tag("new", `${number(added)} new`)),
    td("bar-column", verdictBar(mutants)),
    td("number", killRate(mutants)),
    td("number wide-only", number(mutants.length)),
    td("number", missed.length ? link(toSurvivors, { ariaLabel }, number(missed.length)) : "0"),
  );
}

function deliberateRow(mutant) {
  const killers = checksIn(mutant.killers);
  const tags = killers.slice(0, MOST_TAGS).map((check) => killerTag(mutant, check));
  const more = killers.length > MOST_TAGS && `and ${number(killers.length - MOST_TAGS)} more`;
  const meant = mutant.intended && small("muted", `meant for ${mutant.intended.join(" and ")}`);
  return tr(
    td("", mutantLink(mutant, {}, mutant.id), small("muted", mutant.description)),
    td("", killers.length ? [tags, more] : [tag(mutant.verdict), meant]),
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
      span("head", `${group.name}, line ${mutant.line}${more}`, mutant.age && tag(mutant.age)),
      summaryOf(mutant),
    );
  };
  const all = link({ view: "survivors", ...UNFILTERED, mutant: "" }, {}, `All ${counted(findings.length, "finding")}`);
  card.hidden = !findings.length;
  const entries = findings.slice(0, MOST_FINDINGS).map(entry);
  fill(card.querySelector("div"), entries, findings.length > MOST_FINDINGS && p(all));
}

// It leads to the view that best shows the mutants with this verdict.
function totalLink([verdict, count]) {
  const [properties, text] = [{ className: `tag ${verdict}` }, `${number(count)} ${verdict}`];
  if (MARKS[verdict] === "✗") return link({ view: "survivors", in: "", find: "", age: "" }, properties, text);
  if (data.isFull) return matrixLink({ verdict }, properties, text);
  const first = data.mutants.find((each) => each.verdict === verdict);
  return link({ view: "source", marked: "", mutant: first.id }, properties, text);
}

function drawOverview(section) {
  drawFirstFindings(section.querySelector(".first"));
  const missed = (mutants) => mutants.filter(isMissed).length;
  const files = [...Map.groupBy(data.mutants, (mutant) => mutant.file).values()];
  files.sort((one, other) => missed(other) - missed(one));
  const deliberate = data.mutants.filter((mutant) => mutant.isDeliberate);
  const totals = byVerdict(data.mutants).map(totalLink);
  fill(section.querySelector(".totals"), verdictBar(data.mutants), p(totals), p(worthShortcuts()));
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
