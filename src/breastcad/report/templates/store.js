// The reader's work, in the browser's local storage. It is filed under each patient's ID and images,
// and under no path, so it follows a folder that is moved, copied or predicted again.
const PREFIX = "breastcad/";

// A browser that is set to keep no data refuses its storage. The images can be seen all the same.
function orElse(otherwise, read) {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const localEntries = () =>
  orElse([], () => Object.entries(localStorage))
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, text]) => [key.slice(PREFIX.length), text]);

// Write all the texts or none. Null removes a key. Returns the browser's reason if it fails.
function writeLocal(texts) {
  const write = (entries) =>
    entries.forEach(([key, text]) => (text === null ? localStorage.removeItem(PREFIX + key) : localStorage.setItem(PREFIX + key, text)));
  let before = [];
  try {
    before = Object.keys(texts).map((key) => [key, localStorage.getItem(PREFIX + key)]);
    write(Object.entries(texts));
    return "";
  } catch (error) {
    write(before.map(([key]) => [key, null]));
    write(before);
    return error.name === "QuotaExceededError" ? "its storage is full" : error.message;
  }
}

// A copy of the storage. Firefox gives each file a storage of its own, so there the page at
// `address` holds it for all the pages of a report.
class Store {
  texts = new Map();
  ready = false;
  waiting = [];

  // `onChange` is called once the work is there, and whenever another page may have changed it.
  constructor(address, onChange) {
    const take = (entries) => {
      Object.assign(this, { texts: new Map(entries), ready: true, index: null });
      onChange();
    };
    this.reload = () => take(localEntries());
    if (navigator.userAgent.includes("Firefox")) {
      this.frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src: address, hidden: true }));
      this.frame.onload = this.reload = () => this.frame.contentWindow.postMessage({}, "*");
      addEventListener("message", ({ source, data }) => {
        if (source !== this.frame.contentWindow) return;
        if (!data.entries) this.waiting.shift()(data.fault);
        else if (this.waiting.length) this.reload(); // These entries lack a write that is on its way.
        else take(data.entries);
      });
      addEventListener("click", (event) => this.holdLink(event));
    } else {
      for (const event of ["storage", "load"]) addEventListener(event, this.reload);
      queueMicrotask(this.reload);
    }
    addEventListener("pageshow", ({ persisted }) => persisted && this.reload());
  }

  text(key) {
    return this.texts.get(key) ?? null;
  }

  get(key) {
    return JSON.parse(this.text(key));
  }

  // The copy changes at once. The promise gives the reason if the browser could not keep the change,
  // and the copy then goes back to what is stored.
  async write(texts) {
    if (!this.ready) return "its storage is not open";
    for (const [key, text] of Object.entries(texts)) this.texts[text === null ? "delete" : "set"](key, text);
    this.index = null;
    if (this.frame) {
      this.written = new Promise((resolve) => this.waiting.push(resolve));
      this.frame.contentWindow.postMessage({ texts }, "*");
    }
    const fault = this.frame ? await this.written : writeLocal(texts);
    if (fault) this.reload();
    return fault;
  }

  // A link must not unload the frame before it has written.
  holdLink(event) {
    const link = event.target.closest("a[href]:not([download])");
    if (!link || !this.waiting.length || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.written.then((fault) => fault || link.click());
  }

  // The keys of three parts that begin with `kind` and `name`. Older pages wrote `<run>/<images>`.
  keysOf(kind, name) {
    this.index ??= Map.groupBy(this.texts.keys(), (key) => key.replace(/^[0-9a-f]{24}\/(.*)/, "older/$1/").replace(/[^/]*$/, ""));
    return this.index.get(`${kind}/${name}/`) ?? [];
  }

  // Her stored work, or null. It may have been done on some of her images, or with older pages.
  workOn(patient) {
    return this.get(workKey(patient)) ?? this.workOnOtherImages(patient) ?? this.olderWork(patient);
  }

  // Her images have changed, as when a prior or a view is added. The work on those that stayed holds.
  workOnOtherImages({ name, cases }) {
    const placeNow = (work, index) => cases.findIndex(({ image }) => image === work.images[index]);
    const shared = (work) => work.images.filter((_, index) => placeNow(work, index) >= 0).length;
    const [work] = this.keysOf("work", name).map((key) => this.get(key)).filter(shared).sort((a, b) => b.time - a.time);
    if (!work) return null;
    const moved = ({ within, ...view }) => ({
      ...view,
      case: placeNow(work, view.case),
      within: within?.replace(/^\d+/, placeNow(work, view.case)),
    });
    const lesions = (work.lesions ?? [])
      .map((lesion) => ({ ...lesion, views: lesion.views.map(moved).filter((view) => view.case >= 0) }))
      .filter(({ views }) => views.length)
      .map((lesion) => ({ ...lesion, id: lesion.id.startsWith("added") ? lesion.id : `earlier ${lesion.id}` }));
    const whole = shared(work) === cases.length;
    const known = whole ? (work.known ?? []).map((index) => placeNow(work, index)).filter((index) => index >= 0) : [];
    return { read: work.read && whole, lesions, known, clear: work.clear ?? [] };
  }

  // Older pages kept { read, marks, rejected } for each folder and model. They are left as they are.
  // Where two of them differ, the second becomes a conflict.
  olderWork(patient) {
    const columns = patient.cases[0].cells.view ? CIRCLE : VOXEL_BOX;
    const viewAt = (index, values) => ({ case: index, at: Object.fromEntries(columns.map((name, at) => [name, values[at]])) });
    const readings = this.keysOf("older", patient.key).sort().map((key) => this.get(key)).sort((a, b) => b.read - a.read);
    const [first, ...others] = readings.map(({ read, marks, rejected }) => ({
      read,
      lesions: marks.map((mark) => markLesion(viewAt(mark.case, columns.map((name) => mark[name])), mark.label)),
      refused: rejected.map((place) => place.split(",").map(Number)).map(([index, ...values]) => viewAt(index, values)),
    }));
    if (!first) return null;
    const label = patient.cases[0].cells.view ? "suspicious" : "lesion";
    const rejected = first.refused.map((view) => ({ id: `finding ${placeOf(view)}`, verdict: "rejected", label, views: [{ ...view, found: true }] }));
    let reading = new Reading({ cases: patient.cases }, { read: first.read, lesions: [...first.lesions, ...rejected] });
    for (const { read, lesions } of others.filter((other) => other.read || other.lesions.length)) {
      const table = { lesions, known: [...patient.cases.keys()], clear: [] };
      const offer = { type: "offer", name: "your reading in another folder", table, read };
      if (!reading.agreesWith(table)) reading = reading.after(offer);
    }
    return reading.toJSON();
  }
}

