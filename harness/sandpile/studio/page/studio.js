// Shows what the address says, however it came to say it.
import * as address from "./address.js";
import * as edition from "./edition.js";
import * as growth from "./growth.js";

const views = { edition, growth };
const everyField = [...edition.fields, ...growth.fields];
let isLoaded = false;

const keepInAddress = () => address.write({ ...edition.values(), ...growth.values() });

function show() {
  const view = address.view();
  // An address decides its own view's fields. The other views keep theirs, so that Back loses nothing.
  if (!isLoaded) {
    address.readInto(everyField);
    if (!address.holds(edition.fields)) edition.takeOpeningRecipe();
    edition.takeTypedRecipe();
  } else if (views[view] && address.differsFrom(views[view].values())) {
    address.readInto(views[view].fields);
    if (view === "edition") edition.takeTypedRecipe();
  }
  isLoaded = true;
  keepInAddress();
  for (const section of document.querySelectorAll("[data-view]")) section.hidden = section.dataset.view !== view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  document.title = `${document.querySelector("[aria-current]").textContent} · Topple by Proof studio`;
  if (view !== "growth") growth.pause();
  views[view]?.show();
}

addEventListener("input", keepInAddress);
addEventListener("popstate", show);
// A browser puts its own memory of the fields back just before this.
addEventListener("pageshow", () => {
  isLoaded = false;
  show();
});
