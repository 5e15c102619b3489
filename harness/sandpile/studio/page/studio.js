// Shows the view that the address names.
import * as edition from "./edition.js";
import * as growth from "./growth.js";

function showView() {
  const view = ["rule", "growth"].find((name) => location.hash === `#${name}`) ?? "edition";
  for (const section of document.querySelectorAll("[data-view]")) section.hidden = section.dataset.view !== view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  if (view === "edition") edition.open();
  if (view !== "growth") growth.stop();
}

addEventListener("hashchange", showView);
showView();
