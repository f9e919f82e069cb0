// The table of students. The screen gets its first rows until more are asked for, so a large class stays quick.

const FIRST_ROWS = 200;
const MAX_STRIP_CASES = 30;
/** More columns than this do not fit on paper, where each row then wraps. */
const MAX_PRINTED_ITEMS = 8;

function passedCell(student) {
  if (student.counted === 0) return null;
  const cell = (mark, index) => {
    const { tone, word } = MARKS[mark];
    return Object.assign(el(`i.${tone}`), { title: `${caseTitle(data.cases[index])}: ${word}` });
  };
  const picture = data.cases.length > MAX_STRIP_CASES ? bar(student.passed / student.counted) : [...student.marks].map(cell);
  return el("span.strip", el("span.number", `${student.passed}/${student.counted}`), picture);
}

const nameCell = (student) => [el("button.link", student.label), student.note !== "" && el("div.note.soft", student.note)];
const gradeCell = (student) => (student.withheld ? el("span.unchecked", "withheld") : el("b", student.grade));
const ifRan = (show) => (student) => student.marks !== "" && show(student);
const itemColumn = ({ title }, index) => ({ key: `item-${index}`, title, style: ".number.item", value: (s) => s.points[index] });

/** `value` is what a column sorts by, and what it shows unless it has a `show`. */
const columns = [
  { key: "name", title: "Student", style: ".name", value: (s) => s.label, show: nameCell },
  students.some((s) => s.name) && { key: "id", title: "Id", style: ".id", value: (s) => s.id },
  { key: "grade", title: "Grade", style: ".number", value: (s) => s.grade, show: gradeCell },
  data.items.length > 1 && data.items.map(itemColumn),
  students.some((s) => s.style != null) && { key: "style", title: "Style", style: ".number", value: (s) => s.style },
  { key: "passed", title: "Passed", style: "", value: (s) => s.passed, show: passedCell },
  { key: "time", title: "CPU time", style: ".number.cost", value: (s) => s.time, show: ifRan((s) => showTime(s.time)) },
  { key: "memory", title: "Memory", style: ".number.cost", value: (s) => s.memory, show: ifRan((s) => showMemory(s.memory)) },
].flat().filter(Boolean);

/** Letters that Unicode does not split into a plain one and an accent. */
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", đ: "d", ð: "d", þ: "th", ł: "l", ı: "i", ħ: "h" };

/** A text as it is typed in a hurry: without capitals, accents or punctuation. */
function plain(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}\s]|[ʻʼ]/gu, "");
  return bare.replace(/[^\0-~]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

function matches(student, words) {
  student.searched ??= plain([student.id, student.name, ...student.aliases, student.withheld && "withheld", student.note].join(" "));
  return words.every((word) => student.searched.includes(word));
}

const collator = new Intl.Collator(undefined, { numeric: true });
const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : (a ?? -1) - (b ?? -1));

function chooseStudents() {
  const words = plain(view.search).split(/\s+/).filter(Boolean);
  const { value } = columns.find(({ key }) => key === view.sort.replace(/^-/, "")) ?? columns[0];
  const direction = view.sort.startsWith("-") ? -1 : 1;
  const found = (filters.get(view.show)?.members() ?? students).filter((student) => words.length === 0 || matches(student, words));
  return found.sort((a, b) => direction * compare(value(a), value(b)));
}

/** The students of the present view, in its order. */
let chosen = [];
let drawnChoice;

function drawRows(most) {
  const cell = (student, { title, style, value, show }) => {
    const element = el(`td${style}`, (show ?? value)(student));
    element.dataset.title = title;
    return element;
  };
  const row = (student) => {
    const element = el("tr", columns.map((column) => cell(student, column)));
    element.addEventListener("click", () => goTo({ student: student.id }));
    return element;
  };
  fill(byId("students").tBodies[0], chosen.slice(0, most).map(row));
  fill(byId("more"), `Show all ${count(chosen.length, "student")}`).hidden = chosen.length <= most;
}

const drawScreenRows = () => drawRows(view.rows === "all" ? Infinity : FIRST_ROWS);

/** Opening a student leaves the rows as they are, so that the focus can go back to one. */
function updateTable() {
  const choice = JSON.stringify({ ...view, student: "" });
  if (choice === drawnChoice) return;
  drawnChoice = choice;
  chosen = chooseStudents();
  drawScreenRows();
  for (const { key, header } of columns) header.ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[view.sort] ?? null;
  const all = count(students.length, "student");
  fill(byId("shown"), chosen.length === students.length ? all : `${chosen.length.toLocaleString("en")} of ${all}`);
  fill(byId("filter"), `${filters.get(view.show)?.label} ✕`).hidden = !filters.has(view.show);
  if (byId("search").value !== view.search) byId("search").value = view.search;
}

/** Narrows the table to the students of this filter, and goes there. */
function showStudents(filter) {
  goTo({ show: filter, search: "", rows: "" });
  byId("class").scrollIntoView();
  byId("filter").focus({ preventScroll: true });
}

for (const column of columns) {
  const sort = () => amend({ sort: view.sort === column.key ? `-${column.key}` : column.key });
  column.header = Object.assign(el(`th${column.style}`, button("", sort, column.title)), { scope: "col" });
}
fill(byId("students").tHead, el("tr", columns.map((column) => column.header)));
byId("students").classList.toggle("many-items", data.items.length > MAX_PRINTED_ITEMS);
byId("search").addEventListener("input", ({ target }) => amend({ search: target.value, rows: "" }));
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || chosen.length === 0) return;
  event.preventDefault();
  goTo({ student: chosen[0].id });
});
byId("more").addEventListener("click", () => amend({ rows: "all" }));
byId("filter").addEventListener("click", () => {
  goTo({ show: "", rows: "" });
  byId("search").focus();
});
addEventListener("beforeprint", () => view.student || drawRows(Infinity));
addEventListener("afterprint", () => view.student || drawScreenRows());

