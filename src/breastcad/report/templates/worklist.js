// A branch's worklist: its rows, and saving and loading the table of marks.
const ROWS_SHOWN = 50;
const counted = (count, one) => `${count.toLocaleString("en")} ${one}${count === 1 ? "" : "s"}`;
const collator = new Intl.Collator("en", { numeric: true });

class Worklist {
  view = { column: 1, down: true, search: "", filter: "" };
  page = 0;

  constructor(list) {
    const { run, format, store, entries, others } = JSON.parse(list.querySelector("script").textContent);
    Object.assign(this, { list, run, format, headings: [...list.querySelectorAll("th")] });
    this.givenOthers = Object.groupBy(others, ({ patient }) => patient);
    this.patients = entries.map(([name, key, cases, rows, cells, tags]) => {
      const { table, others: unplaced } = placeRows(rows, cases);
      const id = cases[0].cells.patient;
      if (unplaced.length) this.givenOthers[id] = unplaced;
      return { id, name, key, cases, table, cells, tags };
    });
    this.store = new Store(store, () => (this.started ? this.refresh() : this.start()));
    this.editor = new Editor(this.store, run, () => this.refresh());
    this.listen();
    if (this.store.frame) this.refresh(); // A report that was sent alone has no store to wait for.
  }

  part(selector) {
    return this.list.querySelector(selector);
  }

  say(text) {
    this.part(".message").textContent = text;
  }

  start() {
    this.started = true;
    const view = Object.assign(this.view, this.store.get(`view/${this.format.file}`));
    if (view.run !== this.run) Object.assign(view, { run: this.run, column: 1, down: true, search: "", filter: "" });
    if (![...this.part("select").options].some(({ value }) => value === view.filter)) view.filter = "";
    if (view.column >= this.headings.length) view.column = 1;
    this.refresh();
    this.showRow();
    this.list.ariaBusy = null;
  }

  listen() {
    const [search, filter, picker] = ["[type=search]", "select", "[type=file]"].map((selector) => this.part(selector));
    search.oninput = filter.onchange = () => this.change({ search: search.value, filter: filter.value });
    search.onkeydown = ({ key }) => {
      const exact = this.listed.filter(({ id }) => id.toLowerCase() === search.value.trim().toLowerCase());
      const [only, second] = exact.length ? exact : this.listed;
      if (key !== "Enter" || !only || second) return;
      this.turn(Math.floor(this.listed.indexOf(only) / ROWS_SHOWN));
      only.row.querySelector("a").click();
    };
    this.headings.forEach((heading, column) => {
      heading.onclick = () => this.change({ column, down: column === this.view.column ? !this.view.down : heading.matches(".n") });
    });
    this.part("tbody").onclick = this.part("tbody").onauxclick = ({ target, type }) => {
      if (type === "click" && !target.closest("a")) return target.closest("tr").querySelector("a").click();
      // Next and previous then follow this list.
      const [key, order] = [`order/${this.format.file}`, JSON.stringify({ run: this.run, names: this.listed.map(({ name }) => name) })];
      if (this.store.text(key) !== order) this.store.write({ [key]: order });
    };
    picker.onchange = () => this.load(picker.files[0]).then(() => (picker.value = ""));
    const controls = {
      save: () => this.save(),
      load: () => picker.click(),
      keep: () => this.resolve(false),
      take: () => this.resolve(true),
      conflicts: () => this.change({ search: "", filter: "In conflict" }),
      undo: async () => this.say((await this.editor.undo()) || "Undone."),
      redo: async () => this.say((await this.editor.redo()) || "Redone."),
      back: () => this.turn(this.page - 1),
      forward: () => this.turn(this.page + 1),
    };
    for (const [name, act] of Object.entries(controls)) {
      this.part(`[data-do=${name}]`).onclick = ({ detail }) => (detail < 2 || ["back", "forward"].includes(name)) && act();
    }
    addEventListener("hashchange", () => this.showRow());
    addEventListener("load", () => this.showRow());
  }

