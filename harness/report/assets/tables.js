"use strict";
// Sorting and filtering of tables.

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const order = header.ariaSort ? (header.ariaSort === "ascending" ? "descending" : "ascending") : header.dataset.sort;
  for (const other of header.parentNode.cells) other.ariaSort = other === header ? order : null;

  const keys = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    const value = cell.dataset.value ?? cell.textContent.trim();
    const text = cell.tagName === "TH" || cell.classList.contains("text");
    return { row, group: cell.dataset.group ?? "", value: text ? value : parseFloat(value) };
  });
  const difference = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  // Blanks stay last either way, and speeds are ordered only within their hardware.
  keys.sort(
    (a, b) =>
      Number.isNaN(a.value) - Number.isNaN(b.value) ||
      a.group.localeCompare(b.group) ||
      difference(a.value, b.value) * (order === "ascending" ? 1 : -1) ||
      0,
  );
  body.append(...keys.map((key) => key.row));
}

for (const header of document.querySelectorAll("th[data-sort]")) {
  header.addEventListener("click", () => sortBy(header));
}

for (const filters of document.querySelectorAll(".filters")) {
  const card = filters.closest(".card");
  const rows = [...card.querySelector("table").tBodies[0].rows];
  const apply = () => {
    const typed = filters.querySelector("input").value.toLowerCase().split(",");
    const words = typed.map((word) => word.trim()).filter(Boolean);
    const tag = filters.querySelector("select")?.value;
    for (const row of rows) {
      const name = row.querySelector("th").dataset.value.toLowerCase();
      const named = !words.length || words.some((word) => name.includes(word));
      row.hidden = !named || Boolean(tag && !row.dataset.tags.split(" ").includes(tag));
    }
    card.querySelector(".no-match").hidden = rows.some((row) => !row.hidden);
  };
  filters.addEventListener("input", apply);
  apply();
}
