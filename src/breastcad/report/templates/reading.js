// One patient's reading: what the reader decided, and the rows that are saved for it.
// Nothing here touches the page or the browser's storage.
//
//   view     { case, at, found, within }. `at` holds the cells that place it in the table of marks,
//            or only `laterality` for a whole breast. `found` is true for a model's finding, and
//            `within` is then the place of the given mark that it lies in.
//   lesion   { id, verdict, label, views }. The verdict is "open", "accepted" or "rejected".
//   table    { lesions, known, clear }: what a table of marks says of her. `known` lists the cases
//            that it answers for, and `clear` the breasts that it calls normal.
//   patient  { cases, table, findings }. A finding is { label, views }, with each view of one mass.
const NORMAL = "normal";

const placeOf = ({ case: index, at }) =>
  [index, ...Object.keys(at).sort().map((name) => (typeof at[name] === "number" ? Math.round(at[name]) : at[name]))].join();
const isWholeBreast = ({ at }) => "laterality" in at;
const isAccepted = ({ verdict }) => verdict === "accepted";
const union = (...lists) => [...new Set(lists.flat())].sort();
const liesIn = (view, mark) => view.found && !mark.found && [view.within, placeOf(view)].includes(placeOf(mark));
const areLinked = (a, b) => a.views.some((one) => b.views.some((other) => liesIn(one, other) || liesIn(other, one)));

const addedNumber = ({ id }) => Number(id.match(/^added (\d+)/)?.[1] ?? 0);
const markLesion = (view, label) => ({ id: `mark ${placeOf(view)} ${label}`, verdict: "accepted", label, views: [view] });

// A text that is equal for two sets of marks exactly when they say the same of the `known` cases.
function contentOf(marks, known) {
  const places = marks.filter(({ view }) => known.includes(view.case)).map(({ view, label }) => `${placeOf(view)} ${label}`);
  return [union(known), ...union(places)].join("|");
}

const tableContent = ({ lesions, known }) =>
  contentOf(lesions.flatMap(({ views, label }) => views.map((view) => ({ view, label }))), known);

class Reading {
  // `stored` is what `toJSON` gave, or null for a patient on whom no work was done.
  constructor(patient, stored) {
    const { table, findings = [] } = patient;
    this.patient = patient;
    this.begun = Boolean(stored && (stored.read || [stored.lesions, stored.known, stored.offers].some((list) => list?.length)));
    // `seen` holds the content of each table that the reader has worked from, or has overruled.
    const blank = { read: false, lesions: [], known: [], clear: [], seen: [], offers: [] };
    Object.assign(this, blank, structuredClone(this.begun ? stored : table));
    if (table && !this.seen.includes(tableContent(table)) && this.agreesWith(table)) this.adopt(table);
    if (table && !this.conflict) this.listMarks(table);
    for (const finding of findings) this.listFinding(finding);
  }

  toJSON() {
    const { read, known, clear, seen, offers } = this;
    const lesions = this.lesions.filter(({ verdict, apart }) => verdict !== "open" || apart);
    const filled = Object.entries({ lesions, known, clear, seen, offers }).filter(([, list]) => list.length);
    return { read, ...Object.fromEntries(filled) };
  }

  // A given mark that the reader's own work lacks stays on the list, as rejected.
  listMarks({ lesions }) {
    const places = this.lesions.flatMap(({ views }) => views.map(placeOf));
    const lacking = lesions.filter(({ views }) => !places.includes(placeOf(views[0])));
    this.lesions.push(...lacking.map((lesion) => ({ ...structuredClone(lesion), verdict: "rejected" })));
  }

  // A loaded mark at exactly a finding's place is that finding, which was accepted elsewhere.
  listFinding({ label, views }) {
    const given = this.patient.table?.lesions.map((lesion) => placeOf(lesion.views[0])) ?? [];
    const listed = this.lesions.flatMap((lesion) => lesion.views.filter(({ found }) => found).map(placeOf));
    const made = [];
    for (const view of views.filter((each) => !listed.includes(placeOf(each)))) {
      const isLoaded = (lesion) =>
        isAccepted(lesion) && lesion.id === markLesion(view, lesion.label).id && lesion.views.length === 1;
      const loaded = !given.includes(placeOf(view)) && this.lesions.find(isLoaded);
      this.lesions = this.lesions.filter((lesion) => lesion !== loaded);
      const state = loaded ? { verdict: "accepted", label: loaded.label } : { verdict: "open", label };
      const shown = loaded ? { ...loaded.views[0], found: true } : { ...structuredClone(view), found: true };
      const same = made.find((lesion) => lesion.verdict === state.verdict && lesion.label === state.label);
      if (same) same.views.push(shown);
      else made.push({ id: `finding ${placeOf(view)}`, ...state, views: [shown] });
    }
    this.lesions.push(...made);
  }

