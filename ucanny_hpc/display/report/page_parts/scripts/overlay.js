// The outlines, their bands and their labels. A view is {x, y, scale}: the image's point at the
// canvas's corner, and the screen pixels to one of the image's.

const LABEL = { font: "600 12px system-ui, sans-serif", halfHeight: 7, margin: 3 };
const DOT_BELOW = 5; // screen pixels: a smaller object is a dot
const SEGMENT = 2.5; // screen pixels: closer vertices are skipped
const CROWD = 600; // objects in view, past which they are drawn plainly

class Shape {
  constructor({ rings, band, label }, steps) {
    Object.assign(this, { band, label, left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity });
    this.rings = rings.map((ring) => {
      const points = new Array(ring.length);
      for (let at = 0, x = 0, y = 0; at < ring.length; at += 2) {
        points[at] = (x += ring[at]) / steps;
        points[at + 1] = (y += ring[at + 1]) / steps;
        this.left = Math.min(this.left, points[at]);
        this.right = Math.max(this.right, points[at]);
        this.top = Math.min(this.top, points[at + 1]);
        this.bottom = Math.max(this.bottom, points[at + 1]);
      }
      return points;
    });
    this.size = Math.max(this.right - this.left, this.bottom - this.top);
  }

  meets(left, top, right, bottom) {
    return this.right >= left && this.left <= right && this.bottom >= top && this.top <= bottom;
  }

  holds(x, y) {
    let inside = false;
    for (const ring of this.rings) {
      for (let at = 0, last = ring.length - 2; at < ring.length; last = at, at += 2) {
        const share = (y - ring[at + 1]) / (ring[last + 1] - ring[at + 1]);
        if (ring[at + 1] > y !== ring[last + 1] > y && x < ring[at] + share * (ring[last] - ring[at])) inside = !inside;
      }
    }
    return inside;
  }

  trace(context, { x, y, scale }, segment) {
    const least = segment / scale;
    context.beginPath();
    for (const ring of this.rings) {
      context.moveTo((ring[0] - x) * scale, (ring[1] - y) * scale);
      for (let at = 2, last = 0; at < ring.length; at += 2) {
        if (Math.abs(ring[at] - ring[last]) + Math.abs(ring[at + 1] - ring[last + 1]) < least) continue;
        context.lineTo((ring[at] - x) * scale, (ring[at + 1] - y) * scale);
        last = at;
      }
      context.closePath();
    }
  }
}

class Overlay {
  // `stateOf(index)` names an object's colour.
  constructor({ objects, steps }, stateOf) {
    this.shapes = objects.outline.map((outline) => new Shape(outline, steps));
    Object.assign(this, { ids: objects.layer, stateOf });
  }

  within(left, top, right, bottom) {
    const found = [];
    this.shapes.forEach((shape, index) => shape.meets(left, top, right, bottom) && found.push(index));
    return found;
  }

  // The innermost object at a point or, failing that, the smallest within reach of it.
  at(x, y, reach) {
    const near = this.within(x - reach, y - reach, x + reach, y + reach);
    near.sort((a, b) => this.shapes[a].size - this.shapes[b].size);
    return near.find((index) => this.shapes[index].holds(x, y)) ?? near.find((index) => this.shapes[index].size < 4 * reach);
  }

  paint(context, view, shown, selected) {
    const crowded = shown.length > CROWD;
    Object.assign(context, { lineJoin: crowded ? "bevel" : "round", font: LABEL.font, textAlign: "center", textBaseline: "middle" });
    for (const [state, colour] of Object.entries(shared.colours)) {
      context.strokeStyle = context.fillStyle = colour;
      for (const index of shown) {
        if (this.stateOf(index) === state) this.paintShape(context, view, this.shapes[index], state, crowded);
      }
    }
    if (!crowded) for (const index of shown) this.paintLabel(context, view, this.shapes[index], this.ids[index]);
    if (selected !== undefined) this.paintBrackets(context, view, this.shapes[selected]);
  }

  paintShape(context, view, shape, state, crowded) {
    if (shape.size * view.scale < DOT_BELOW) {
      const [x, y] = [(shape.left + shape.right) / 2 - view.x, (shape.top + shape.bottom) / 2 - view.y];
      return context.fillRect(Math.round(x * view.scale) - 1, Math.round(y * view.scale) - 1, 2, 2);
    }
    shape.trace(context, view, crowded ? SEGMENT : 1);
    const line = crowded ? 1 : state === "good" ? 1.25 : 1.75;
    context.globalAlpha = 0.35;
    if (state === "rejected") context.fill("evenodd");
    context.lineWidth = 2 * shape.band * view.scale;
    if (2 * shape.band * view.scale > line + 0.5) context.stroke();
    // A dark rim sets the line off from a bright image.
    if (!crowded) Object.assign(context, { strokeStyle: "black", lineWidth: line + 1.5 }).stroke();
    Object.assign(context, { strokeStyle: shared.colours[state], globalAlpha: 1, lineWidth: line }).stroke();
  }

  // A label is drawn only once it fits into the clear circle inside its object.
  paintLabel(context, { x, y, scale }, { label }, id) {
    if (!label) return;
    if (Math.hypot(context.measureText(id).width / 2, LABEL.halfHeight) + LABEL.margin > label[2] * scale) return;
    Object.assign(context, { strokeStyle: "black", fillStyle: "white", lineWidth: 2.5 });
    context.strokeText(id, (label[0] - x) * scale, (label[1] - y) * scale);
    context.fillText(id, (label[0] - x) * scale, (label[1] - y) * scale);
  }

  paintBrackets(context, { x, y, scale }, { left, top, right, bottom, band, size }) {
    const [gap, arm] = [5 + band * scale, Math.min(4 + (size * scale) / 5, 18)];
    context.beginPath();
    for (const [across, inX] of [[(left - x) * scale - gap, 1], [(right - x) * scale + gap, -1]]) {
      for (const [down, inY] of [[(top - y) * scale - gap, 1], [(bottom - y) * scale + gap, -1]]) {
        context.moveTo(across + inX * arm, down);
        context.lineTo(across, down);
        context.lineTo(across, down + inY * arm);
      }
    }
    for (const look of [{ strokeStyle: "black", lineWidth: 4 }, { strokeStyle: "white", lineWidth: 2 }]) {
      Object.assign(context, look).stroke();
    }
  }
}
