// One mutant in full, beside whichever view is on show.

const MOST_ROWS = 24;

function lattice({ title, rows, marked }) {
  const differing = new Set(marked.map(String));
  const cell = (r) => (value, c) => (differing.has(`${r},${c}`) ? td("marked", `${value}*`) : td("", value));
  const drawn = rows.slice(0, MOST_ROWS).map((row, r) => tr(row.slice(0, MOST_ROWS).map(cell(r))));
  const cut =
    rows.length > MOST_ROWS || rows[0].length > MOST_ROWS ? `, top left of ${rows.length}×${rows[0].length}` : "";
  return plain("figure", plain("figcaption", title + cut), plain("table", drawn));
}

function witnessOf({ example, panels, notes, evidence }) {
  const isMarked = panels.flat().some((panel) => panel.marked.length);
  const told = ([name, text]) => li(plain("strong", name), ` ${text}`);
  return [
    h3(`Smallest example: ${example}`),
    panels.map((sideBySide) => div("lattices", sideBySide.map(lattice))),
    isMarked && muted("A star marks a cell that differs."),
    notes.map((note) => muted(note)),
    evidence.length > 0 && [h3("Evidence on this lattice"), styled("ul", "evidence", evidence.map(told))],
  ];
}

// Where the clipboard cannot be written, the text is left selected.
function copyable(text, label, shown = pre(text)) {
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
  return [shown, p(button, status)];
}

function pinOf(mutant) {
  const pin = data.pins[mutant.pin];
  const others = data.mutants.filter((other) => other.pin === mutant.pin && other !== mutant);
  const links = others.map((other) => [" ", mutantLink(other, {}, other.id)]);
  return [
    h3(`A test to paste, in ${pin.folder}/`),
    muted(data.pinWarning),
    copyable(pin.text, "Copy the test", element("pre", { innerHTML: pin.lines.join("\n") })),
    others.length > 0 && p("It also kills", links),
  ];
}

function assertionOf([place, text]) {
  return [h3(`An assert to add ${place}`), muted(data.pinWarning), copyable(text, "Copy the assert")];
}

function commandOf(command) {
  return [h3("This fails with the edit, and passes without it"), copyable(command, "Copy the pytest command")];
}

function stepOf([purpose, command]) {
  return [h3("What to do next"), muted(sentence(purpose)), copyable(command, "Copy the command")];
}

function killerTag(mutant, check) {
  const { name } = data.checks[check];
  const isIntended = mutant.intended?.includes(name);
  const isSole = mutant.sole === check;
  const text = `${isIntended ? "★ " : ""}${name}${isSole ? " alone" : ""}`;
  return tag(isSole ? "sole" : isIntended ? "killed" : "plain", text);
}

function checksOf(title, checks, mutant) {
  const list = plain("ul");
  const told = new Map(mutant.evidence.map(([check, ...rest]) => [check, rest]));
  const draw = (check) => {
    const [failure, examples] = told.get(check) ?? [];
    const { name } = data.checks[check];
    const remarks = [
      mutant.intended?.includes(name) && tag("killed", "★ meant to kill it"),
      mutant.sole === check && tag("sole", "the only one"),
    ];
    const took = examples ? `, on example ${examples[0]} of ${examples[1]} ` : " ";
    return li(name + took, remarks, failure && pre(failure));
  };
  paged(list, checks, draw, 12, li);
  return checks.length > 0 && [h3(`${title} ${counted(checks.length, data.noun)}`), list];
}

function neighboursOf(mutant) {
  const others = data.mutants.filter((other) => placeOf(other) === placeOf(mutant) && other !== mutant);
  const entry = (other) =>
    mutantLink(other, { className: "entry" }, span("head", tag(other.verdict), other.id), briefDiffOf(other));
  return others.length > 0 && [h3("Also on this line"), others.map(entry)];
}

function detailsOf(mutant) {
  const about = [mutant.function, mutant.description].filter(Boolean).map((text) => ` · ${text}`);
  const isKilled = mutant.verdict === "killed";
  return [
    h2(mutant.age && tag(mutant.age), tag(mutant.verdict), " ", mutant.id),
    muted(link({ view: "source" }, {}, placeOf(mutant)), about),
    diffOf(mutant.diff),
    p(sentence(mutant.account)),
    mutant.intended && !isKilled && p(`It was meant for ${mutant.intended.join(" and ")}.`),
    mutant.reason && p(`Accepted because: ${mutant.reason}`),
    mutant.noPin && muted(sentence(mutant.noPin)),
    mutant.witness && witnessOf(mutant.witness),
    mutant.assertion && assertionOf(mutant.assertion),
    "pin" in mutant && pinOf(mutant),
    mutant.step && stepOf(mutant.step),
    checksOf(data.isFull ? "Killed by" : "First killed by", checksIn(mutant.killers), mutant),
    mutant.command && commandOf(mutant.command),
    !isKilled && checksOf("Run by", checksIn(mutant.ran), mutant),
    neighboursOf(mutant),
  ];
}