  // Work is unsaved if it differs from the table that was last saved or loaded, or else from the given one.
  refresh() {
    for (const patient of this.patients) {
      const reading = (patient.reading = new Reading(patient, this.store.workOn(patient)));
      const onDisk = this.store.text(savedKey(patient)) ?? (patient.table ? tableContent(patient.table) : "");
      const { read, status, conflict, content } = reading;
      const states = { Read: read, Unread: !read, Unsaved: !conflict && content !== onDisk, Begun: status === "Begun", "In conflict": conflict };
      Object.assign(patient, { status, states: Object.keys(states).filter((name) => states[name]) });
    }
    const [read, unsaved, begun, conflicts] = ["Read", "Unsaved", "Begun", "In conflict"].map((state) => this.inState(state).length);
    this.part(".progress").textContent = `${read.toLocaleString("en")} of ${counted(this.patients.length, "patient")} read`;
    this.part(".unsaved").textContent = [unsaved && `${counted(unsaved, "patient")} unsaved`, begun && `${begun.toLocaleString("en")} begun`].filter(Boolean).join(", ");
    this.part(".moving").hidden = !this.store.frame || !(unsaved + begun);
    this.part(".conflicts").hidden = !conflicts;
    this.part(".conflicts span").textContent = `For ${counted(conflicts, "patient")}, a table differs from the work in this browser. Open each to compare, or choose for all.`;
    this.part("[data-do=undo]").hidden = !this.editor.steps.past.length;
    this.part("[data-do=redo]").hidden = !this.editor.steps.future.length;
    this.arrange();
  }

  inState(state) {
    return this.patients.filter(({ states }) => states.includes(state));
  }

  // The patient whose page the reader has just left stays on the list, though she may no longer pass.
  arrange() {
    const { column, down, search, filter } = this.view;
    const passes = (patient) =>
      patient === this.current ||
      (patient.id.toLowerCase().includes(search.trim().toLowerCase()) && ["", ...patient.states, ...patient.tags].includes(filter));
    const valueOf = ({ cells, status }) => (column < cells.length ? cells[column][0] : status);
    const compare = (a, b) => (a === null) - (b === null) || (down ? -1 : 1) * (typeof a === "string" ? collator.compare(a, b) : a - b);
    this.listed = this.patients.filter(passes).sort((a, b) => compare(valueOf(a), valueOf(b)));
    this.headings.forEach((heading, at) => (heading.ariaSort = at !== column ? null : down ? "descending" : "ascending"));
    if (this.part("[type=search]").value !== search) this.part("[type=search]").value = search;
    this.part("select").value = filter;
    this.turn(this.page);
  }

  turn(to) {
    const last = Math.max(Math.ceil(this.listed.length / ROWS_SHOWN) - 1, 0);
    const page = (this.page = Math.min(to, last));
    const rows = this.listed.slice(page * ROWS_SHOWN, (page + 1) * ROWS_SHOWN).map((patient) => this.rowOf(patient));
    const body = this.part("tbody");
    if (rows.length !== body.rows.length || rows.some((row, at) => row !== body.rows[at])) body.replaceChildren(...rows);
    Object.assign(this.part("[data-do=back]"), { disabled: !page, hidden: !last });
    Object.assign(this.part("[data-do=forward]"), { disabled: page === last, hidden: !last });
    this.part(".pager span").textContent = rows.length
      ? `Rows ${page * ROWS_SHOWN + 1} to ${page * ROWS_SHOWN + rows.length} of ${this.listed.length}`
      : "No patient fits.";
  }

  // A cell is [value to sort by, text, address]. A row is made when it is first shown.
  rowOf(patient) {
    if (!patient.row) {
      patient.row = document.createElement("tr");
      [...patient.cells, [""]].forEach(([value, text = value, href], column) => {
        const cell = Object.assign(patient.row.insertCell(), { className: this.headings[column].className });
        cell.append(href ? Object.assign(document.createElement("a"), { href, textContent: text }) : text);
      });
    }
    patient.row.lastChild.textContent = patient.status;
    patient.row.className = [patient === this.current && "current", patient.reading.conflict && "conflict"].filter(Boolean).join(" ");
    return patient.row;
  }

  change(changes) {
    Object.assign(this.view, changes);
    Object.assign(this, { page: 0, current: null }).arrange();
    this.store.write({ [`view/${this.format.file}`]: JSON.stringify(this.view) });
  }

  // A patient's page leads back to `#<modality>/<her page's name>`.
  showRow() {
    const patient = this.patients.find(({ name }) => location.hash === `#${this.list.id}/${name}`);
    if (!patient || !this.listed) return;
    this.current = patient;
    this.arrange();
    this.turn(Math.floor(this.listed.indexOf(patient) / ROWS_SHOWN));
    patient.row.scrollIntoView({ block: "center" });
    patient.row.querySelector("a").focus({ preventScroll: true });
  }

  // The rows of images that are not in this run, by patient. A loaded table's replace the given one's.
  get others() {
    return new Map(Object.entries({ ...this.givenOthers, ...this.store.get(`others/${this.run}`) }));
  }

