// One student's cases and code, in a dialog. Previous and Next go through the students of the table.

const dialog = byId("student");
const tag = (text) => text && el("span.tag", text.replaceAll("_", " "));

function caseView({ kase, mark, time, memory, details }) {
  const { tone, word } = MARKS[mark];
  const tags = [
    details?.cause !== "not_run" && details?.cause,
    mark === "u" && `${details.fault} fault`,
    mark === "f" && details.share > 0 && `${Math.round(100 * details.share)}% credit`,
    kase.hidden && "hidden",
  ];
  const title = el(
    "div.case-title",
    el(`b.${tone}`, word),
    el("span", kase.name, tags.map(tag)),
    el("span.soft.number", `${showTime(time)} · ${showMemory(memory)}`),
  );
  const hint = mark === "f" && details.rows.length > 0 && kase.hint ? [["Hint", "message", [kase.hint]]] : [];
  return el("article.case", title, details && evidence([...details.rows, ...hint]));
}

function itemView(student, { title, points, is_manual }, index, results) {
  const earned = student.points[index];
  const order = ({ mark }) => "fun".includes(mark) ? 0 : 1;
  return [
    el("h3.between", el("span", title, is_manual && tag("by hand")), el("span.soft.number", earned == null ? `worth ${points}` : `${earned} of ${points}`)),
    results.sort((a, b) => order(a) - order(b)).map(caseView),
  ];
}

function obstacleView({ cause, cases, rows }) {
  return el("article.obstacle", el("b.failed", `Stops ${count(cases, "case")}`), tag(cause), evidence(rows));
}

function figuresView({ images, left_out }) {
  const image = (src, index) => Object.assign(el("img.figure"), { src, alt: `Figure ${index + 1}` });
  const more = left_out > 0 && el("p.soft", `The report has no room for ${count(left_out, "figure")}. See the feedback page.`);
  return images.length + left_out > 0 && [el("h3", "Figures"), images.map(image), more];
}

function codeView({ path, lines, notes }) {
  const line = (text, index) => el("li", el("code", text), notes[index + 1]?.map((note) => el(`p.${note.kind}`, note.text)));
  return [el("h3", path), el("ol.code", lines.map(line))];
}

function writtenView({ path, cells }) {
  const cell = ({ number, label, text }) => el("article.written", el("span.soft", `Cell ${number}`), label && el("span.tag", label), el("p", text || "(nothing)"));
  return [el("h3", "Written answers", el("small.soft", path)), cells.map(cell)];
}

function pane(id, ariaLabel, ...children) {
  return Object.assign(el("div", children), { id, ariaLabel, role: "region", tabIndex: 0 });
}

/** The panes are new for each student, so they start at their top. */
function drawStudent(student) {
  const { notes, comments, obstacles, results, written, figures, code, is_abridged } = JSON.parse(student.detailsJson);
  const resultOf = ([index, time, memory, details]) => ({ kase: data.cases[index], mark: student.marks[index], time, memory, details });
  const byItem = groupBy(results.map(resultOf), (result) => result.kase.item);
  fill(byId("student-title"), student.label, student.name && el("span.soft", student.id));
  fill(byId("student-grade"), student.withheld ? gradeCell(student) : `${student.grade} of ${data.scale}`);
  byId("student-page").href = `feedback/${encodeURIComponent(student.page ?? student.id)}.html`;
  const cases = pane(
    "student-cases",
    "Cases",
    student.flags.map((flag) => el("p.notice", flag)),
    [...student.remarks, ...notes].map((note) => el("p.soft", note)),
    comments.map((comment) => el("p.hint", comment)),
    obstacles.map(obstacleView),
    results.length > 0 && data.items.map((item, index) => itemView(student, item, index, byItem.get(index) ?? [])),
    figuresView(figures),
    is_abridged && el("p.soft", "Long texts are cut at “…”. ", el("code", "sealmark show"), " prints them in full."),
  );
  const codePane = pane("student-code", "Code", written.map(writtenView), code.length > 0 ? code.map(codeView) : el("p.soft", "No code was graded."));
  dialog.querySelector(".panes").replaceWith(el("div.panes", cases, codePane));
}

function updateStudent() {
  const student = view.student && students.find(({ id }) => id === view.student);
  if (!student) return dialog.close();
  drawStudent(student);
  const place = chosen.indexOf(student);
  fill(byId("student-place"), place >= 0 && `${place + 1} of ${chosen.length}`).title = filters.get(view.show)?.label ?? "";
  byId("previous").disabled = place <= 0;
  byId("next").disabled = place === chosen.length - 1;
  if (!dialog.open) dialog.showModal();
  // The arrow keys and the space bar scroll what has the focus.
  byId("student-cases").focus({ preventScroll: true });
}

function step(by) {
  const student = chosen[chosen.findIndex(({ id }) => id === view.student) + by];
  if (student) amend({ student: student.id });
}

byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("close", () => {
  if (dialog.open || !view.student) return;
  if (history.state?.hasWayBack) history.back();
  else amend({ student: "" });
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (dialog.open && (event.key === "j" || event.key === "k")) step(event.key === "j" ? 1 : -1);
  if (!dialog.open && event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").select();
    byId("search").focus();
  }
});

