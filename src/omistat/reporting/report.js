for (const results of document.querySelectorAll(".results")) {
  const body = results.querySelector("tbody");
  const rows = [...body.rows];
  const headers = [...results.querySelectorAll("th")];
  const byText = new Intl.Collator(undefined, { numeric: true }).compare;
  const number = (text) => Number(text.replace("inf", "Infinity"));
  const byNumber = (a, b) => number(a) - number(b) || 0;

  headers.forEach((header, column) => header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const compare = header.hasAttribute("data-numeric") ? byNumber : byText;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    body.append(...[...rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[column].textContent);
      return a && b ? sign * compare(a, b) : !a - !b; // gaps stay last
    }));
  }));

  results.querySelector("input").addEventListener("input", (event) => {
    const wanted = event.target.value.toLowerCase();
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    }
  });
}
