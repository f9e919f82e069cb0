// The class, as report.rs wrote it.

const data = JSON.parse(byId("class-data").textContent);

/** What each letter of a student's `marks` means. Only `p` and `f` say how hard a case is. */
const MARKS = {
  p: { tone: "passed", word: "passed" },
  f: { tone: "failed", word: "failed" },
  n: { tone: "failed", word: "not run" },
  u: { tone: "unchecked", word: "not checked" },
  s: { tone: "skipped", word: "skipped" },
};

/** A line has a student's row, a tab, and their details, which are parsed only when they are opened. */
function readStudent(line) {
  const [row, detailsJson] = line.split("\t");
  const student = { aliases: [], remarks: [], guesses: [], ...JSON.parse(row), detailsJson };
  const marks = [...student.marks];
  student.label = student.name ?? student.id;
  student.passed = marks.filter((mark) => mark === "p").length;
  student.counted = marks.filter((mark) => "pfn".includes(mark)).length;
  student.flags = [student.withheld?.reason, student.unlisted && "not on the roster", ...student.guesses].filter(Boolean);
  student.note = [...student.flags, ...student.remarks].join("; ");
  return student;
}

const students = byId("student-data").textContent.split("\n").filter(Boolean).map(readStudent);
const withMark = (index, marks) => students.filter((student) => marks.includes(student.marks[index]));
const caseTitle = ({ item, name }) => (data.items.length > 1 ? `${data.items[item].title} / ${name}` : name);

/** The sets of students that the table can be narrowed to, by the key that stands for each in the address. */
const filters = new Map();

function addFilter(key, label, members) {
  filters.set(key, { label, members });
  return key;
}

