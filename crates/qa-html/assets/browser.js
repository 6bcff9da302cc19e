// A list beside the details of the chosen item. Only the visible rows exist, however long the list is.

const ROW_HEIGHT = 54;
/**
 * The greatest height of the list. Browsers cap an element's height, so a longer list scrolls faster than its
 * scroll bar.
 */
const MAX_HEIGHT = 15e6;
const narrow = matchMedia("(max-width: 860px)");

/** A test's name. The groups are cut short first, since the label is what tells neighbours apart. */
const nameView = (groups, label) =>
  el(".name", el("span.groups", marked(groups, route.q)), el("span.label", marked(label, route.q)));

class Browser {
  items = [];

  /** Builds the list and its pane. `row`, `detail` and `link` are functions that each take an item. */
  constructor({ label, toolbar, row, detail, link }) {
    Object.assign(this, { label, row, detail, link });
    this.rows = el(".rows");
    this.extent = el(".extent", this.rows);
    this.list = el(
      ".list",
      { tabindex: 0, role: "listbox", "aria-label": label, onscroll: () => this.draw() },
      this.extent,
    );
    this.pane = el("article.pane", { tabindex: -1 });
    this.element = el(".browser", el(".master", toolbar, this.list), this.pane);
    new ResizeObserver(() => this.draw()).observe(this.list);
  }

  /** Shows `items`, with the details of `chosen`. `nothing` stands in for an empty list. */
  show(items, chosen, nothing) {
    if (items !== this.items) this.list.scrollTop = 0;
    Object.assign(this, { items, nothing, chosen: chosen ?? items[0] });
    this.index = items.indexOf(this.chosen);
    this.element.classList.toggle("opened", Boolean(chosen));
    this.element.classList.toggle("bare", !this.chosen);
    this.extent.style.height = items.length ? `${Math.min(items.length * ROW_HEIGHT, MAX_HEIGHT)}px` : "";
    if (this.chosen !== this.detailed) {
      this.detailed = this.chosen;
      const back = el("button.back", { onclick: () => go({ test: "" }, { step: true }) }, `← ${this.label}`);
      fill(this.pane, this.chosen && [back, this.detail(this.chosen)]).scrollTop = 0;
    }
    if (chosen && this.index >= 0) this.reveal();
    this.draw();
  }

  /** How many pixels the rows move for each pixel that is scrolled. */
  get speed() {
    const [whole, sight] = [this.items.length * ROW_HEIGHT, this.list.clientHeight];
    return whole > MAX_HEIGHT ? (whole - sight) / (MAX_HEIGHT - sight) : 1;
  }

  reveal() {
    const top = this.index * ROW_HEIGHT;
    const least = (top + ROW_HEIGHT - this.list.clientHeight) / this.speed;
    this.list.scrollTop = Math.min(Math.max(this.list.scrollTop, least), top / this.speed);
  }

  draw() {
    const { scrollTop, clientHeight } = this.list;
    const offset = scrollTop * this.speed;
    const first = Math.max(0, Math.floor(offset / ROW_HEIGHT) - 6);
    const visible = this.items.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 12);
    this.rows.style.transform = `translateY(${first * ROW_HEIGHT - offset + scrollTop}px)`;
    fill(
      this.rows,
      this.items.length ? visible.map((item, at) => this.option(item, first + at)) : this.nothing,
    );
    this.list.setAttribute("aria-activedescendant", `${this.label}-${this.index}`);
  }

  option(item, index) {
    const attributes = {
      id: `${this.label}-${index}`,
      role: "option",
      "aria-selected": String(item === this.chosen),
      "aria-posinset": index + 1,
      "aria-setsize": this.items.length,
      style: { height: `${ROW_HEIGHT}px` },
      onclick: () => go({ test: this.link(item) }, { step: narrow.matches }),
    };
    return el(".row", attributes, this.row(item));
  }

  /**
   * Handles a key, and returns whether it was used. The arrows are left to scroll the details when those have
   * the focus.
   */
  press(key) {
    const page = Math.floor(this.list.clientHeight / ROW_HEIGHT);
    const arrows = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    const isReading = this.pane.contains(document.activeElement);
    const step = { j: 1, k: -1, ...(isReading ? {} : arrows) }[key];
    const item = this.items[Math.max(0, Math.min(this.index + (step ?? 0), this.items.length - 1))];
    if (step && item) {
      go({ test: this.link(item) });
    } else if (
      key === "Enter" &&
      this.chosen &&
      [this.list, document.body].includes(document.activeElement)
    ) {
      go({ test: this.link(this.chosen) });
      this.pane.focus();
    } else if (key === "Escape" && (isReading || (narrow.matches && route.test))) {
      if (narrow.matches) go({ test: "" });
      this.list.focus();
    } else {
      return false;
    }
    return true;
  }
}
