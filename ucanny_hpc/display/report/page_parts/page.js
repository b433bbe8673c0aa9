"use strict";

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS(document.querySelector("svg").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function roundTicks(from, to, most) {
  const power = 10 ** Math.floor(Math.log10((to - from) / most));
  const step = power * [1, 2, 5, 10].find((factor) => (to - from) / (power * factor) <= most);
  const ticks = [];
  for (let k = Math.ceil(from / step); k * step <= to; k++) ticks.push(+(k * step).toPrecision(12));
  return ticks;
}

function drawHistogram(parent, { from, to, counts, merged = [], marks = {} }, axis, width) {
  const [top, base] = [34, 144];
  const svg = draw(parent, "svg", { class: "chart", viewBox: `0 0 ${width} 182`, role: "img", "aria-label": axis });
  const marked = Object.values(marks).flat();
  const [left, right] = [Math.min(from, ...marked), Math.max(to, ...marked)];
  const x = (value) => 16 + ((width - 32) * (value - left)) / (right - left);
  const pitch = (x(to) - x(from)) / counts.length;
  const tallest = Math.max(...counts);
  for (const [kind, heights] of Object.entries({ all: counts, merged })) {
    heights.forEach((count, bin) => {
      const height = count && Math.max(((base - top) * count) / tallest, 1.5);
      const bar = { class: kind, x: x(from) + bin * pitch + 0.5, y: base - height, width: Math.max(pitch - 1, 1), height };
      draw(draw(svg, "rect", bar), "title", {}, count);
    });
  }
  if (merged.length) draw(svg, "text", { class: "merged", x: width / 2, y: 14 }, "merged samples in orange");
  draw(svg, "path", { d: `M${x(left)} ${base}H${x(right)}` });
  for (const tick of roundTicks(left, right, width / 70)) {
    draw(svg, "path", { d: `M${x(tick)} ${base}v4` });
    draw(svg, "text", { x: x(tick), y: base + 17 }, tick);
  }
  draw(svg, "text", { x: width / 2, y: base + 34 }, axis);
  for (const [name, mark] of Object.entries(marks).filter(([, mark]) => mark.length)) {
    const [lower, estimate, upper] = mark.map(x);
    draw(svg, "path", { class: "mark", d: `M${lower} 20v8m0-4H${upper}m0-4v8` });
    draw(svg, "circle", { cx: estimate, cy: 24, r: 3 });
    draw(svg, "text", { x: estimate, y: 14 }, name);
  }
}

function makeSortable(table) {
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  table.tHead.addEventListener("click", (event) => {
    const heading = event.target.closest("th:has(button)");
    if (!heading) return;
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";

    const body = table.tBodies[0];
    const entries = [...body.rows].map((row) => {
      const text = row.cells[heading.cellIndex].textContent.trim();
      const number = heading.matches(".number") ? parseFloat(text) : Number(text);
      return { row, text, number, blank: text === "" || text === "-" };
    });
    entries.sort((a, b) => a.blank - b.blank || direction * (a.number - b.number || byText(a.text, b.text)));
    body.replaceChildren();
    for (const { row } of entries) body.append(row);
    table.parentElement.scrollTop = 0;
  });
}

function describeLayer(detail, table, row) {
  const cell = (name) => row.querySelector(`.${name}`).textContent;
  const { axis, units, percent } = table.dataset;
  const { values, regions } = JSON.parse(row.dataset.charts);
  const [title, remarks, charts] = detail.children;
  title.textContent = `Layer ${row.dataset.layer}${values ? `: ${cell("estimate")} ${units}, u = ${cell("u")}` : ""}`;
  remarks.textContent = [
    cell("lower") !== "-" && `${percent} interval [${cell("lower")}, ${cell("upper")}].`,
    row.dataset.failures && `Samples: ${cell("detection")} matched, ${row.dataset.failures}.`,
    row.querySelector(".flags").title,
  ].filter(Boolean).join(" ");
  charts.replaceChildren();
  const width = values && regions ? 370 : 760;
  if (values) drawHistogram(charts, values, axis, width);
  if (regions) drawHistogram(charts, regions, "Pixel count of the holding region", width);
}

function makeExplorer(section) {
  const [map, table, zoom] = [".map", ".layers", ".zoom"].map((name) => section.querySelector(name));
  const whole = map.getAttribute("viewBox");
  const [, , width, height] = whole.split(" ").map(Number);

  function frame() {
    const outline = zoom.checked && map.querySelector(".selected");
    const box = outline && outline.getBBox();
    const share = box?.width ? Math.min(4 * Math.max(box.width / width, box.height / height), 1) : 1;
    const around = (start, size, full) => start + (size - share * full) / 2;
    map.classList.toggle("zoomed", share < 1);
    map.setAttribute("viewBox", share < 1
      ? `${around(box.x, box.width, width)} ${around(box.y, box.height, height)} ${share * width} ${share * height}`
      : whole);
  }

  function select(layer) {
    for (const element of section.querySelectorAll(".selected")) element.classList.remove("selected");
    for (const element of section.querySelectorAll(`[data-layer="${layer}"]`)) element.classList.add("selected");
    describeLayer(section.querySelector(".detail"), table, table.querySelector(".selected"));
    frame();
  }

  zoom.addEventListener("change", frame);
  section.querySelector(".show-outlines").addEventListener("change", (event) => {
    map.classList.toggle("bare", !event.target.checked);
  });
  if (!table) return;
  map.addEventListener("click", ({ target }) => {
    if (!target.dataset.layer) return;
    select(target.dataset.layer);
    table.parentElement.scrollTop = table.querySelector(".selected").offsetTop - 120;
  });
  table.tBodies[0].addEventListener("focusin", ({ target }) => select(target.closest("tr").dataset.layer));
  select((table.querySelector("tbody tr:has(svg)") ?? table.tBodies[0].rows[0]).dataset.layer);
}

document.querySelectorAll(".sortable").forEach(makeSortable);
document.querySelectorAll(".explorer").forEach(makeExplorer);
for (const holder of document.querySelectorAll("[data-chart]")) {
  const chart = JSON.parse(holder.dataset.chart);
  drawHistogram(holder, chart, chart.axis, 540);
}
