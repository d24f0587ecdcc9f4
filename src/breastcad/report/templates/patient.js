// A patient's page. Keys and clicks become actions on her reading, and the page shows what is stored.
const data = JSON.parse(document.getElementById("data").textContent);
const { cases, format, items } = data;
const byId = (id) => document.getElementById(id);
const say = (text) => (byId("message").textContent = text);
const HINTS = {
  circle: "Drag from the centre of the lesion to its edge.",
  box: "Drag a box around the lesion, on its middle slice.",
  measure: "Drag from one point to another. Esc clears the measurements.",
};

// The views of one mass are one finding.
const findings = [...Map.groupBy(items.filter(({ kind }) => kind !== "mark"), ({ id, mass }) => mass ?? id).values()].map((group) => ({
  label: group[0].label,
  views: group.map(({ case: index, at, mark }) => {
    const lyingIn = items.find((item) => item.kind === "mark" && item.case === index && item.mark === mark);
    return { case: index, at, ...(lyingIn && { within: placeOf(lyingIn) }) };
  }),
}));
const patient = { name: data.name, key: data.key, cases, findings, table: placeRows(data.rows, cases).table };
const cards = new Cards(cases, items);
const viewer = new Viewer(cases, data.hangings, { say, sketch, add, pick: (id, show) => select(id, show && id !== selected) });
const store = new Store("../store.html", () => (reading ? refresh() : start()));
const editor = new Editor(store, workKey(patient), refresh);
let reading, selected, extended;

const current = () => cards.lesion(selected);

function refresh() {
  reading = new Reading(patient, store.workOn(patient));
  cards.list(reading);
  cards.show(selected);
  viewer.drawings = [...cards.drawings(selected), ...showConflict()];
  const open = cards.lesions.filter(({ state, isWeak }) => state === "open" && !isWeak).length;
  const control = (action) => document.querySelector(`[data-do=${action}]`);
  control("read").ariaPressed = reading.read;
  control("read").firstChild.textContent = reading.read ? "Read ✓" : open ? `Reject ${open}, mark as read` : "Mark as read";
  control("unread").hidden = !reading.read;
  control("undo").disabled = !editor.steps.past.length;
  control("redo").disabled = !editor.steps.future.length;
  byId("status").textContent = reading.status;
  viewer.draw();
}

// List both sides of a conflict, and return the outlines of the table's marks.
function showConflict() {
  const { conflict } = reading;
  byId("conflict").hidden = !conflict;
  if (!conflict) return [];
  const theirs = conflict.table.lesions.map(({ views: [view], label }) => ({ view, label }));
  const line = ({ view, label }) => `${isWholeBreast(view) ? cases[view.case].hanging : cases[view.case].title}, ${label}. ${shapeOf(cases[view.case], view.at).summary}`;
  byId("conflict").querySelector("b").textContent = `Your work differs from ${conflict.name}.`;
  byId("conflict").querySelectorAll("dd").forEach((side, at) => (side.textContent = [reading.marks, theirs][at].map(line).join("\n") || "No lesion"));
  return theirs
    .map(({ view, label }) => ({ case: view.case, ...shapeOf(cases[view.case], view.at), classes: "mark", tag: `Table: ${label}`, below: true }))
    .filter(({ contours }) => contours.length);
}

function act(action) {
  if (reading.conflict && action.type !== "resolve") return say("First choose between your marks and the table's.");
  const next = reading.after(action);
  say("");
  if (JSON.stringify(next) !== JSON.stringify(reading)) editor.change({ [workKey(patient)]: workText(next) }).then(warn);
}

const warn = (fault) => fault && say(fault);
const actOnCurrent = (action) => (current() ? act({ ...action, id: selected }) : say("First choose a finding, with a click or with J."));

function select(id, show = true) {
  selected = id;
  const card = cards.elements.get(id);
  if (current()?.isWeak) card.closest("details").open = true;
  if (current() && show) viewer.show(current().views);
  refresh();
  card?.scrollIntoView({ block: "nearest" });
}

