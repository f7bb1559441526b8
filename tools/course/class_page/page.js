// Sorts and filters the students. The page is complete without it.
const table = document.getElementById("roster");
const rows = [...table.tBodies[0].rows];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const byNumber = (a, b) => a - b;

for (const button of table.querySelectorAll("th button")) {
  const heading = button.parentElement;
  const isName = heading.cellIndex === 0;
  const key = (row) => row.cells[heading.cellIndex].dataset.key;
  button.addEventListener("click", () => {
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : isName;
    const compare = isName ? byName : byNumber;
    rows.sort((a, b) => compare(key(a), key(b)) * (ascending ? 1 : -1));
    table.tBodies[0].append(...rows);
    table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  });
}

document.getElementById("search").addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of rows) {
    row.hidden = !row.cells[0].dataset.key.toLowerCase().includes(wanted);
  }
});
