// Brings the page to life.

const shared = JSON.parse(document.getElementById("shared").textContent);
const all = (selector) => [...document.querySelectorAll(selector)];
const review = new Review();
const explorers = all(".explorer").map((section) => new Explorer(section, review));

for (const explorer of explorers) {
  const fold = explorer.section.closest("details");
  if (fold) fold.addEventListener("toggle", () => fold.open && explorer.open());
  else explorer.open();
}
for (const link of all(".thumbnails a[href]")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).parentElement.open = true));
}

const sizeCharts = all("[data-chart]").map((holder) => {
  const redraw = () => drawHistogram(holder, JSON.parse(holder.dataset.chart));
  whenResized(holder, redraw);
  return redraw;
});

const overviews = all(".overview").map((element) => {
  const cells = JSON.parse(element.dataset.cells);
  const fill = (row, index) => cells[index].forEach(([text], column) => (row.cells[column].textContent = text));
  const table = new Table(element, cells.length, (index, column) => cells[index][column][1], fill);
  table.show();
  return table;
});

for (const button of all(".save-review")) button.addEventListener("click", () => review.save());
for (const button of all(".save-table")) button.addEventListener("click", () => saveTable(explorers.map(({ data }) => data), review));

// A key acts on the case that fills most of the screen, so never on one that is out of sight.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const inSight = ({ section, viewer }) => {
    const { top, bottom } = section.getBoundingClientRect();
    return viewer && !section.closest("details:not([open])") ? Math.min(bottom, innerHeight) - Math.max(top, 0) : 0;
  };
  const [explorer] = explorers.filter((each) => inSight(each) > 0).sort((a, b) => inSight(b) - inSight(a));
  if (explorer?.press(event.key.toLowerCase(), event.target)) event.preventDefault();
});

let closedFolds = [];
addEventListener("beforeprint", () => {
  closedFolds = all("details:not([open])");
  for (const fold of closedFolds) fold.open = true;
  for (const explorer of explorers) {
    explorer.open();
    explorer.layOut(true);
  }
  for (const table of overviews) table.show(true);
  for (const redraw of sizeCharts) redraw();
});
addEventListener("afterprint", () => {
  for (const explorer of explorers) explorer.layOut(false);
  for (const table of overviews) table.show();
  for (const fold of closedFolds) fold.open = false;
});
