// The picture, with zoom, pan and a scale bar.

const MOST_SCALE = 64;
const PAPER = { width: 660, height: 520, density: 2.5, paper: true }; // as in print.css
const CLOSE_UP_PIXELS = 48;
const REST_MS = 120;

class Viewer {
  constructor(element, { picture, frame, pixel }, overlay, onPick) {
    Object.assign(this, { element, frame, pixel, overlay, onPick, outlines: true, pointers: new Map() });
    this.image = document.getElementById("pictures").children[picture];
    [this.lower, this.upper] = element.querySelectorAll("canvas");
    this.listen();
    this.resize();
    if (!this.image.complete) this.image.addEventListener("load", () => this.paint());
    whenResized(element, () => this.resize());
  }

  resize({ width, height, density, paper } = { width: this.element.clientWidth, height: this.element.clientHeight, density: devicePixelRatio }) {
    if (!width || (width === this.width && height === this.height && paper === this.paper)) return;
    const [left, top, right, bottom] = this.frame;
    const kept = this.zoomed && !paper ? this.view : { x: 0, y: 0, scale: 0 };
    Object.assign(this, { width, height, density, paper, leastScale: Math.min(width / (right - left), height / (bottom - top)) });
    for (const canvas of [this.lower, this.upper]) Object.assign(canvas, { width: width * density, height: height * density });
    this.view = this.bounded(kept);
    this.paint();
  }

  get zoomed() {
    return this.view?.scale > this.leastScale;
  }

  bounded({ x, y, scale }) {
    scale = Math.max(Math.min(scale, MOST_SCALE), this.leastScale);
    const [left, top, right, bottom] = this.frame;
    // Close up, a point at the frame can be brought almost to the middle.
    const place = (at, from, to, span) => {
      const play = Math.max(to - from - span, 0) / 2 + (span / 2) * (1 - this.leastScale / scale);
      const centred = (from + to - span) / 2;
      return Math.min(Math.max(at, centred - play), centred + play);
    };
    return { x: place(x, left, right, this.width / scale), y: place(y, top, bottom, this.height / scale), scale };
  }

  moveTo(view) {
    this.view = this.bounded(view);
    this.pending ??= requestAnimationFrame(() => this.paint(true));
  }

  zoom(factor, across = this.width / 2, down = this.height / 2) {
    const { x, y, scale } = this.view;
    const next = this.bounded({ x, y, scale: scale * factor }).scale;
    this.moveTo({ x: x + across / scale - across / next, y: y + down / scale - down / next, scale: next });
  }

  pan(across, down) {
    const { x, y, scale } = this.view;
    this.moveTo({ x: x + across / scale, y: y + down / scale, scale });
  }

  // Centres an object: close up, or at the present zoom if it is out of sight.
  show(index, closeUp) {
    const { left, top, right, bottom, size } = this.overlay.shapes[index];
    if (!(size > 0)) return;
    const near = Math.min(this.width, this.height) / Math.max(3 * size, CLOSE_UP_PIXELS);
    const scale = closeUp ? this.bounded({ ...this.view, scale: near }).scale : this.view.scale;
    const [x0, y0, x1, y1] = this.window();
    if (!closeUp && left >= x0 && top >= y0 && right <= x1 && bottom <= y1) return;
    this.moveTo({ x: (left + right - this.width / scale) / 2, y: (top + bottom - this.height / scale) / 2, scale });
  }

  window() {
    const { x, y, scale } = this.view;
    return [x, y, x + this.width / scale, y + this.height / scale];
  }

  cleared(canvas) {
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(canvas.width / this.width, canvas.height / this.height);
    return context;
  }

  // While the view moves, a crowd of outlines is only stretched, and is drawn again at rest.
  paint(moving = false) {
    cancelAnimationFrame(this.pending);
    clearTimeout(this.resting);
    this.pending = undefined;
    const { view, painted } = this;
    this.element.classList.toggle("zoomed", this.zoomed);
    this.element.dataset.view = JSON.stringify(view);
    this.paintPicture();
    this.paintScaleBar();
    const shown = this.outlines ? this.overlay.within(...this.window()) : [];
    if (moving && shown.length > CROWD) {
      const shift = (axis) => `${(painted[axis] - view[axis]) * view.scale}px`;
      this.upper.style.transform = `translate(${shift("x")}, ${shift("y")}) scale(${view.scale / painted.scale})`;
      this.resting = setTimeout(() => this.paint(), REST_MS);
      return;
    }
    this.upper.style.transform = "";
    this.painted = view;
    this.overlay.paint(this.cleared(this.upper), view, shown, this.paper ? undefined : this.selected);
  }

  paintPicture() {
    const [{ x, y, scale }, [left, top, right, bottom]] = [this.view, this.frame];
    const context = this.cleared(this.lower);
    context.imageSmoothingEnabled = (right - left) * scale * this.density < 2 * this.image.naturalWidth;
    context.imageSmoothingQuality = "medium";
    context.drawImage(this.image, (left - x) * scale, (top - y) * scale, (right - left) * scale, (bottom - top) * scale);
  }

  paintScaleBar() {
    const [size, units] = this.pixel;
    const most = (Math.min(this.width / 3, 170) * size) / this.view.scale;
    const power = 10 ** Math.floor(Math.log10(most));
    const length = +(power * [5, 2, 1].find((factor) => factor * power <= most * 1.001)).toPrecision(1);
    const bar = this.element.parentElement.querySelector(".scale-bar");
    bar.style.width = `${(length / size) * this.view.scale}px`;
    bar.textContent = `${length} ${length === 1 ? units.replace("pixels", "pixel") : units}`;
  }

  listen() {
    const { element, pointers } = this;
    const place = ({ clientX, clientY }) => {
      const { left, top } = element.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    element.addEventListener("wheel", (event) => {
      if (event.deltaY > 0 && !this.zoomed && !event.ctrlKey) return; // the page scrolls on
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002)), ...place(event));
    }, { passive: false });
    element.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      element.setPointerCapture(event.pointerId);
      this.travel = pointers.size ? Infinity : 0;
      pointers.set(event.pointerId, place(event));
    });
    element.addEventListener("pointermove", (event) => {
      if (!pointers.has(event.pointerId)) return;
      const [from, to] = [pointers.get(event.pointerId), place(event)];
      const other = [...pointers.values()].find((point) => point !== from);
      const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      pointers.set(event.pointerId, to);
      this.travel += apart(from, to);
      if (other) this.zoom(apart(to, other) / (apart(from, other) || 1), ...other);
      else this.pan(from[0] - to[0], from[1] - to[1]);
    });
    element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
    element.addEventListener("pointerup", (event) => {
      if (!pointers.delete(event.pointerId) || this.travel > 6) return;
      const [[across, down], { x, y, scale }] = [place(event), this.view];
      const index = this.overlay.at(x + across / scale, y + down / scale, 6 / scale);
      if (index !== undefined) this.onPick(index);
    });
  }
}