const workKey = ({ name, key }) => `work/${name}/${key}`;
const savedKey = ({ name, key }) => `saved/${name}/${key}`;
const workText = (reading) =>
  JSON.stringify({ ...reading.toJSON(), images: reading.patient.cases.map(({ image }) => image), time: Date.now() });

// Changes to the store that can be undone and redone for as long as the tab is open.
class Editor {
  // `onChange` is called when the page must be drawn again.
  constructor(store, name, onChange) {
    Object.assign(this, { store, onChange, name: `${PREFIX}steps/${name}` });
    const recall = () => (this.steps = new Steps(orElse(null, () => JSON.parse(sessionStorage.getItem(this.name))) ?? undefined));
    recall();
    // The browser's Back button can bring back a page that is older than the last steps.
    addEventListener("pageshow", ({ persisted }) => persisted && (recall(), onChange()));
  }

  change(texts) {
    const step = Object.entries(texts).map(([key, text]) => [key, [this.store.text(key), text]]);
    return this.apply((steps) => (steps.record(Object.fromEntries(step)), texts));
  }

  undo() {
    return this.apply((steps) => steps.move(true, (key) => this.store.text(key)));
  }

  redo() {
    return this.apply((steps) => steps.move(false, (key) => this.store.text(key)));
  }

  // The promise gives "" if the change was made, and otherwise a sentence that says why not.
  async apply(move) {
    const before = { past: [...this.steps.past], future: [...this.steps.future] };
    const texts = move(this.steps);
    if (!texts) return "That step cannot be taken, since another page has changed the same work.";
    const written = this.store.write(texts);
    this.keepSteps();
    this.onChange();
    const fault = await written;
    if (!fault) return "";
    this.steps = new Steps(before);
    this.keepSteps();
    this.onChange();
    return `The browser could not keep this change, so it was not made: ${fault}. Save your marks from the worklist.`;
  }

  // Other pages' steps make room. If these alone are too many, they last until the page is left.
  keepSteps() {
    for (const makeRoom of [() => {}, () => sessionStorage.clear()]) {
      try {
        makeRoom();
        return sessionStorage.setItem(this.name, JSON.stringify(this.steps));
      } catch {}
    }
  }
}
