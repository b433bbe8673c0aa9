// One case's picture, table and selection, and the keys that work them.

const PAN_STEP = 60;

class Explorer {
  constructor(section, review) {
    Object.assign(this, { section, review });
  }

  // A sweep's cases are read only when they are first needed.
  get data() {
    return (this.parsed ??= JSON.parse(this.section.querySelector("script").textContent));
  }

  find(selector) {
    return this.section.querySelector(selector);
  }

  isRejected(index) {
    return this.review.has(this.data.study, this.data.objects.layer[index]);
  }

  open() {
    if (this.viewer) return;
    const { objects } = this.data;
    const overlay = new Overlay(this.data, (index) => (this.isRejected(index) ? "rejected" : objects.state[index]));
    const indices = [...objects.layer.keys()];
    this.flagged = indices.filter((index) => objects.state[index] === "flagged");
    this.flagged.sort((a, b) => (objects.percent[b] ?? 1e9) - (objects.percent[a] ?? 1e9));
    this.viewer = new Viewer(this.find(".viewer"), this.data, overlay, (index) => this.select(index));
    this.section.addEventListener("click", ({ target }) => this.press(target.closest("[data-key]")?.dataset.key));
    if (!indices.length) return;

    this.table = new Table(this.find(".objects"), indices.length, (index, column) => sortKey(objects, index, column), (row, index) => {
      fillRow(row, objects, index, this.isRejected(index));
      row.classList.toggle("selected", index === this.selected);
    });
    this.table.show();
    this.find("tbody").addEventListener("click", ({ target }) => {
      const row = target.closest("tr");
      if (row) this.select(+row.dataset.index);
    });
    for (const key of "np") this.find(`[data-key="${key}"]`).disabled = !this.flagged.length;
    this.select(Math.max(objects.state.indexOf("good"), 0));
    whenResized(this.find(".viewer"), () => drawCharts(this.find(".charts"), this.data, this.selected));
  }

  select(index, closeUp = false) {
    const before = this.selected;
    this.selected = this.viewer.selected = index;
    this.table.refresh(before);
    this.table.refresh(index);
    this.table.reveal(index);
    const { title, remarks } = describe(this.data, index);
    const place = this.flagged.indexOf(index) + 1;
    this.find(".selection h3").textContent = title + (this.isRejected(index) ? ", rejected" : "");
    this.find(".selection p").textContent = (place ? `Flagged ${place} of ${this.flagged.length}. ` : "") + remarks;
    this.find(".reject span").textContent = this.isRejected(index) ? "Restore" : "Reject";
    drawCharts(this.find(".charts"), this.data, index);
    this.viewer.show(index, closeUp);
    this.viewer.moveTo(this.viewer.view);
  }

  stepThroughFlagged(step) {
    const { flagged } = this;
    const place = flagged.indexOf(this.selected);
    if (flagged.length) this.select(flagged.at((place < 0 ? Math.min(step, 0) : place + step) % flagged.length), true);
  }

  stepThroughTable(step) {
    const { order } = this.table;
    this.select(order[Math.min(Math.max(order.indexOf(this.selected) + step, 0), order.length - 1)]);
  }

  toggleRejection() {
    this.review.toggle(this.data.study, this.data.objects.layer[this.selected]);
    this.select(this.selected);
  }

  toggleOutlines() {
    this.find('[data-key="o"]').ariaPressed = this.viewer.outlines = !this.viewer.outlines;
    this.viewer.paint();
  }

  // Returns whether the key means anything where the focus is.
  press(key, focus) {
    const { viewer, table } = this;
    const actions = {
      "+": () => viewer.zoom(2),
      "=": () => viewer.zoom(2),
      "-": () => viewer.zoom(0.5),
      0: () => viewer.zoom(0),
      o: () => this.toggleOutlines(),
      ...(table && {
        n: () => this.stepThroughFlagged(1),
        p: () => this.stepThroughFlagged(-1),
        x: () => this.toggleRejection(),
        z: () => this.select(this.selected, true),
      }),
      ...(focus === viewer.element && viewer.zoomed && {
        arrowleft: () => viewer.pan(-PAN_STEP, 0),
        arrowright: () => viewer.pan(PAN_STEP, 0),
        arrowup: () => viewer.pan(0, -PAN_STEP),
        arrowdown: () => viewer.pan(0, PAN_STEP),
      }),
      ...(table?.scroller.contains(focus ?? null) && {
        arrowup: () => this.stepThroughTable(-1),
        arrowdown: () => this.stepThroughTable(1),
      }),
    };
    actions[key]?.();
    return key in actions;
  }

  layOut(onPaper) {
    this.viewer?.resize(onPaper ? PAPER : undefined);
    this.table?.show(onPaper);
  }
}