  lesion(id) {
    return this.lesions.find((lesion) => lesion.id === id);
  }

  // The accepted mark that a finding's view lies in. The table holds that mark for both.
  coverOf(view) {
    return this.lesions.find((lesion) => isAccepted(lesion) && lesion.views.some((mark) => liesIn(view, mark)));
  }

  // A lesion's verdict, or for an open one: "covered" by marks, or "passed" over in a read patient.
  stateOf({ verdict, views }) {
    if (verdict !== "open") return verdict;
    return views.every((view) => this.coverOf(view)) ? "covered" : this.read ? "passed" : "open";
  }

  get marks() {
    const uncovered = ({ views, label }) => views.filter((view) => !this.coverOf(view)).map((view) => ({ view, label }));
    return this.lesions.filter(isAccepted).flatMap(uncovered);
  }

  // The cases that the saved table answers for.
  get answered() {
    return this.read ? [...this.patient.cases.keys()] : this.known;
  }

  // A study takes a woman with any placed mass as wholly read, so a half-read one's must wait.
  get savedMarks() {
    const { answered, patient } = this;
    const mustWait = (view) => answered.length < patient.cases.length && patient.cases[view.case].cells.laterality;
    return this.marks.filter(({ view }) => answered.includes(view.case) && (isWholeBreast(view) || !mustWait(view)));
  }

  get content() {
    return contentOf(this.savedMarks, this.answered);
  }

  // How far she is, in the words of the worklist.
  get status() {
    const { length } = this.savedMarks;
    const marks = length ? `${length} mark${length > 1 ? "s" : ""}` : "no lesion";
    if (this.conflict) return "Conflict";
    if (this.read) return `Read: ${marks}`;
    if (!this.known.length || length < this.marks.length) return this.begun ? "Begun" : "";
    return `${this.seen.includes(this.content) ? "Given" : "Corrected"}: ${marks}`;
  }

  // Her rows in the table of marks. `others` are those that it also keeps, of images not shown.
  rows(others = []) {
    const cellsOf = (index) => this.patient.cases[index].cells;
    const marked = this.savedMarks.map(({ view, label }) => {
      const { view: name, ...breast } = cellsOf(view.case);
      return { ...breast, ...(name && !isWholeBreast(view) && { view: name }), ...view.at, label };
    });
    const lesions = [...marked, ...others.filter(({ label }) => label !== NORMAL)];
    const partly = this.answered.length < this.patient.cases.length;
    const byBreast = partly || this.clear.length || lesions.some(({ laterality, view }) => laterality && !view);
    const isOf = (row, cells) => ["study", "laterality"].every((key) => !row[key] || !cells[key] || row[key] === cells[key]);
    const normal = this.answered
      .map(cellsOf)
      .map(({ patient, study, laterality }) => ({ patient, study, ...(byBreast && laterality && { laterality }), label: NORMAL }))
      .filter((cells) => !lesions.some((row) => isOf(row, cells)));
    return [...new Map([...marked, ...normal].map((row) => [JSON.stringify(row), row])).values()];
  }

  agreesWith(table) {
    return contentOf(this.marks, table.known) === tableContent(table);
  }

  adopt(table) {
    this.known = union(this.known, table.known);
    this.clear = union(this.clear, table.clear);
    this.seen = union(this.seen, [tableContent(table)]);
  }

  // The work on cases of which the table says nothing stays, and so do rejections of findings.
  replaceWith(table, read) {
    const places = table.lesions.map(({ views }) => placeOf(views[0]));
    const stays = ({ verdict, views }) =>
      views.every((view) => !table.known.includes(view.case) || (verdict === "rejected" && view.found && !places.includes(placeOf(view))));
    const given = this.patient.table && tableContent(this.patient.table);
    this.lesions = [...this.lesions.filter(stays), ...structuredClone(table.lesions)];
    Object.assign(this, { clear: [], read: this.read || read, seen: this.seen.filter((content) => content === given) });
    this.adopt(table);
  }

