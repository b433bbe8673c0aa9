// A sortable table that holds one page of its rows at a time, and all of them on paper.

const PAGE_ROWS = 200;
const byText = new Intl.Collator("en", { numeric: true }).compare;

class Table {
  // `key(index, column)` is what a cell sorts by, or null; `fill(row, index)` fills an empty row.
  constructor(element, count, key, fill) {
    Object.assign(this, { element, key, fill, start: 0, order: [...Array(count).keys()] });
    this.scroller = element.parentElement;
    this.pager = this.scroller.nextElementSibling;
    this.headings = [...element.tHead.rows[0].cells];
    element.tHead.addEventListener("click", ({ target }) => target.closest("button") && this.sort(target.closest("th")));
    const [earlier, later] = this.pager.querySelectorAll("button");
    earlier.addEventListener("click", () => this.turnTo(this.start - PAGE_ROWS));
    later.addEventListener("click", () => this.turnTo(this.start + PAGE_ROWS));
    this.pager.hidden = count <= PAGE_ROWS;
  }

  sort(heading) {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of this.headings) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const keys = [...this.order.keys()].map((index) => this.key(index, heading.cellIndex));
    const compare = (a, b) => (Number.isNaN(a - b) ? byText(a, b) : a - b);
    this.order.sort((a, b) => (keys[a] === null) - (keys[b] === null) || direction * compare(keys[a], keys[b]) || a - b);
    this.turnTo(0);
  }

  turnTo(start) {
    this.start = start;
    this.show();
    this.scroller.scrollTop = 0;
  }

  show(everything = false) {
    const { order, start } = this;
    const rows = document.createDocumentFragment();
    for (const index of everything ? order : order.slice(start, start + PAGE_ROWS)) rows.append(this.row(index));
    this.element.tBodies[0].replaceChildren(rows);
    const [earlier, place, later] = this.pager.children;
    const last = Math.min(start + PAGE_ROWS, order.length);
    place.textContent = `${(start + 1).toLocaleString("en")} to ${last.toLocaleString("en")} of ${order.length.toLocaleString("en")}`;
    [earlier.disabled, later.disabled] = [start === 0, last === order.length];
  }

  row(index) {
    const row = document.createElement("tr");
    row.dataset.index = index;
    for (const heading of this.headings) row.insertCell().className = heading.className;
    this.fill(row, index);
    return row;
  }

  refresh(index) {
    this.element.querySelector(`[data-index="${index}"]`)?.replaceWith(this.row(index));
  }

  // Scrolls the table alone, so that the picture stays where it is.
  reveal(index) {
    const place = this.order.indexOf(index);
    const start = place - (place % PAGE_ROWS);
    if (start !== this.start) this.turnTo(start);
    const { offsetTop, offsetHeight } = this.element.tBodies[0].rows[place - start];
    const { scrollTop, clientHeight } = this.scroller;
    const least = offsetTop + offsetHeight - clientHeight;
    this.scroller.scrollTop = Math.min(Math.max(scrollTop, least), offsetTop - this.element.tHead.offsetHeight);
  }
}
