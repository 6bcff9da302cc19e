// A canvas that fills the page's width, is sharp on any screen, and has a tooltip.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

class Chart {
  /**
   * Builds the canvas. `paint` takes a context and a width. `tip` takes a point, and returns the tooltip's
   * lines for it, if any.
   */
  constructor({ label, paint, tip }) {
    this.paint = paint;
    this.canvas = el("canvas", { role: "img", "aria-label": label });
    this.tooltip = el(".tooltip", { hidden: true });
    this.element = el(".chart", this.canvas, this.tooltip);
    this.canvas.addEventListener("pointermove", (event) =>
      this.point(event, tip(event.offsetX, event.offsetY)),
    );
    this.canvas.addEventListener("pointerleave", () => (this.tooltip.hidden = true));
    new ResizeObserver(
      () => this.width !== this.canvas.clientWidth && requestAnimationFrame(() => this.draw()),
    ).observe(this.element);
  }

  draw(height = this.height) {
    Object.assign(this, { height, width: this.canvas.clientWidth });
    if (!this.width) return;
    // A canvas of more than 16,384 pixels a side is blank in some browsers.
    const scale = Math.min(devicePixelRatio, 16384 / height);
    Object.assign(this.canvas, { width: this.width * scale, height: height * scale });
    this.canvas.style.height = `${height}px`;
    const context = this.canvas.getContext("2d");
    context.scale(scale, scale);
    context.textBaseline = "middle";
    context.font = `12px ${getComputedStyle(this.canvas).fontFamily}`;
    this.paint(context, this.width);
  }

  point({ clientX, clientY }, lines) {
    this.tooltip.hidden = !lines;
    this.canvas.style.cursor = lines ? "pointer" : "";
    if (!lines) return;
    const { offsetWidth, offsetHeight } = fill(
      this.tooltip,
      el("b", lines[0]),
      lines.slice(1).map((line) => el("div", line)),
    );
    this.tooltip.style.left = `${Math.max(8, Math.min(clientX + 12, innerWidth - offsetWidth - 24))}px`;
    this.tooltip.style.top = `${clientY + offsetHeight + 30 > innerHeight ? clientY - offsetHeight - 12 : clientY + 18}px`;
  }
}

/** Writes as much of a text as fits in a box, if that is enough to read. */
function caption(context, text, x, y, width) {
  if (width < 44) return;
  const shown = text.slice(0, width / 4);
  const share = (width - 12) / context.measureText(shown).width;
  context.fillText(
    share >= 1 && shown === text ? text : `${shown.slice(0, Math.min(share, 1) * shown.length - 2)}…`,
    x + 6,
    y,
    width - 10,
  );
}

const tile = (name, value, remark) => el(".tile", el("span", name), el("b", value), el("small", remark));