  // The first table that differs from this work, as { name, table }, until the reader chooses.
  get conflict() {
    const { table } = this.patient;
    const isNew = table && !this.seen.includes(tableContent(table));
    return this.offers[0] ?? (isNew ? { name: "the given table", table } : null);
  }

  // The reading after one of the `ACTIONS`. Nothing is decided while a conflict stands.
  after(action) {
    if (this.conflict && !["offer", "resolve"].includes(action.type)) return this;
    const draft = new Reading(this.patient, this.begun ? this.toJSON() : null);
    ACTIONS[action.type](draft, action, draft.lesion(action.id));
    return new Reading(this.patient, draft.toJSON());
  }
}

// Each action changes a draft of the reading. None toggles, so none is undone by its repetition.
const ACTIONS = {
  // A finding that lies in a mark takes the mark's label, and never overrules it.
  accept(reading, _, lesion) {
    const marks = reading.lesions.filter((other) => areLinked(lesion, other) && !other.views[0].found);
    const mark = marks.find(isAccepted) ?? (lesion.verdict === "open" && marks[0]);
    if (mark && !isAccepted(lesion)) lesion.label = mark.label;
    lesion.verdict = "accepted";
  },

  reject(_reading, _action, lesion) {
    lesion.verdict = "rejected";
  },

  // Choosing a label accepts a lesion. Accepted findings and the marks that they lie in share it.
  label(reading, { label }, lesion) {
    lesion.verdict = "accepted";
    const linked = new Set([lesion]);
    for (const one of linked) {
      one.label = label;
      for (const other of reading.lesions) if (isAccepted(other) && areLinked(one, other)) linked.add(other);
    }
  },

  // Add a lesion, or with an `id`, another view of one.
  add(reading, { view, label }, lesion) {
    if (lesion) return lesion.views.push(view);
    const number = Math.max(0, ...reading.lesions.map(addedNumber)) + 1;
    reading.lesions.push({ id: `added ${number}`, verdict: "accepted", label, views: [view] });
  },

  // Set one end (0 or 1) of a box. It spans the two ends in whichever order they were set.
  end(_, { end, axis, number }, { views: [view] }) {
    const [start, stop] = [`start_${axis}`, `end_${axis}`];
    view.ends = (view.ends ?? [view.at[start], view.at[stop]]).with(end, number);
    Object.assign(view.at, { [start]: Math.min(...view.ends), [stop]: Math.max(...view.ends) });
  },

  // Make a lesion of each view. The first keeps its identity.
  split(reading, _, lesion) {
    for (const view of lesion.views.splice(1)) {
      reading.lesions.push({ ...lesion, id: `${lesion.id} / ${reading.lesions.length} ${placeOf(view)}`, apart: true, views: [view] });
    }
  },

  read(reading, { read }) {
    reading.read = read;
  },

  // Take in a loaded table. One that differs from the reader's work becomes a conflict.
  offer(reading, { name, table, read }) {
    if (reading.agreesWith(table)) {
      reading.adopt(table);
      reading.read ||= read;
    } else if (!reading.begun) {
      reading.replaceWith(table, read);
    } else if (!reading.offers.some((offer) => tableContent(offer.table) === tableContent(table))) {
      reading.offers.push({ name, table, read });
    }
  },

  // End the first conflict: `take` the table's marks, or keep the reader's own.
  resolve(reading, { take }) {
    if (!reading.conflict) return;
    const { table, read = false } = reading.conflict;
    reading.offers.shift();
    if (take) reading.replaceWith(table, read);
    else reading.seen = union(reading.seen, [tableContent(table)]);
  },
};

// The steps that can be undone and redone. A step maps each key that it changed to [before, after].
class Steps {
  constructor({ past = [], future = [] } = {}) {
    Object.assign(this, { past, future });
  }

  record(step) {
    this.past.push(step);
    this.future = [];
  }

  // The values to write, to go one step back or forward. They are null if there is no such step,
  // or if `current(key)` shows that another page has changed one since: that work is not overruled.
  move(back, current) {
    const [from, to] = back ? [this.past, this.future] : [this.future, this.past];
    const changes = Object.entries(from.at(-1) ?? {}).map(([key, values]) => [key, ...(back ? values : values.toReversed())]);
    if (!changes.length || changes.some(([key, , expected]) => current(key) !== expected)) return null;
    to.push(from.pop());
    return Object.fromEntries(changes.map(([key, value]) => [key, value]));
  }
}
