// What each test or invariant is worth.

const ORDERS = {
  alone: (one, other) => other.alone - one.alone || other.kills - one.kills,
  kills: (one, other) => other.kills - one.kills,
  fewest: (one, other) => one.kills - other.kills,
  suite: () => 0,
};

function drawWorth(section, { words = "", order }) {
  const hasProperties = data.checks.some((check) => check.median !== null);
  const draw = ({ name, kills, alone, median, worth }) => {
    const column = element("a", { href: address({ view: "matrix", checks: name, rows: "source" }) }, name);
    const cells = [column, kills, alone, ...(hasProperties ? [median ?? ""] : []), worth];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  };
  const checks = data.checks.filter((check) => fits(check.name, words)).sort(ORDERS[order]);
  const body = section.querySelector("tbody");
  section.querySelector(".median").hidden = !hasProperties;
  body.replaceChildren();
  paged(body, checks, draw, 200, (button) => element("tr", {}, element("td", {}, button)));
}
