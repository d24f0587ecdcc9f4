// A reading as it is shown: a card for each lesion, and its outlines. Nothing here changes a reading.
const STATE_WORDS = { open: "Undecided", covered: "Marked already", passed: "Not accepted", rejected: "Rejected" };

class Cards {
  elements = new Map();

  // `items` are the findings and given marks, each of which has a part of a card in the page.
  constructor(cases, items) {
    Object.assign(this, { cases, items });
    for (const [order, item] of items.entries()) {
      Object.assign(item, { order, place: placeOf(item), found: item.kind !== "mark", part: document.getElementById(item.id) });
    }
  }

  // A lesion with what is shown of each of its views: a finding, a given mark, or its own shape.
  describe(reading, lesion) {
    const itemAt = (view, found) => this.items.find((item) => item.place === placeOf(view) && item.found === found);
    const isOwnMark = (view) => reading.lesions.some(({ views }) => views.some((other) => !other.found && placeOf(other) === placeOf(view)));
    const views = lesion.views.map((view) => {
      const item = itemAt(view, Boolean(view.found)) ?? (view.found && !isOwnMark(view) ? itemAt(view, false) : undefined);
      const shape = shapeOf(this.cases[view.case], view.at);
      const [{ first = 0, last = 0 } = {}] = shape.contours;
      // A table that was saved from these findings comes back with marks at just their places.
      const twin = view.found && item?.found && !isOwnMark(view) ? itemAt(view, false) : undefined;
      const shown = { contours: item?.contours ?? shape.contours, slice: item?.slice ?? (first + last) >> 1 };
      return { view, case: view.case, item, twin, shape, cover: reading.coverOf(view), ...shown };
    });
    const isWeak = !isAccepted(lesion) && views.every(({ item }) => item?.kind === "weak");
    const order = Math.min(...views.map(({ item }) => item?.order ?? Infinity));
    return { ...lesion, views, isWeak, order, state: reading.stateOf(lesion) };
  }

  // Findings come in the page's order, and then the rest. Another model's that were not accepted are left out.
  list(reading) {
    const isShown = ({ id, state, views }) => state === "accepted" || this.elements.has(id) || views.some(({ view, item }) => item || !view.found);
    const collator = new Intl.Collator("en", { numeric: true });
    this.lesions = reading.lesions
      .map((lesion) => this.describe(reading, lesion))
      .filter(isShown)
      .sort((a, b) => (a.order === b.order ? collator.compare(a.id, b.id) : a.order - b.order));
  }

  // The lesions from the top of the list to its end.
  get listed() {
    return [...document.querySelectorAll("#cards li")].map(({ dataset }) => this.lesion(dataset.lesion));
  }

  lesion(id) {
    return this.lesions.find((lesion) => lesion.id === id);
  }

  show(selected) {
    const sections = [...document.querySelectorAll("#cards section")];
    sections.forEach((section, at) => {
      const own = this.lesions.filter(({ views }) => sections.length === 1 || views[0].case === at);
      const [strong, weak] = [false, true].map((isWeak) => own.filter((lesion) => lesion.isWeak === isWeak));
      const [list, folded] = section.querySelectorAll("ol");
      for (const [holder, lesions] of [[list, strong], [folded, weak]]) {
        setChildren(holder, lesions.map((lesion) => this.card(lesion, lesion.id === selected)));
      }
      Object.assign(folded.parentNode, { hidden: !weak.length }).firstElementChild.textContent = `Below the threshold (${weak.length})`;
    });
  }

  card(lesion, isSelected) {
    const { id, state, label, views } = lesion;
    if (!this.elements.has(id)) this.elements.set(id, copyOf("card"));
    const card = this.elements.get(id);
    const part = (selector) => card.querySelector(selector);
    Object.assign(card, { className: `${state}${isSelected ? " selected" : ""}` }).dataset.lesion = id;
    const parts = views.flatMap((shown, at) => [shown.item?.part ?? this.ownPart(lesion, shown, part(".views").children[at]), shown.twin?.part]);
    setChildren(part(".views"), parts.filter(Boolean));
    part(".state").textContent = this.stateWords(lesion);
    part("[data-do=accept]").ariaPressed = state === "accepted";
    part("[data-do=reject]").ariaPressed = state === "rejected";
    for (const button of card.querySelectorAll("[data-label]")) button.ariaPressed = state === "accepted" && button.dataset.label === label;
    const [isDrawn, isBox] = [views.every(({ view, item }) => !item && !view.found), "start_slice" in views[0].view.at];
    part("[data-do=reject] span").textContent = part("[data-do=reject]").ariaLabel = addedNumber(lesion) ? "Remove" : "Reject";
    const shown = { first: isBox && isDrawn, last: isBox && isDrawn, other: this.otherView(lesion) >= 0 };
    for (const [action, on] of Object.entries(shown)) part(`[data-do=${action}]`).hidden = !on || state !== "accepted";
    part("[data-do=split]").hidden = views.length < 2;
    return card;
  }

