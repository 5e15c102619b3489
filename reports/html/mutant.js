// One mutant in full, beside whichever view is on show.

function diffOf(mutant) {
  const lines = mutant.diff.split("\n").filter((line) => !line.startsWith("@"));
  const kinds = { "+": "added", "-": "removed" };
  return element("pre", {}, ...lines.map((line) => element("span", { className: kinds[line[0]] ?? "" }, `${line}\n`)));
}

function lattice({ title, rows, marked }) {
  const differing = new Set(marked.map(String));
  const cell = (r) => (value, c) =>
    differing.has(`${r},${c}`) ? element("td", { className: "marked" }, `${value}*`) : element("td", {}, value);
  const drawn = rows.slice(0, 24).map((row, r) => element("tr", {}, ...row.slice(0, 24).map(cell(r))));
  const cut = rows.length > 24 || rows[0].length > 24 ? `, top left of ${rows.length}×${rows[0].length}` : "";
  return element("table", {}, element("caption", {}, title + cut), ...drawn);
}

function witnessOf({ example, panels, notes }) {
  const isMarked = panels.flat().some((panel) => panel.marked.length);
  return [
    element("h3", {}, `Smallest example: ${example}`),
    ...panels.map((sideBySide) => element("div", { className: "lattices" }, ...sideBySide.map(lattice))),
    ...[...(isMarked ? ["A star marks a cell that differs."] : []), ...notes].map((note) => element("p", {}, note)),
  ];
}

function copyButton(text, shown) {
  const button = element("button", { type: "button" }, "Copy the test");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(shown);
    const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    button.textContent = isCopied ? "Copied" : "Selected: now copy it";
  });
  return button;
}

function pinOf(mutant) {
  const pin = data.pins[mutant.pin];
  const others = data.mutants.filter((other) => other.pin === mutant.pin && other !== mutant);
  const shown = element("pre", { innerHTML: pin.lines.join("\n") });
  const links = others.flatMap((other) => [" ", link(other, {}, other.id)]);
  return [
    element("h3", {}, `A test to paste, in ${pin.folder}/`),
    element("p", { className: "muted" }, data.pinWarning),
    shown,
    copyButton(pin.text, shown),
    others.length > 0 && element("p", {}, "It also kills", ...links),
  ];
}

function checksOf(title, checks, evidence = []) {
  const list = element("ul", {});
  const told = new Map(evidence.map(([check, ...rest]) => [check, rest]));
  const draw = (check) => {
    const [failure, examples] = told.get(check) ?? [];
    const took = examples ? `, on example ${examples[0]} of ${examples[1]}` : "";
    return element("li", {}, data.checks[check].name + took, failure && element("pre", {}, failure));
  };
  paged(list, checks, draw, 10, (button) => element("li", {}, button));
  return checks.length ? [element("h3", {}, `${title} ${counted(checks.length, data.noun)}`), list] : [];
}

function showMutant(mutant) {
  const panel = $("#mutant");
  panel.hidden = !mutant;
  if (!mutant) return;
  const neighbours = data.mutants.filter((other) => other.file === mutant.file && other.line === mutant.line);
  const entry = (other) =>
    link(other, { className: "entry" }, element("code", { className: other.verdict }, MARKS[other.verdict]), " ", element("code", {}, other.edit));
  const inSource = address({ view: "source", mutant: mutant.id });
  const parts = [
    element("a", { className: "close", href: address({ ...state(), mutant: "" }), title: "Or press Escape" }, "Close"),
    element("h2", {}, element("span", { className: mutant.verdict }, `${mutant.age ?? ""} ${mutant.verdict}`.trim()), `: ${mutant.id}`),
    element("p", { className: "muted" }, element("a", { href: inSource }, placeOf(mutant)), ` ${mutant.function} · ${mutant.description}`),
    diffOf(mutant),
    element("p", {}, `${mutant.account[0].toUpperCase()}${mutant.account.slice(1)}.`),
    mutant.reason && element("p", {}, `Accepted because: ${mutant.reason}`),
    mutant.noPin && element("p", { className: "muted" }, `${mutant.noPin[0].toUpperCase()}${mutant.noPin.slice(1)}.`),
    ...(mutant.witness ? witnessOf(mutant.witness) : []),
    ...(mutant.assertion ? [element("h3", {}, `An assert to add ${mutant.assertion[0]}`), element("pre", {}, mutant.assertion[1])] : []),
    ...("pin" in mutant ? pinOf(mutant) : []),
    ...checksOf("Killed by", checksIn(mutant.killers), mutant.evidence),
    ...(mutant.verdict === "killed" ? [] : checksOf("Run by", checksIn(mutant.ran))),
    ...(mutant.accept ? [element("h3", {}, "If it is harmless"), element("pre", {}, mutant.accept)] : []),
    ...(neighbours.length > 1 ? [element("h3", {}, "On this line"), ...neighbours.map(entry)] : []),
  ];
  panel.replaceChildren(element("div", {}, ...parts));
  panel.scrollTop = 0;
}