// The first step shows the chosen lesion close up, so that the strongest is not passed over.
function step(by) {
  const listed = cards.listed.map(({ id }) => id);
  const place = listed.indexOf(selected) + (viewer.closeUp || step.taken || !current() ? by : 0);
  if (!listed.length) return;
  viewer.closeUp = step.taken = true;
  select(listed[clamp(place, 0, listed.length - 1)]);
}

function setTool(tool, lesion = null) {
  viewer.cancelDrag?.();
  [viewer.tool, extended] = [tool, lesion];
  if (tool === "draw" && viewer.hung.some(({ role, layer }) => role === "main" && !layer.aligned)) [viewer.layer] = viewer.layers;
  say(HINTS[tool === "draw" ? format.shape : tool] ?? "");
}

function sketch({ exam, slice }, from, to) {
  const at = SKETCHES[format.shape](exam, slice, from, to);
  return at && { case: exam.index, at, ...shapeOf(exam, at), classes: "added" };
}

function add(drawn) {
  if (!drawn) return say("That lies outside the image, so nothing was added.");
  const lesion = cards.lesions.find((each) => each.id === extended && cards.otherView(each) >= 0);
  if (lesion && drawn.case !== cards.otherView(lesion)) return say(`Draw its other view on ${cases[cards.otherView(lesion)].title}.`);
  const before = reading.lesions.map(({ id }) => id);
  setTool(null);
  act({ type: "add", id: lesion?.id, view: { case: drawn.case, at: drawn.at }, label: format.labels[0] });
  select(reading.lesions.find(({ id }) => !before.includes(id))?.id ?? selected, false);
}

function setEnd(end) {
  const { exam, slice } = viewer.stack(current().views[0].case);
  const [axis, number] = [stackAxis(exam), exam.slice_numbers[slice]];
  if (!viewer.hung.some((pane) => pane.exam === exam)) return say(`This lesion is in ${exam.title}. Show that scan first.`);
  actOnCurrent({ type: "end", end, axis, number: clamp(number, 1, exam.shape[AXES.indexOf(axis)]) });
}

// Show what an undone or redone step has changed.
function retrace(move) {
  const before = reading.lesions.map((lesion) => JSON.stringify(lesion));
  say("");
  editor[move]().then(warn);
  const changed = reading.lesions.find((lesion) => !before.includes(JSON.stringify(lesion)) && cards.lesion(lesion.id));
  if (changed && changed.id !== selected) select(changed.id);
}

const after = (names, name) => names[(names.indexOf(name) + 1) % names.length];
const controls = {
  accept: () => actOnCurrent({ type: "accept" }),
  reject: () => actOnCurrent({ type: "reject" }),
  label: ({ label }) => actOnCurrent({ type: "label", label }),
  split: () => actOnCurrent({ type: "split" }),
  first: () => setEnd(0),
  last: () => setEnd(1),
  read: () => act({ type: "read", read: true }),
  unread: () => act({ type: "read", read: false }),
  keep: () => act({ type: "resolve", take: false }),
  take: () => act({ type: "resolve", take: true }),
  undo: () => retrace("undo"),
  redo: () => retrace("redo"),
  draw: () => setTool(viewer.tool === "draw" ? null : "draw"),
  measure: () => setTool(viewer.tool === "measure" ? null : "measure"),
  other() {
    Object.assign(viewer, { alone: false, closeUp: true }).show(current().views);
    setTool("draw", selected);
  },
  flick: () => (viewer.layer = after(viewer.layers.slice(0, 2), viewer.layer)),
  outlines: () => (viewer.outlines = !viewer.outlines),
  pixels: () => viewer.showOwnPixels(),
  beside() {
    viewer.beside = !viewer.beside;
    [viewer.layer] = viewer.layers;
    if (viewer.closeUp) select(selected);
  },
  alone() {
    viewer.alone = !viewer.alone;
    if (viewer.closeUp) select(selected);
  },
  zoom() {
    viewer.closeUp = !viewer.closeUp && Boolean(current());
    if (viewer.closeUp) select(selected);
    else viewer.cameras.clear();
  },
};
const scroll = (by) => viewer.hung.forEach((pane) => pane.scroll(by));
const keys = {
  J: () => step(1),
  K: () => step(-1),
  L() {
    if (current()?.state !== "accepted") return say("Accept a finding first, or click its label.");
    actOnCurrent({ type: "label", label: after(format.labels, current().label) });
  },
  V: () => viewer.hang(after([...viewer.hangings.keys()], viewer.hanging)),
  ArrowUp: () => scroll(1),
  ArrowDown: () => scroll(-1),
  Escape() {
    if (!viewer.cancelDrag) viewer.calipers = [];
    setTool(null);
  },
};

