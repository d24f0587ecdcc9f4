// One pane of images, with its outlines, caliper and scale bar.
const copyOf = (id) => document.querySelector(`template#${id}`).content.firstElementChild.cloneNode(true);
const SCALE_BARS_MM = [100, 50, 20, 10, 5, 2, 1, 0.5];
const SCALE_BAR_PX = 110;
const MIN_DRAG_PX = 4;

function svgElement(name, attributes, textContent = "") {
  const element = Object.assign(document.createElementNS("http://www.w3.org/2000/svg", name), { textContent });
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

// Its `viewer` holds what the panes share: the layer, the grey window, the tool and the outlines.
class Pane {
  images = new Map();

  // `role` is "main", "projection", or "prior" for the pane that stands beside a main one.
  constructor(viewer, exam, { title, layers, depths }, role) {
    Object.assign(this, { viewer, exam, title, layers, depths, role, figure: copyOf("pane") });
    const part = (selector) => this.figure.querySelector(selector);
    Object.assign(this, { svg: part("svg"), slider: part("input"), scene: part(".scene"), depth: layers[0].sources.length });
    part("filter").id = `grey-${viewer.panes.length}`;
    Object.assign(this.slider, { max: this.depth - 1, hidden: this.depth < 2 });
    this.figure.querySelectorAll(".sides span").forEach((side, at) => (side.textContent = exam.sides[at] ?? ""));
    this.slice = this.depth >> 1;
    this.slider.oninput = () => this.scroll(this.slider.valueAsNumber - this.slice);
    this.svg.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.svg.onpointerdown = (event) => this.onPress(event);
    this.svg.oncontextmenu = () => false;
    this.svg.ondblclick = () => role !== "projection" && viewer.reset();
  }

  get layer() {
    const name = this.role === "prior" ? this.viewer.priorLayer : this.viewer.layer;
    return this.layers.find((layer) => layer.name === name) ?? this.layers[0];
  }

  // What the pane looks at: { centre, scale }, in the case's pixels and in screen pixels to the
  // millimetre. Null shows the whole image. A prior follows the pane beside it.
  get camera() {
    return this.viewer.cameras.get(this.role === "projection" ? this : this.exam) ?? null;
  }

  set camera(camera) {
    this.viewer.cameras.set(this.role === "projection" ? this : this.exam, camera);
  }

  get size() {
    return [this.figure.clientWidth, this.figure.clientHeight];
  }

  // The image's width and height as it is hung, in millimetres.
  get extent() {
    const { width, height, turn, voxel_mm } = this.exam;
    return (turn[0] ? [width, height] : [height, width]).map((pixels) => pixels * voxel_mm[2]);
  }

  get fittingScale() {
    return Math.min(...this.size.map((pixels, axis) => pixels / this.extent[axis]));
  }

  // A whole mammogram stands with its chest wall at the pane's edge, so two stand back to back.
  get view() {
    if (this.camera) return this.camera;
    const { width, height, turn, wall, voxel_mm } = this.exam;
    const scale = Math.min(...this.viewer.atOneScale(this).map((pane) => pane.fittingScale));
    const shift = (wall * (this.extent[0] - this.size[0] / scale)) / 2 / voxel_mm[2];
    return { centre: [width / 2 + shift * turn[0], height / 2 + shift * turn[2]], scale };
  }

  // From the case's pixels to the pane's.
  get matrix() {
    const [{ scale }, [width, height]] = [this.view, this.size];
    const centre = this.camera ? this.matchOf(this.camera.centre) : this.view.centre;
    const turned = new DOMMatrix([...this.exam.turn, 0, 0]).scale(scale * this.exam.voxel_mm[2]).translate(-centre[0], -centre[1]);
    return new DOMMatrix().translate(width / 2, height / 2).multiply(turned);
  }

  // Where a layer that is not registered shows the tissue at a point of the recent image.
  matchOf(point) {
    const { layer: { shifts }, exam } = this;
    if (!shifts.length) return point;
    const cell = (count, share) => {
      const at = clamp(share * count - 0.5, 0, count - 1);
      return [[Math.floor(at), 1 - (at % 1)], [Math.ceil(at), at % 1]];
    };
    const [rows, columns] = [cell(shifts.length, point[1] / exam.height), cell(shifts[0].length, point[0] / exam.width)];
    const weighted = (axis) => rows.flatMap(([row, a]) => columns.map(([column, b]) => a * b * shifts[row][column][axis]));
    return point.map((x, axis) => weighted(axis).reduce((sum, shift) => sum + shift, x));
  }

  // The scale at which a pixel of the image is a pixel of the screen.
  get ownScale() {
    return 1 / (this.exam.voxel_mm[2] * devicePixelRatio);
  }

  pointAt({ clientX, clientY }) {
    const frame = this.figure.getBoundingClientRect();
    const { x, y } = this.matrix.inverse().transformPoint({ x: clientX - frame.x, y: clientY - frame.y });
    return [x, y];
  }

  scroll(by) {
    this.slice = clamp(this.slice + by, 0, this.depth - 1);
    this.viewer.draw();
  }

  // The slice on which a point of the projection is brightest, if that is known.
  sliceAt([x, y]) {
    const { exam, depths } = this;
    if (x < 0 || y < 0 || x >= exam.width || y >= exam.height || !depths.length) return null;
    return depths[Math.floor((y * depths.length) / exam.height)][Math.floor((x * depths[0].length) / exam.width)];
  }

  onWheel(event) {
    event.preventDefault();
    if (this.depth > 1 && !event.ctrlKey) {
      // A touchpad sends many small steps, and a wheel one large step a notch.
      this.wheel = (this.wheel ?? 0) + (event.deltaMode ? Math.sign(event.deltaY) : clamp(event.deltaY / 30, -1, 1));
      const steps = Math.trunc(this.wheel);
      this.wheel -= steps;
      return this.scroll(-steps);
    }
    const notch = clamp(event.deltaMode ? 50 * event.deltaY : event.deltaY, -50, 50);
    const most = Math.max(4 * this.ownScale, 12 * this.fittingScale);
    this.viewer.zoom(this, clamp(this.view.scale / 1.004 ** notch, this.fittingScale / 2, most), this.pointAt(event));
  }

  onPress(press) {
    const { viewer } = this;
    const [start, picked] = [this.pointAt(press), press.target.dataset.lesion];
    const drag = viewer.dragOf(this, press, start);
    let moved = false;
    this.svg.setPointerCapture(press.pointerId);
    this.svg.onpointermove = (event) => {
      moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= MIN_DRAG_PX;
      if (moved) drag.move(this.pointAt(event), event);
      viewer.draw();
    };
    const end = (event) => {
      this.svg.onpointermove = this.svg.onpointerup = this.svg.onpointercancel = viewer.cancelDrag = viewer.sketch = null;
      if (!event) drag.cancel?.();
      else if (moved) drag.end?.(this.pointAt(event));
      else if (!press.button) viewer.click(this, start, picked);
      viewer.draw();
    };
    this.svg.onpointerup = end;
    this.svg.onpointercancel = viewer.cancelDrag = () => end(null);
  }

  draw(drawings) {
    const { layer, exam, slice, figure, matrix } = this;
    this.scene.setAttribute("transform", matrix);
    this.showImage();
    this.slider.value = slice;
    const place = this.depth > 1 && `${stackAxis(exam).replace(/./, (first) => first.toUpperCase())} ${exam.slice_numbers[slice]}`;
    const words = [this.title, layer.name, layer.note, place];
    figure.querySelector("figcaption").textContent = words.filter(Boolean).join(" · ");
    const onScreen = (points) => points.map(([x, y]) => matrix.transformPoint({ x, y })).map(({ x, y }) => [x, y]);
    const outlines = layer.aligned ? drawings.filter((drawing) => drawing.case === exam.index) : [];
    const calipers = this.viewer.calipers.filter((each) => each.pane === this && each.slice === slice && each.aligned === layer.aligned);
    figure.querySelector(".outlines").replaceChildren(
      ...outlines.flatMap((drawing) => this.outline(drawing, onScreen)),
      ...calipers.flatMap(({ ends }) => this.caliper(ends, onScreen)),
    );
    const { scale } = this.view;
    const bar = SCALE_BARS_MM.find((mm) => mm * scale <= SCALE_BAR_PX) ?? SCALE_BARS_MM.at(-1);
    const zoom = layer.pixel_mm ? ` · ${Math.round(100 * scale * layer.pixel_mm * devicePixelRatio)} %` : "";
    Object.assign(figure.querySelector(".scale"), { hidden: !layer.to_scale, textContent: `${bar} mm${zoom}` }).style.width = `${bar * scale}px`;
  }

  // Each layer keeps an image of its own, so that a flick need not decode one again.
  showImage() {
    const { layer, exam, slice, images } = this;
    for (const each of new Set([layer, ...(this.role === "main" && this.depth < 2 && this.loaded ? this.layers.slice(0, 2) : [])])) {
      if (!images.has(each)) {
        const [width, height] = each.size ?? [exam.width, exam.height];
        const fit = { width, height, preserveAspectRatio: each.to_scale ? "none" : "xMidYMid", transform: `matrix(${each.placement})` };
        images.set(each, this.scene.appendChild(svgElement("image", fit)));
        images.get(each).addEventListener("load", () => this.loaded || ((this.loaded = true), this.viewer.draw()));
      }
      if (images.get(each).getAttribute("href") === each.sources[slice]) continue;
      images.get(each).setAttribute("href", each.sources[slice]);
      if (this.depth > 1) this.preloaded = each.sources.slice(Math.max(slice - 3, 0), slice + 4).map((src) => Object.assign(new Image(), { src }));
    }
    for (const [each, image] of images) image.classList.toggle("shown", each === layer);
    // One channel of the file becomes grey, within the window.
    const [{ level }, width] = [this.viewer.grey, this.viewer.grey.width / layer.gain];
    const row = [...[0, 1, 2, 3].map((channel) => (channel === layer.channel) / width), 0.5 - level / width];
    const filter = this.figure.querySelector("filter");
    filter.firstElementChild.setAttribute("values", [...row, ...row, ...row, 0, 0, 0, 1, 0].join(" "));
    this.scene.parentNode.setAttribute("filter", `url(#${filter.id})`);
  }

  outline({ lesion = "", tag, contours, classes, below }, onScreen) {
    const crossing = this.role === "projection"
      ? [{ points: rectangle(...boundsOf(contours)) }]
      : contours.filter(({ first, last }) => first <= this.slice && this.slice <= last);
    if (!crossing.length) return [];
    const polygons = crossing.map(({ points }) => ({ points: onScreen(points) }));
    const [common, [left, top, right, bottom]] = [{ class: classes, "data-lesion": lesion }, boundsOf(polygons)];
    // A mark's tag goes below it, clear of the tag of the finding that hits it. No tag leaves the pane.
    const [margin, middle] = [4 * (tag?.length ?? 0), (left + right) / 2];
    const x = right < 0 || left > this.size[0] ? middle : clamp(middle, margin, this.size[0] - margin);
    const text = tag ? [svgElement("text", { ...common, x, y: below ? bottom + 16 : top - 6 }, tag)] : [];
    return [...polygons.map(({ points }) => svgElement("polygon", { ...common, points: points.join(" ") })), ...text];
  }

  caliper(ends, onScreen) {
    const [[[x1, y1], [x2, y2]], [a, b]] = [onScreen(ends), ends];
    const length = Math.hypot(a[0] - b[0], a[1] - b[1]) * this.exam.voxel_mm[2];
    return [
      svgElement("path", { class: "caliper", d: `M${x1} ${y1}L${x2} ${y2}M${x1 - 4} ${y1}h8m-4 -4v8M${x2 - 4} ${y2}h8m-4 -4v8` }),
      svgElement("text", { class: "caliper", x: x2, y: y2 + (y2 > y1 ? 20 : -10) }, `${length.toFixed(1)} mm`),
    ];
  }
}
