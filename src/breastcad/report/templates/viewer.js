// The images of a patient's page: which are hung, and what the panes share.
const PLAIN_GREY = { level: 0.5, width: 1 };

class Viewer {
  panes = [];
  drawings = []; // The outlines, each as { case, contours, slice, classes, tag, lesion, below }.
  cameras = new Map();
  calipers = [];
  grey = PLAIN_GREY;
  outlines = true;
  closeUp = false;
  tool = null; // "draw" or "measure", or else a drag pans.
  beside = false; // Whether each prior stands beside its recent image.
  alone = false; // Whether only the active case is hung.

  // `reader` has `say(text)`, `pick(id, show)`, `sketch(pane, start, end)` and `add(view)`.
  constructor(cases, hangings, reader) {
    Object.assign(this, { cases, hangings: new Map(Object.entries(hangings)), reader, active: 0 });
    cases.forEach((exam, index) => {
      exam.index = index;
      for (const pane of exam.panes) {
        const priors = pane.layers.filter(({ prior, to_scale }) => prior && to_scale).toReversed();
        if (priors.length) this.panes.push(new Pane(this, exam, { ...pane, layers: priors }, "prior"));
        this.panes.push(new Pane(this, exam, pane, pane.projection ? "projection" : "main"));
      }
    });
    [this.hanging] = this.hangings.keys();
    addEventListener("resize", () => this.draw());
  }

  get hung() {
    const hung = this.hangings.get(this.hanging);
    const shown = this.alone ? [hung.includes(this.active) ? this.active : hung[0]] : hung;
    const isShown = ({ role }) => ({ main: true, prior: this.beside, projection: !this.alone })[role];
    return shown.flatMap((index) => this.panes.filter((pane) => pane.exam.index === index && isShown(pane)));
  }

  get layers() {
    return [...new Set(this.hung.flatMap(({ role, layers }) => (role === "main" ? layers.map(({ name }) => name) : [])))];
  }

  stack(index) {
    return this.panes.find(({ exam, role }) => exam.index === index && role === "main");
  }

  // The panes that zoom together. A projection keeps a scale of its own.
  atOneScale(pane) {
    return pane.role === "projection" ? [pane] : this.hung.filter(({ role }) => role !== "projection");
  }

  // Hang the views of one lesion, each as { case, contours, slice }, and bring each into sight.
  show(views) {
    const holdsAll = views.every((view) => this.hangings.get(this.hanging).includes(view.case));
    if (this.closeUp || !holdsAll) this.hanging = this.cases[views[0].case].hanging;
    if (!views.some((view) => view.case === this.active)) this.active = views[0].case;
    this.cameras.clear();
    this.arrange();
    const drawn = views.filter(({ contours }) => contours.length).map((view) => [this.stack(view.case), view, boundsOf(view.contours)]);
    const sides = drawn.map(([{ exam }, , [left, top, right, bottom]]) =>
      Math.max(exam.close_up_px, 2 * (right - left), 2 * (bottom - top)) * exam.voxel_mm[2]);
    const scale = Math.min(...this.hung.at(-1).size) / Math.max(...sides);
    for (const [pane, { slice }, [left, top, right, bottom]] of drawn) {
      pane.slice = slice;
      if (this.closeUp) pane.camera = { centre: [(left + right) / 2, (top + bottom) / 2], scale };
    }
  }

  // Set the scale of `pane` and of those that zoom with it. `fixed` stays where it is on the screen.
  zoom(pane, scale, fixed = pane.view.centre) {
    const { centre, scale: before } = pane.view;
    const views = this.atOneScale(pane).map((each) => [each, each.camera?.centre ?? [each.exam.width / 2, each.exam.height / 2]]);
    for (const [each, kept] of views) each.camera = { centre: kept, scale };
    pane.camera = { centre: centre.map((x, axis) => fixed[axis] + ((x - fixed[axis]) * before) / scale), scale };
    this.draw();
  }

  showOwnPixels() {
    const pane = this.hung.find(({ exam, role }) => exam.index === this.active && role === "main") ?? this.hung.at(-1);
    this.zoom(pane, pane.ownScale, pane.view.centre);
  }

  reset() {
    Object.assign(this, { grey: PLAIN_GREY, closeUp: false });
    this.cameras.clear();
    this.draw();
  }

