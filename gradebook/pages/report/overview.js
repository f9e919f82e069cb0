// The class at a glance: what needs the teacher, the grades, the cases and the common mistakes.

const FIRST_REASONS = 4;
const FIRST_CASES = 10;
const FIRST_MISTAKES = 6;

const graded = students.filter((student) => !student.withheld);

function drawFigures() {
  const [mean, median] = data.averages ?? ["–", "–"];
  const figures = [
    [graded.length.toLocaleString("en"), "graded"],
    [(students.length - graded.length).toLocaleString("en"), "withheld"],
    [mean, "mean"],
    [median, "median"],
  ];
  fill(byId("figures"), figures.map(([figure, label]) => el("div", el("b", figure), label)));
}

/** The first few of these students by name. One who is opened from here has the filter's students as neighbours. */
function chips(filter, members, most) {
  const chip = (student) => button(".chip", () => goTo({ show: filter, search: "", student: student.id }), student.label);
  const rest = members.length > most && button(".link", () => showStudents(filter), `and ${members.length - most} more`);
  return [members.slice(0, most).map(chip), rest];
}

/** Each reason gets a line, with the students whom it is true of. */
function attentionRow(key, label, members, reasonOf) {
  if (members.length === 0) return null;
  const filter = addFilter(key, label, () => members);
  const reasons = [...groupBy(members, reasonOf)].sort(([, a], [, b]) => b.length - a.length);
  const line = ([reason, sharing]) => el("div.chips", chips(filter, sharing, 5), reason !== "" && el("span.soft", reason));
  const rest = reasons.length > FIRST_REASONS && button(".link", () => showStudents(filter), `Show all ${count(members.length, "student")}`);
  return [el("dt", label), el("dd", reasons.slice(0, FIRST_REASONS).map(line), rest)];
}

function drawAttention() {
  const waiting = students.filter(({ withheld }) => withheld && withheld.kind !== "excused");
  const withheldRow = ([kind, members]) => {
    const { label } = members[0].withheld;
    return attentionRow(kind, `Withheld: ${label}`, members, ({ withheld }) => withheld.reason.slice(`${label}: `.length));
  };
  const rows = [
    ...[...groupBy(waiting, ({ withheld }) => withheld.kind)].map(withheldRow),
    attentionRow("guessed", "Guessed files", students.filter(({ guesses }) => guesses.length > 0), ({ guesses }) => guesses.join("; ")),
    attentionRow("unlisted", "Not on the roster", students.filter(({ unlisted }) => unlisted), () => ""),
  ].filter(Boolean);
  const section = byId("attention");
  const isClear = rows.length === 0 && !section.querySelector(".notice");
  add(section, rows.length > 0 && el("dl", rows), isClear && el("p.soft", "Nothing. No grade is waiting for you, and no file was guessed."));
  section.classList.toggle("clear", isClear);
}

/** Ten bins for the tenths of the scale, and one for full marks. */
function drawHistogram() {
  const bins = Array.from({ length: 11 }, () => []);
  for (const student of graded) bins[Math.min(10, Math.floor((10 * student.grade) / data.scale + 1e-9))].push(student);
  const tallest = Math.max(1, ...bins.map((members) => members.length));
  const bound = (index) => Number(((index * data.scale) / 10).toPrecision(6));
  const bars = bins.map((members, index) => {
    const label = index < 10 ? `Grades from ${bound(index)} to under ${bound(index + 1)}` : "Full marks";
    const filter = addFilter(`grades-${index}`, label, () => members);
    const column = el("i");
    column.style.height = `calc((100% - 2.5rem) * ${members.length / tallest})`;
    const axis = el("span.soft", bound(index), index < 10 && "+");
    const bin = button("", () => showStudents(filter), el("span", members.length || ""), column, axis);
    const title = `${label}: ${count(members.length, "student")}`;
    return Object.assign(bin, { disabled: members.length === 0, title, ariaLabel: title });
  });
  fill(byId("histogram"), bars);
}

function rateView({ kase, index, passed, counted }) {
  const filter = addFilter(`case-${index}`, `Failing ${caseTitle(kase)}`, () => withMark(index, ["f"]));
  const share = passed / counted;
  // Only all and none are shown as 100% and 0%.
  const percent = share % 1 === 0 ? 100 * share : Math.min(99, Math.max(1, Math.round(100 * share)));
  const name = el("span", el("span.case-name", kase.name), kase.hidden && tag("hidden"), data.items.length > 1 && el("small.soft", data.items[kase.item].title));
  const figures = counted > 0 ? [el("span.number", `${percent}%`), bar(share)] : [el("span.number", "–"), el("span.soft", "never judged")];
  const row = button(".rate", () => showStudents(filter), figures, name);
  return Object.assign(row, { disabled: passed === counted, title: `${passed} of ${counted} passed` });
}

function drawRates() {
  const rates = data.cases.map((kase, index) => ({ kase, index, passed: withMark(index, ["p"]).length, counted: withMark(index, ["p", "f"]).length }));
  const ease = ({ passed, counted }) => (counted > 0 ? passed / counted : 2);
  add(byId("rates"), folded("div", rates.sort((a, b) => ease(a) - ease(b)).map(rateView), FIRST_CASES, "case"));
}

function mistakeView({ cases, cause, rows, students: indexes }, index) {
  const members = indexes.map((index) => students[index]);
  const { item } = data.cases[cases[0]];
  const failsAll = cases.length > 1 && cases.length === data.cases.filter((kase) => kase.item === item).length;
  const which = failsAll ? "every case" : shortList(cases.map((index) => data.cases[index].name), 3);
  const filter = addFilter(`mistake-${index}`, `Failing ${which} alike`, () => members);
  const title = button(".link", () => showStudents(filter), count(members.length, "student"));
  return el(
    "article",
    el("h3", title, tag(cause), data.items.length > 1 && el("small.soft", data.items[item].title)),
    el("p", el("span.failed", "fail "), which),
    evidence(rows),
    el("div.chips", chips(filter, members, 2)),
  );
}

function drawMistakes() {
  const cards = data.mistakes.map(mistakeView);
  add(byId("mistakes"), cards.length > 0 ? folded("div.groups", cards, FIRST_MISTAKES, "mistake") : el("p.soft", "No two students fail in the same way."));
}

drawFigures();
drawAttention();
drawHistogram();
drawRates();
drawMistakes();
followAddress();
