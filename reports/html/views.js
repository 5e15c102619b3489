// The page drawn from its address. A form or a link only ever changes that.

const VIEWS = { survivors: drawSurvivors, source: drawSource, matrix: drawMatrix, worth: drawWorth };
let drawn = "";
let chosen;
let opener;

function show() {
  const wanted = state();
  const view = Object.hasOwn(VIEWS, wanted.view ?? "") ? wanted.view : data.groups.length ? "survivors" : "matrix";
  const [section, mutant] = [$(`#${view}`), byId.get(wanted.mutant)];
  const form = section.querySelector("form");
  if (view === "source" && !wanted.file) {
    wanted.file = data.files[mutant?.file ?? 0]?.path;
    history.replaceState(null, "", address(wanted));
  }
  for (const field of form.querySelectorAll("[name]")) {
    if (field.value !== (wanted[field.name] ?? "")) field.value = wanted[field.name] ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  for (const tab of document.querySelectorAll("nav a")) {
    $(`#${tab.dataset.view}`).hidden = tab.dataset.view !== view;
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
    tab.href = address({ view: tab.dataset.view, mutant: mutant?.id });
  }
  showMutant(mutant);
  const filters = Object.fromEntries(new FormData(form));
  if (drawn !== (drawn = address({ view, ...filters }))) VIEWS[view](section, filters);
  if (view === "source") showLine(mutant, filters.file);
  for (const each of document.querySelectorAll("[data-mutant]")) each.ariaCurrent = each.dataset.mutant === mutant?.id ? "true" : null;
  followFocus(mutant);
}

// The keyboard goes into the panel with a newly chosen mutant, and back to where it was when that closes.
function followFocus(mutant) {
  if (mutant && (mutant !== chosen || document.activeElement === document.body)) {
    if ($("#views").contains(document.activeElement)) opener = document.activeElement;
    $("#mutant").focus({ preventScroll: true });
  } else if (!mutant && chosen) {
    (opener?.offsetParent ? opener : $("nav [aria-current]")).focus({ preventScroll: !opener?.offsetParent });
  }
  chosen = mutant;
}

for (const form of document.querySelectorAll("form")) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    history.replaceState(null, "", address({ view: form.parentElement.id, ...Object.fromEntries(new FormData(form)), mutant: state().mutant }));
    show();
  });
}
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && chosen) location.hash = address({ ...state(), mutant: "" });
});
addEventListener("hashchange", show);
fillFiles();
show();