function onClick(event) {
  const [card, control] = ["#cards li", "button"].map((selector) => event.target.closest(selector));
  // The first click of a double click may have moved another control under the pointer.
  if (event.detail > 1 && !["undo", "redo", "flick"].includes(control?.dataset.do)) return viewer.draw();
  if (card && !control) {
    event.preventDefault();
    viewer.closeUp = true;
    const anchor = (event.target.closest(".view[id]") ?? card.querySelector(".view[id]"))?.id;
    if (anchor) history.replaceState(null, "", `#${anchor}`);
  }
  if (card && (!control || card.dataset.lesion !== selected)) select(card.dataset.lesion);
  controls[control?.dataset.do]?.(control.dataset);
  // A button that kept the focus would act again on Space or Enter, perhaps on another lesion.
  if (event.detail) control?.blur();
  viewer.draw();
}

// A key clicks the button or link that names it: on the selected card, or else outside the cards.
// No control of this page takes keys for itself, so the focus never changes what a key does.
function onKey(event) {
  const letter = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  // Some keyboards need AltGr or Option for a bracket.
  const isBracket = "[]".includes(letter) && !event.metaKey;
  const key = !isBracket && (event.ctrlKey || event.metaKey) ? `Control+${event.shiftKey ? "Shift+" : ""}${letter}` : letter;
  const named = [...document.querySelectorAll("li.selected [aria-keyshortcuts], [aria-keyshortcuts]:not(li *)")];
  const control = named.find((element) => !element.hidden && element.getAttribute("aria-keyshortcuts").split(" ").includes(key));
  const layer = viewer.layers[key - 1];
  if ((event.altKey && !isBracket) || !(control || layer || keys[key])) return;
  event.preventDefault();
  if (event.repeat && key === "L") return;
  if (layer) viewer.choose(layer);
  else if (control) control.click();
  else keys[key]();
  viewer.draw();
}

function followLink() {
  const linked = cards.lesions.find(({ views }) => views.some(({ item, twin }) => [item, twin].some((each) => each && location.hash === `#${each.id}`)));
  viewer.closeUp = Boolean(linked);
  select((linked ?? cards.lesions.find(({ isWeak }) => !isWeak))?.id);
}

// Next and previous follow the worklist as the reader left it, sorted and filtered.
function followWorklist() {
  const { run, names = [] } = store.get(`order/${format.file}`) ?? {};
  const position = run === data.run ? names.indexOf(data.name) : -1;
  if (position < 0) return;
  byId("position").textContent = `${position + 1} of ${names.length}`;
  for (const [rel, name] of Object.entries({ prev: names[position - 1], next: names[position + 1] })) {
    const link = document.querySelector(`[rel=${rel}]`);
    if (name) link.href = `${name}.html`;
    else link.removeAttribute("href");
  }
}

function start() {
  followWorklist();
  refresh();
  followLink();
  for (const folded of document.querySelectorAll("#cards details")) folded.ontoggle = refresh;
  addEventListener("hashchange", followLink);
  addEventListener("click", onClick);
  addEventListener("keydown", onKey);
  document.body.ariaBusy = null;
}
