// A mutant's edit as a diff, with the part that changes marked.

// The lines of a text of which `changed` is to be marked, each without its first `indent` characters.
function markedLines(className, [before, changed, after], indent) {
  let start = 0;
  return (before + changed + after).split("\n").map((line) => {
    const [from, to] = [before.length, before.length + changed.length].map((offset) =>
      clamp(offset - start, indent, line.length),
    );
    start += line.length + 1;
    // Where whole lines come or go, their colour says it all.
    const mark = before || after ? to > from && plain("mark", line.slice(from, to)) : line.slice(from, to);
    return span(className, line.slice(indent, from), mark, line.slice(Math.max(from, to)));
  });
}

function diffOf([above, before, old, added, after, below]) {
  const parts = [
    ["", [above, "", ""]],
    ["removed", [before, old, after]],
    ["added", [before, added, after]],
    ["", [below, "", ""]],
  ];
  const shown = parts.filter(([, texts]) => texts.join(""));
  const lines = shown.flatMap(([, texts]) => texts.join("").split("\n")).filter((line) => line.trim());
  const indent = Math.min(...lines.map((line) => line.search(/\S/)));
  const marked = shown.map(([className, texts]) => markedLines(className, texts, indent));
  return span("diff", marked);
}

const briefDiffOf = (mutant) => diffOf(["", ...mutant.edit, ""]);
const summaryOf = (mutant) => [briefDiffOf(mutant), span("account", mutant.brief ?? sentence(mutant.account))];
