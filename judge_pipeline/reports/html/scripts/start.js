// Wiring the parts together.

function draw() {
  const view = currentView();
  const rows = matchingRows(view);
  drawControls(view);
  drawTable(view, rows);
  drawRow(view, rows);
}

function goTo(section) {
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

setUpTable();
setUpRow();
setUpLabelling();
byId("export").onclick = exportView;

// A link to rows replaces the view. One to a part of the page leaves it as it is.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a.rows, nav a");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (link.matches(".rows")) visit(link.getAttribute("href"));
  goTo(byId(link.matches(".rows") ? "rows" : link.hash.slice(1)));
});
addEventListener("popstate", draw);

// The table's header stays just below the bar at the top, whose height depends on the names in it.
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--bar", `${target.offsetHeight}px`);
}).observe(document.querySelector("nav"));

draw();
if (location.hash.includes("=")) byId("rows").scrollIntoView();
