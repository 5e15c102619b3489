// One mutant in full, beside whichever view is on show.

const MOST_ROWS = 24;

function lattice({ title, rows, marked }) {
  const differing = new Set(marked.map(String));
  const cell = (r) => (value, c) =>
    differing.has(`${r},${c}`) ? element("td", { className: "marked" }, `${value}*`) : element("td", {}, value);
  const drawn = rows.slice(0, MOST_ROWS).map((row, r) => element("tr", {}, ...row.slice(0, MOST_ROWS).map(cell(r))));
  const cut =
    rows.length > MOST_ROWS || rows[0].length > MOST_ROWS ? `, top left of ${rows.length}×${rows[0].length}` : "";
  return element("figure", {}, element("figcaption", {}, title + cut), element("table", {}, ...drawn));
}

function witnessOf({ example, panels, notes, evidence }) {
  const isMarked = panels.flat().some((panel) => panel.marked.length);
  const told = ([name, text]) => element("li", {}, element("strong", {}, name), ` ${text}`);
  return [
    element("h3", {}, `Smallest example: ${example}`),
    ...panels.map((sideBySide) => element("div", { className: "lattices" }, ...sideBySide.map(lattice))),
    ...[...(isMarked ? ["A star marks a cell that differs."] : []), ...notes].map((note) =>
      element("p", { className: "muted" }, note),
    ),
    evidence.length > 0 && element("h3", {}, "Evidence on this lattice"),
    evidence.length > 0 && element("ul", { className: "evidence" }, ...evidence.map(told)),
  ];
}

// `shown` holds `text`. Where the clipboard cannot be written, the text is left selected.
function copyable(shown, text, label) {
  const status = element("span", { className: "muted", role: "status" });
  const button = element("button", { type: "button" }, label);
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(shown);
    const isCopied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    status.textContent = ` ${isCopied ? "Copied." : "Selected, for you to copy."}`;
  });
  return [shown, element("p", {}, button, status)];
}

function pinOf(mutant) {
  const pin = data.pins[mutant.pin];
  const others = data.mutants.filter((other) => other.pin === mutant.pin && other !== mutant);
  return [
    element("h3", {}, `A test to paste, in ${pin.folder}/`),
    element("p", { className: "muted" }, data.pinWarning),
    ...copyable(element("pre", { innerHTML: pin.lines.join("\n") }), pin.text, "Copy the test"),
    others.length > 0 &&
      element("p", {}, "It also kills", ...others.flatMap((other) => [" ", mutantLink(other, {}, other.id)])),
  ];
}

function assertionOf({ assertion: [place, text] }) {
  return [
    element("h3", {}, `An assert to add ${place}`),
    element("p", { className: "muted" }, data.pinWarning),
    ...copyable(element("pre", {}, text), text, "Copy the assert"),
  ];
}

function commandOf({ command }) {
  return [
    element("h3", {}, "This fails with the edit, and passes without it"),
    ...copyable(element("pre", {}, command), command, "Copy the pytest command"),
  ];
}

function stepOf({ step: [purpose, command] }) {
  return [
    element("h3", {}, "What to do next"),
    element("p", { className: "muted" }, sentence(purpose)),
    ...copyable(element("pre", {}, command), command, "Copy the command"),
  ];
}

function killerTag(mutant, check) {
  const { name } = data.checks[check];
  const isIntended = mutant.intended?.includes(name);
  return tag(
    mutant.sole === check ? "sole" : isIntended ? "killed" : "plain",
    `${isIntended ? "★ " : ""}${name}${mutant.sole === check ? " alone" : ""}`,
  );
}

function checksOf(title, checks, mutant) {
  const list = element("ul", {});
  const told = new Map(mutant.evidence.map(([check, ...rest]) => [check, rest]));
  const draw = (check) => {
    const [failure, examples] = told.get(check) ?? [];
    const { name } = data.checks[check];
    const remarks = [
      mutant.intended?.includes(name) && tag("killed", "★ meant to kill it"),
      mutant.sole === check && tag("sole", "the only one"),
    ];
    const took = examples ? `, on example ${examples[0]} of ${examples[1]} ` : " ";
    return element("li", {}, name + took, ...remarks, failure && element("pre", {}, failure));
  };
  paged(list, checks, draw, 12, (button) => element("li", {}, button));
  return checks.length ? [element("h3", {}, `${title} ${counted(checks.length, data.noun)}`), list] : [];
}

function detailsOf(mutant) {
  const neighbours = data.mutants.filter(
    (other) => other.file === mutant.file && other.line === mutant.line && other !== mutant,
  );
  const neighbour = (other) =>
    mutantLink(
      other,
      { className: "entry" },
      element("span", { className: "head" }, tag(other.verdict), other.id),
      briefDiffOf(other),
    );
  const about = [mutant.function, mutant.description].filter(Boolean).map((text) => ` · ${text}`);
  return [
    element("h2", {}, mutant.age && tag(mutant.age), tag(mutant.verdict), " ", mutant.id),
    element("p", { className: "muted" }, link({ view: "source" }, {}, placeOf(mutant)), ...about),
    diffOf(mutant.diff),
    element("p", {}, sentence(mutant.account)),
    mutant.intended &&
      mutant.verdict !== "killed" &&
      element("p", {}, `It was meant for ${mutant.intended.join(" and ")}.`),
    mutant.reason && element("p", {}, `Accepted because: ${mutant.reason}`),
    mutant.noPin && element("p", { className: "muted" }, sentence(mutant.noPin)),
    ...(mutant.witness ? witnessOf(mutant.witness) : []),
    ...(mutant.assertion ? assertionOf(mutant) : []),
    ...("pin" in mutant ? pinOf(mutant) : []),
    ...(mutant.step ? stepOf(mutant) : []),
    ...checksOf(data.isFull ? "Killed by" : "First killed by", checksIn(mutant.killers), mutant),
    ...(mutant.command ? commandOf(mutant) : []),
    ...(mutant.verdict === "killed" ? [] : checksOf("Run by", checksIn(mutant.ran), mutant)),
    ...(neighbours.length ? [element("h3", {}, "Also on this line"), ...neighbours.map(neighbour)] : []),
  ].filter(isShown);
}