  // The index of the case that shows the same breast as a lesion of one view, or -1.
  otherView({ views: [{ view, case: index }, second] }) {
    const { laterality } = this.cases[index].cells;
    if (second || !laterality || isWholeBreast(view)) return -1;
    return this.cases.findIndex(({ cells }, at) => at !== index && cells.laterality === laterality);
  }

  ownPart(lesion, { view, shape }, present) {
    const [part, exam] = [present && !present.id ? present : copyOf("view"), this.cases[view.case]];
    const number = addedNumber(lesion);
    const kind = isWholeBreast(view) ? "Label of the breast" : view.found ? "Earlier finding" : lesion.id.startsWith("finding") ? "Added view" : "Mark";
    part.querySelector("h3 a").textContent = number ? `Added ${number}` : kind;
    part.querySelector("h3 span").textContent = isWholeBreast(view) ? exam.hanging : exam.cells.view ? exam.title : "";
    part.querySelector("p").textContent = shape.summary;
    return part;
  }

  stateWords(lesion) {
    const { state, label, views } = lesion;
    if (state !== "accepted") return state === "rejected" && addedNumber(lesion) ? "Removed" : STATE_WORDS[state];
    const covered = views.filter(({ cover }) => cover);
    if (!covered.length) return `Accepted as ${label}`;
    const labels = [...new Set(covered.map(({ cover }) => cover.label))].join(" and ");
    if (covered.length === views.length) return `Accepted. The mark that it lies in is saved, as ${labels}`;
    return `Accepted as ${label}. In ${this.cases[covered[0].case].title}, the mark that it lies in is saved, as ${labels}`;
  }

  // An accepted view also has the circle or box that the table holds, in the colour of its label.
  // A given mark has it only while it is chosen, as a mask's circle would hide its neighbours.
  drawings(selected) {
    const isShown = (lesion) =>
      lesion.id === selected || (lesion.isWeak ? this.elements.get(lesion.id).closest("details").open : !addedNumber(lesion) || lesion.state === "accepted");
    return this.lesions.filter(isShown).flatMap((lesion) =>
      lesion.views.filter(({ contours }) => contours.length).flatMap(({ case: index, item, shape, cover, slice }) => {
        const { id, state } = lesion;
        const label = cover?.label ?? lesion.label;
        const verdict = { accepted: `✓ ${label}`, rejected: "✗ rejected", passed: "✗ not accepted" }[state];
        const tag = [item?.tag ?? `+${addedNumber(lesion) || ""}`, verdict].filter(Boolean).join(" ");
        const colour = ["benign", "suspicious"].includes(label) ? label : "lesion";
        const common = { lesion: id, case: index, slice, below: item?.kind === "mark" };
        const classes = (...names) => [...names, state, id === selected ? "selected" : ""].join(" ");
        const isSaved = state === "accepted" && !cover && (item?.kind !== "mark" || id === selected);
        const kind = item?.kind === "mark" ? "mark" : state === "accepted" ? colour : (item?.kind ?? "added");
        const outline = { ...common, contours: (item ?? shape).contours, classes: classes(kind), tag: isSaved ? "" : tag };
        const saved = { ...common, contours: shape.contours, classes: classes(colour, "saved"), tag };
        return isSaved ? [saved, ...(item ? [outline] : [])] : [outline];
      }),
    );
  }
}

// Children that are in place stay there, and so keep the focus.
function setChildren(parent, children) {
  if (children.length !== parent.children.length || children.some((child, at) => child !== parent.children[at])) {
    parent.replaceChildren(...children);
  }
}