  async save() {
    if (!this.store.ready) return this.say("Nothing was saved, as your work is not open. Firefox needs the folder report beside this page.");
    if (this.store.frame) this.refresh();
    else this.store.reload(); // What is saved is what is stored, and not a copy of it.
    const conflicts = this.inState("In conflict").length;
    if (conflicts) return this.say(`Nothing was saved. First choose between your marks and the table's, for ${counted(conflicts, "patient")}.`);
    const byPatient = this.others;
    for (const { id, reading } of this.patients) byPatient.set(id, [...reading.rows(byPatient.get(id)), ...(byPatient.get(id) ?? [])]);
    // Unless some breast has a lesion without a place, a study takes one normal breast for a normal woman.
    const byBreast = [...byPatient.values()].flat().some((row) => isOfBreast(row) && row.label !== NORMAL);
    const halfRead = this.patients.filter(({ id, cases, reading }) => !byBreast && byPatient.get(id).some(isOfBreast) && reading.answered.length < cases.length);
    for (const { id } of halfRead) byPatient.delete(id);
    const ids = [...byPatient.keys()].filter((id) => byPatient.get(id).length).sort(collator.compare);
    if (!ids.length) return this.say("No patient is marked as read, so there is nothing to save.");
    const text = writeMarks(ids.flatMap((id) => byPatient.get(id)), this.format);
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: this.format.file }).click();
    const [read, begun] = ["Read", "Begun"].map((state) => this.inState(state).length);
    const kept = ids.length > read ? ` ${counted(ids.length - read, "patient")} came from a given or loaded table.` : "";
    const left = begun ? ` Left out: the work on ${counted(begun, "patient")} begun, but not marked as read.` : "";
    const half = halfRead.length ? ` Left out: ${counted(halfRead.length, "patient")} with one normal breast and one unread.` : "";
    const written = this.store.write(Object.fromEntries(this.inState("Unsaved").map((patient) => [savedKey(patient), patient.reading.content])));
    this.refresh();
    await written;
    this.say(`Saved ${counted(ids.length, "patient")} as ${this.format.file}, among your downloads.${kept}${left}${half}`);
  }

  async load(file) {
    let [byPatient, notes] = [];
    try {
      [byPatient, notes] = await readMarks(file, this.patients, this.format);
      if (!this.patients.some(({ id }) => byPatient.has(id))) refuse("it names no patient of this run");
    } catch (error) {
      return this.say(`${file.name} was not loaded: ${error.message}.`);
    }
    this.refresh();
    const [texts, others, kept] = [{}, new Map(byPatient), this.others];
    let [loaded, differing, replaced] = [0, 0, 0];
    for (const patient of this.patients.filter(({ id }) => byPatient.has(id))) {
      const [rows, { reading }] = [byPatient.get(patient.id), patient];
      const { table, others: unplaced } = placeRows(rows, patient.cases);
      if (unplaced.length || kept.has(patient.id)) others.set(patient.id, unplaced);
      else others.delete(patient.id);
      if (!table) continue;
      const read = table.known.length === patient.cases.length && !rows.some(isOfBreast);
      texts[workKey(patient)] = workText(reading.after({ type: "offer", name: file.name, table, read }));
      texts[savedKey(patient)] = tableContent(table);
      loaded += 1;
      if (reading.begun && !reading.agreesWith(table)) differing += 1;
      else if (patient.table && !reading.agreesWith(table)) replaced += 1;
    }
    if (others.size) texts[`others/${this.run}`] = JSON.stringify({ ...this.store.get(`others/${this.run}`), ...Object.fromEntries(others) });
    const absent = [...others].filter(([, rows]) => rows.length).map(([id]) => id);
    const sentences = [
      `Loaded ${counted(loaded, "patient")} from ${file.name}.`,
      differing && `For ${differing}, it differs from your work, which stands until you choose.`,
      replaced && `For ${replaced}, it replaces the marks that this report was made with.`,
      absent.length && `The rows of ${counted(absent.length, "patient")} name images that are not in this run, such as ${absent[0]}'s. They are saved unchanged.`,
      ...notes,
    ];
    this.say((await this.editor.change(texts)) || sentences.filter(Boolean).join(" "));
  }

  async resolve(take) {
    const patients = this.inState("In conflict");
    const resolved = (reading) => (reading.conflict ? resolved(reading.after({ type: "resolve", take })) : reading);
    const texts = Object.fromEntries(patients.map((patient) => [workKey(patient), workText(resolved(patient.reading))]));
    const done = `${take ? "Took the table's marks" : "Kept your marks"} for ${counted(patients.length, "patient")}.`;
    if (this.view.filter === "In conflict") this.change({ filter: "" });
    this.say((await this.editor.change(texts)) || done);
  }
}

for (const list of document.querySelectorAll(".worklist")) new Worklist(list);
