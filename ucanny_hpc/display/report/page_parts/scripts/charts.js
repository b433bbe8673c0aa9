// Charts are drawn at the width that they are shown at, so their lettering never shrinks.

const CHART = { height: 190, top: 36, base: 148, right: 12 };

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function roundTicks(from, to, most) {
  const power = 10 ** Math.floor(Math.log10((to - from) / most));
  const step = power * [1, 2, 5, 10, 20].find((factor) => (to - from) / (power * factor) <= most);
  const ticks = [];
  for (let k = Math.ceil(from / step); k * step <= to; k++) ticks.push(+(k * step).toPrecision(12));
  return ticks;
}

function drawAxes(holder, [x0, x1], [y0, y1], xName, yName) {
  const { height, top, base, right } = CHART;
  const width = Math.max(holder.clientWidth, 230);
  const yTicks = roundTicks(y0, y1, 4);
  const left = 12 + 7.5 * Math.max(2, ...yTicks.map((tick) => `${tick}`.length));
  holder.replaceChildren();
  const svg = draw(holder, "svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yName} by ${xName}` });
  const x = (value) => left + ((width - left - right) * (value - x0)) / (x1 - x0);
  const y = (value) => base - ((base - top) * (value - y0)) / (y1 - y0);
  for (const tick of yTicks) {
    draw(svg, "path", { class: "guide", d: `M${left} ${y(tick)}H${width - right}` });
    draw(svg, "text", { class: "end", x: left - 5, y: y(tick) + 4 }, tick);
  }
  draw(svg, "path", { d: `M${left} ${base}H${width - right}` });
  for (const tick of roundTicks(x0, x1, Math.max((width - left) / 55, 4))) {
    draw(svg, "path", { d: `M${x(tick)} ${base}v4` });
    draw(svg, "text", { x: x(tick), y: base + 17 }, tick);
  }
  draw(svg, "text", { class: "end", x: width - right, y: base + 34 }, xName);
  return { svg, x, y, width };
}

function drawHistogram(holder, { from, to, counts, merged = [], marks = {}, axis, unit }) {
  const whole = Object.entries(marks).filter(([, mark]) => !mark.includes(null));
  const marked = whole.flatMap(([, mark]) => mark);
  const range = [Math.min(from, ...marked), Math.max(to, ...marked)];
  const { svg, x, y, width } = drawAxes(holder, range, [0, Math.max(...counts)], axis, unit);
  const pitch = (x(to) - x(from)) / counts.length;
  for (const [kind, heights] of Object.entries({ all: counts, merged })) {
    heights.forEach((count, bin) => {
      const height = count && Math.max(y(0) - y(count), 2);
      const bar = { class: kind, x: x(from) + bin * pitch + 0.5, y: y(0) - height, width: Math.max(pitch - 1, 1), height };
      draw(draw(svg, "rect", bar), "title", {}, count);
    });
  }
  if (merged.length) draw(svg, "text", { class: "merged end", x: width - CHART.right, y: 14 }, "orange: merged");
  let taken = 0;
  whole.forEach(([name, mark], order) => {
    const level = 28 - 7 * (order % 2); // neighbouring intervals may overlap
    const [lower, estimate, upper] = mark.map(x);
    draw(svg, "path", { class: "mark", d: `M${lower} ${level - 3}v6m0-3H${upper}m0-3v6` });
    draw(svg, "circle", { cx: estimate, cy: level, r: 3 });
    taken = Math.max(estimate, taken + 30);
    draw(svg, "text", { x: taken, y: 14 }, name);
  });
  const named = whole.some(([name]) => name);
  draw(svg, "text", { class: "start", x: 0, y: named ? CHART.base + 34 : 14 }, named ? `\u2191 ${unit}` : unit);
}

function drawProfile(holder, { low, step, seen, fit }, depth, model) {
  const points = (levels) => levels.flatMap((level, at) => (level < 0 ? [] : [[depth[at], low + level * step]]));
  const [measured, fitted] = [points(seen), points(fit)];
  const span = (axis) => [Math.min, Math.max].map((end) => end(...[...measured, ...fitted].map((point) => point[axis])));
  const { svg, x, y, width } = drawAxes(holder, span(0), span(1), "Depth inside the outline (pixels)", "Grey level");
  draw(svg, "path", { d: `M${x(0)} ${CHART.top}V${CHART.base}`, "stroke-dasharray": "3 3" });
  for (const [at, level] of measured) draw(svg, "circle", { class: "seen", cx: x(at), cy: y(level), r: 2.2 });
  draw(svg, "text", { class: "seen start", x: 0, y: 14 }, "Grey level");
  if (!fitted.length) return;
  draw(svg, "path", { class: "fit", d: `M${fitted.map(([at, level]) => `${x(at)} ${y(level)}`).join("L")}` });
  draw(svg, "text", { class: "fit end", x: width - CHART.right, y: model.length > 14 ? 29 : 14 }, `model: ${model}`);
}

function whenResized(element, redraw) {
  let size = "";
  new ResizeObserver(() => {
    const now = `${element.clientWidth} ${element.clientHeight}`;
    if (element.clientWidth && now !== size) requestAnimationFrame(redraw);
    size = now;
  }).observe(element);
}
