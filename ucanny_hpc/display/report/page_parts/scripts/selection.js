// What the page says of one object: its row, its result in words, and its charts.

function flagsOf(objects, index) {
  return objects.flags[index].split(" ").filter(Boolean);
}

function textsOf(objects, index) {
  const [estimate, u, lower, upper, error, found, percent] = objects.texts[index];
  return { estimate, u, error, found, percent, interval: lower === "-" ? lower : `${lower} to ${upper}` };
}

function sortKey(objects, index, column) {
  const names = ["layer", "centroid_x", "centroid_y", "estimate", "u", "percent", "lower", "detection", "flags"];
  const key = objects[names[column]][index];
  return key === "" || (names[column] === "detection" && objects.state[index] === "cut") ? null : key;
}

function fillRow(row, objects, index, rejected) {
  const { estimate, u, percent, interval, found } = textsOf(objects, index);
  const position = ["centroid_x", "centroid_y"].map((name) => objects[name][index]?.toFixed(0));
  const texts = [objects.layer[index], ...position, estimate, u, percent, interval, found.replace("%", "")];
  texts.forEach((text, column) => (row.cells[column].textContent = text));
  row.classList.toggle("rejected", rejected);
  for (const flag of [...flagsOf(objects, index), ...(rejected ? ["rejected"] : [])]) {
    const look = { className: `flag ${flag}`, textContent: flag, title: shared.meanings[flag] ?? "" };
    row.lastChild.append(Object.assign(document.createElement("span"), look));
  }
}

function describe({ objects, shownUnits }, index) {
  const { estimate, u, percent, interval, error, found } = textsOf(objects, index);
  const failures = ["open", "merged", "split"]
    .filter((name) => objects[`${name}_rate`][index] > 0)
    .map((name) => `, ${name} in ${+(100 * objects[`${name}_rate`][index]).toPrecision(3)}%`);
  const measured = estimate !== "-";
  const sentences = [
    ...flagsOf(objects, index).map((flag) => shared.meanings[flag].replace(/^[a-z](?! )/, (letter) => letter.toUpperCase())),
    interval !== "-" && `${shared.percent} interval ${interval}`,
    objects.state[index] !== "cut" && failures.length && `Found in ${found} of samples${failures.join("")}`,
    objects.parent_layer[index] && `Inside object ${objects.parent_layer[index]}`,
    error !== "-" && `Monte Carlo error ${error}`,
  ];
  return {
    title: `Object ${objects.layer[index]}: ${measured ? `${estimate} ${shownUnits}, u = ${u} (${percent}%)` : "not measured"}`,
    remarks: sentences.filter(Boolean).map((sentence) => `${sentence}.`).join(" "),
  };
}

function drawCharts(holder, { objects, axis, depth }, index) {
  const [{ values, regions }, profile] = [objects.histograms[index], objects.profile[index]];
  const marks = { "": ["lower", "estimate", "upper"].map((name) => objects[name][index]) };
  const charts = [
    values && ((place) => drawHistogram(place, { ...values, marks, axis, unit: "Samples" })),
    profile && ((place) => drawProfile(place, profile, depth, objects.edge[index])),
    regions && ((place) => drawHistogram(place, { ...regions, axis: "Region that holds it (pixels)", unit: "Samples" })),
  ].filter(Boolean);
  holder.replaceChildren(...charts.map(() => document.createElement("div")));
  charts.forEach((chart, place) => chart(holder.children[place]));
}