  // What a drag from `start` does, as `move`, `end` and `cancel`.
  dragOf(pane, press, start) {
    const { grey, reader } = this;
    this.active = pane.exam.index;
    if (press.button === 2) {
      const move = (_, { clientX, clientY }) => {
        const width = clamp(grey.width + (clientX - press.clientX) / 400, 0.05, 2);
        this.grey = { width, level: clamp(grey.level + (clientY - press.clientY) / 400, 0, 1) };
      };
      return { move, cancel: () => (this.grey = grey) };
    }
    const tool = press.button ? null : this.tool;
    const refusal = tool && this.refusal(pane);
    if (refusal) return { move: () => reader.say(refusal) };
    if (tool === "draw") {
      const move = (point) => (this.sketch = reader.sketch(pane, start, point));
      return { move, end: (point) => reader.add(reader.sketch(pane, start, point)) };
    }
    if (tool === "measure") {
      const [others, made] = [this.calipers, { pane, slice: pane.slice, aligned: pane.layer.aligned }];
      return { move: (point) => (this.calipers = [...others, { ...made, ends: [start, point] }]), cancel: () => (this.calipers = others) };
    }
    const { camera } = pane;
    const move = (point) => {
      const { centre, scale } = pane.view;
      pane.camera = { centre: centre.map((x, axis) => x + start[axis] - point[axis]), scale };
    };
    return { move, cancel: () => (pane.camera = camera) };
  }

  // Why the tool cannot be used on a pane, or "".
  refusal({ role, layer }) {
    if (this.tool === "measure") return layer.to_scale ? "" : "The scale of this picture is not known. Measure on the registered prior.";
    if (role === "projection") return "A projection has no depth. Click the lesion to go to its slice, and draw it there.";
    return role === "prior" || !layer.aligned ? "Marks belong to the recent image. Draw on that, and not on the prior." : "";
  }

  click(pane, point, picked) {
    if (picked && !this.tool) this.reader.pick(picked, this.closeUp || pane.role === "projection");
    if (pane.role !== "projection") return;
    const [stack, slice] = [this.stack(pane.exam.index), pane.sliceAt(point)];
    const crosses = ({ lesion, contours }) => lesion === picked && contours.some(({ first, last }) => slice !== null && first <= slice && slice <= last);
    // A click in an outline stays on that lesion, though something brighter may lie behind it.
    const outline = !this.tool && !this.drawings.some(crosses) && this.drawings.find(({ lesion }) => picked && lesion === picked);
    stack.slice = outline ? outline.slice : (slice ?? stack.slice);
    if (stack.camera) stack.camera = { ...stack.camera, centre: point };
  }

  // Put the hung panes in their grid. Priors take the left of each pair of columns.
  arrange() {
    const [holder, hung] = [document.querySelector("#panes"), this.hung];
    if (hung.length !== holder.children.length || hung.some(({ figure }, at) => figure !== holder.children[at])) {
      holder.replaceChildren(...hung.map(({ figure }) => figure));
    }
    const twoRows = hung.length > 4 || (hung.length === 4 && hung.some(({ role }) => role === "prior"));
    holder.style.setProperty("--columns", twoRows ? 2 * Math.ceil(hung.length / 4) : hung.length);
    holder.className = [this.tool ?? "", this.closeUp ? "close" : ""].join(" ");
  }

  draw() {
    if (!this.layers.includes(this.layer)) [this.layer] = this.layers;
    const priors = this.panes.filter(({ role }) => role === "prior");
    const priorLayers = [...new Set(priors.flatMap(({ layers }) => layers.map(({ name }) => name)))];
    if (!priorLayers.includes(this.priorLayer)) [this.priorLayer] = priorLayers;
    this.choices("hangings", this.hangings.size > 1 ? [...this.hangings.keys()] : [], this.hanging, (name) => this.hang(name));
    this.choices("layers", this.layers.length > 1 ? this.layers : [], this.layer, (name) => this.choose(name));
    const control = (action) => document.querySelector(`[data-do=${action}]`);
    control("flick").hidden = this.layers.length < 2;
    control("beside").hidden = !priors.length;
    const { closeUp: zoom, outlines, beside, alone, tool } = this;
    for (const [action, on] of Object.entries({ zoom, outlines, beside, alone, draw: tool === "draw", measure: tool === "measure" })) {
      control(action).ariaPressed = on;
    }
    this.arrange();
    const drawings = [...(outlines || tool === "draw" ? this.drawings : []), ...(this.sketch ? [this.sketch] : [])];
    for (const pane of this.hung) pane.draw(drawings);
    for (const facts of document.querySelectorAll("[data-case]")) {
      facts.hidden = !this.hung.some(({ exam }) => exam.index === +facts.dataset.case);
    }
  }

  hang(name) {
    Object.assign(this, { hanging: name, closeUp: false });
    this.cameras.clear();
  }

  // While the priors stand beside the recent images, a prior's name chooses what they show.
  choose(name) {
    const isPrior = this.hung.some(({ role, layers }) => role === "prior" && layers.some((layer) => layer.name === name));
    this[isPrior ? "priorLayer" : "layer"] = name;
  }

  // A row of buttons, of which one is pressed.
  choices(id, names, pressed, choose) {
    const row = document.getElementById(id);
    if (names.join() !== [...row.children].map(({ textContent }) => textContent).join()) {
      row.replaceChildren(...names.map((name) => Object.assign(document.createElement("button"), { textContent: name, onclick: () => choose(name) })));
    }
    for (const button of row.children) {
      button.ariaPressed = button.textContent === pressed || (this.beside && id === "layers" && button.textContent === this.priorLayer);
    }
  }
}
