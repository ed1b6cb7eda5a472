// What has been labelled: its history, the browser's copy of it, and the saved table.
// A mark is {x, y}, {x, y, guess: true} or {hidden: true}. Pixel centres are at whole numbers.

const content = JSON.parse(document.getElementById("content").textContent);
const STORE = `hpd-label-${content.id}`;
const OBJECT = -1;
const keyOf = (animal, name) => `${animal} ${name}`;

function givenMarks(frame) {
  const marks = {};
  const animals = frame.labels ?? frame.guesses;
  for (let animal = 0; animal < content.animals; animal++) {
    const absent = frame.labels ? content.points.map((name) => [name]) : [];
    for (const [name, x, y] of animals[animal] ?? absent) {
      const key = keyOf(content.objects.includes(name) ? OBJECT : animal, name);
      marks[key] ??= x === undefined ? { hidden: true } : { x, y, guess: !frame.labels };
    }
  }
  return marks;
}

// A state is never changed, only replaced, so the history shares most of each with the next.
let state = { points: content.points, objects: content.objects, marks: content.frames.map(givenMarks), frame: 0 };
let remembered = true;
const past = [];
const future = [];

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    remembered = false;
  }
}

const recall = () => withStorage((storage) => (state = JSON.parse(storage.getItem(STORE)) ?? state));
const remember = () => withStorage((storage) => storage.setItem(STORE, JSON.stringify(state)));

function commit(next, before = state) {
  past.push(before);
  future.length = 0;
  state = next;
  remember();
}

function travel(from, to) {
  if (!from.length) return;
  const frame = from.at(-1).frame;
  to.push({ ...state, frame });
  state = from.pop();
  remember();
}

function slots() {
  const animals = Array.from({ length: content.animals }, (_, animal) => state.points.map((name) => [animal, name]));
  const all = [...animals.flat(), ...state.objects.map((name) => [OBJECT, name])];
  return all.map(([animal, name]) => ({ animal, name, key: keyOf(animal, name) }));
}

const withMarks = (changes) => ({
  ...state,
  marks: state.marks.map((marks, frame) => (frame === state.frame ? { ...marks, ...changes } : marks)),
});
const isSettled = (mark) => Boolean(mark) && !mark.guess;
const isDone = (marks, all = slots()) => all.length > 0 && all.every((slot) => isSettled(marks[slot.key]));

// A name that has gone hands its marks to one that has come, if the user says that they are the same point.
function withNames(points, objects, isSame) {
  const animals = Array.from({ length: content.animals }, (_, animal) => animal);
  let marks = state.marks;
  for (const [before, after, owners] of [[state.points, points, animals], [state.objects, objects, [OBJECT]]]) {
    const added = after.filter((name) => !before.includes(name));
    for (const old of before.filter((name) => !after.includes(name))) {
      if (!marks.some((own) => owners.some((owner) => own[keyOf(owner, old)]))) continue;
      const heir = added.findIndex((name) => isSame(old, name));
      if (heir < 0) continue;
      const [name] = added.splice(heir, 1);
      const handedOn = (own) => Object.fromEntries(owners.map((owner) => [keyOf(owner, name), own[keyOf(owner, old)]]));
      marks = marks.map((own) => ({ ...own, ...handedOn(own) }));
    }
  }
  return { ...state, points, objects, marks };
}

// DeepLabCut's table, of the finished frames alone: there an empty cell means hidden, and not "not yet".
function tableText() {
  const all = slots();
  const text = (cell) => {
    const safe = /^[=+\-@]/.test(cell) ? `'${cell}` : cell;
    return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const header = (title, cells) => [title, "", "", ...all.flatMap(cells).map(text)];
  const owner = (slot) => (slot.animal === OBJECT ? "single" : `animal${slot.animal + 1}`);
  const rows = [header("scorer", () => ["hpd", "hpd"])];
  if (content.animals > 1 || state.objects.length) rows.push(header("individuals", (slot) => [owner(slot), owner(slot)]));
  rows.push(header("bodyparts", (slot) => [slot.name, slot.name]), header("coords", () => ["x", "y"]));
  state.marks.forEach((marks, frame) => {
    if (!isDone(marks, all)) return;
    const cells = all.map((slot) => marks[slot.key]).flatMap((mark) => (mark.hidden ? ["", ""] : [mark.x, mark.y]));
    rows.push([...content.frames[frame].path.map(text), ...cells]);
  });
  return rows.map((row) => `${row.join(",")}\n`).join("");
}
