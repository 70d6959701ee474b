// Tables that sort and filter all their rows while showing the first, and plots that enlarge.
const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const COMPARISONS = {
  "<": (x, limit) => x < limit, "<=": (x, limit) => x <= limit, "≤": (x, limit) => x <= limit,
  ">": (x, limit) => x > limit, ">=": (x, limit) => x >= limit, "≥": (x, limit) => x >= limit,
  "=": (x, limit) => x === limit,
};

// As cell_text in document.py.
function numberText(value) {
  const size = Math.abs(value);
  if (size === Infinity) return value > 0 ? "inf" : "-inf";
  if (size === 0 || (size >= 100 && size < 1e12)) return value.toFixed(0);
  const short = Number(value.toPrecision(3));
  return size >= 1e-4 && size < 100 ? String(short) : short.toExponential().replace(/([-+])(\d)$/, "$10$2");
}

const contains = (wanted) => (text) => text !== null && text.toLowerCase().includes(wanted);

// A bare number is an upper limit, as for a q-value. A gap passes no test.
function numberTest(text) {
  const [, sign, number] = text.match(/^(<=|>=|[<>≤≥=])?\s*(.*)$/);
  const limit = parseFloat(number.replace(",", ".").replace("−", "-"));
  return (value) => value !== null && COMPARISONS[sign ?? "≤"](value, limit);
}

customElements.define("results-table", class extends HTMLElement {
  connectedCallback() {
    if (this.columns) return;
    this.headers = [...this.querySelectorAll("th")];
    this.numeric = this.headers.map((header) => header.hasAttribute("data-numeric"));
    this.columns = JSON.parse(this.querySelector(".values").textContent).map((values, column) =>
      this.numeric[column] ? values.map((value) => (value === null ? null : Number(value))) : values);
    this.order = [...this.columns[0].keys()];
    this.search = this.querySelector("input");
    const row = this.querySelector("thead").insertRow();
    this.filters = this.headers.map((header, column) => {
      header.addEventListener("click", () => this.sort(column));
      const input = row.insertCell().appendChild(document.createElement("input"));
      input.placeholder = this.numeric[column] ? "≤ or >" : "contains";
      input.setAttribute("aria-label", `Filter by ${header.textContent}`);
      return input;
    });
    this.addEventListener("input", () => this.show());
    this.show();
  }

  sort(column) {
    const header = this.headers[column], values = this.columns[column];
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const compare = this.numeric[column] ? (a, b) => a - b || 0 : byText;
    this.headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    this.order = [...values.keys()].sort((first, second) => {
      const a = values[first], b = values[second];
      return a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b); // gaps last
    });
    this.show();
  }

  show() {
    let rows = this.order;
    const wanted = this.search.value.trim().toLowerCase();
    if (wanted) {
      const texts = this.columns.filter((_, column) => !this.numeric[column]), test = contains(wanted);
      rows = rows.filter((row) => texts.some((values) => test(values[row])));
    }
    this.filters.forEach((input, column) => {
      const text = input.value.trim().toLowerCase();
      if (!text) return;
      const test = this.numeric[column] ? numberTest(text) : contains(text);
      rows = rows.filter((row) => test(this.columns[column][row]));
    });
    const body = document.createElement("tbody"), shown = rows.slice(0, this.dataset.most);
    for (const row of shown) {
      const line = body.appendChild(document.createElement("tr"));
      this.columns.forEach((values, column) => {
        const cell = line.insertCell(), value = values[row];
        if (this.numeric[column]) cell.className = "number";
        if (value === null) return;
        cell.textContent = this.numeric[column] ? numberText(value) : value;
        if (value.length > 16) cell.title = value;
      });
    }
    this.querySelector("tbody").replaceWith(body);
    const count = (list) => list.length.toLocaleString("en");
    const cut = shown.length < rows.length ? `; the first ${count(shown)} are shown` : "";
    this.querySelector("output").textContent = `${count(rows)} of ${count(this.order)} rows${cut}`;
  }
});

document.addEventListener("click", (event) => {
  const figure = event.target.closest?.(".enlarge")?.closest("figure");
  if (!figure) return;
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const image = dialog.appendChild(figure.querySelector("img").cloneNode());
  image.src = figure.querySelector("a[download$='.svg']").href;
  dialog.className = "enlarged";
  dialog.title = "Click to close";
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
});
