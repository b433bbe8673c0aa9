// The review, and the files that the page saves. Both cover all of the page's cases.

const CSV_COLUMNS = ["layer", "parent_layer", "centroid_y", "centroid_x", "estimate", "u", "lower", "upper", "estimate_error", "detection", "flags"];

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // The apostrophe keeps a spreadsheet from running the text as a formula.
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveCsv(name, rows) {
  const text = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = name;
  link.click();
}

class Review {
  constructor() {
    this.rejected = new Set(); // of "study layer"
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  has(study, layer) {
    return this.rejected.size > 0 && this.rejected.has(`${study} ${layer}`);
  }

  toggle(study, layer) {
    if (!this.rejected.delete(`${study} ${layer}`)) this.rejected.add(`${study} ${layer}`);
    this.note(true);
  }

  save() {
    saveCsv("review.csv", [["study", "layer", "reason"], ...[...this.rejected].map((entry) => [...entry.split(" "), ""])]);
    this.note(false);
  }

  note(unsaved) {
    this.unsaved = unsaved;
    const text = `${this.rejected.size.toLocaleString("en")} rejected, ${unsaved ? "not yet saved" : "saved"}.`;
    for (const element of document.querySelectorAll(".rejections")) element.textContent = text;
  }
}

function saveTable(cases, review) {
  const rows = cases.flatMap(({ study, case: name, image, measure, units, objects }) =>
    objects.layer.map((layer, index) => [
      study, name, image, ...CSV_COLUMNS.map((column) => objects[column][index]),
      measure, units, review.has(study, layer) ? "rejected in review" : "",
    ]));
  saveCsv("objects.csv", [["study", "case", "image", ...CSV_COLUMNS, "measure", "units", "left_out"], ...rows]);
}
