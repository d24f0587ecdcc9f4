// The table of marks that training reads: its rows as a patient's lesions, and back.
// A row is a plain object of cells, with a canonical label and with numbers as numbers.
const CIRCLE = ["x", "y", "radius"];
const PIXEL_BOX = ["x_min", "y_min", "x_max", "y_max"];
const VOXEL_BOX = ["row", "column", "slice"].flatMap((axis) => [`start_${axis}`, `end_${axis}`]);
const MASK = ["mask", "segment"];
const PLACES = [...CIRCLE, ...PIXEL_BOX, ...VOXEL_BOX, ...MASK];
const DATE = /^(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)(?:\.0|[ T]00:00(?::00)?)?$/;
const UID = /^[012](\.\d+){3,}$/;

const picked = (row, columns) => Object.fromEntries(columns.filter((name) => (row[name] ?? "") !== "").map((name) => [name, row[name]]));
const isPlaced = (row) => PLACES.some((name) => name in row);
const isOfBreast = (row) => Boolean(row.laterality && !row.view);
const asDate = (study) => study.match(DATE)?.slice(1).join("") ?? study;

// The indices of her cases that a row names. An MRI study may be named by its date.
function casesOf(row, cases) {
  const fits = ({ cells, date }) =>
    ["laterality", "view"].every((key) => !row[key] || row[key] === cells[key]) &&
    (!row.study || !cells.study || [cells.study, asDate(cells.study), date].includes(asDate(row.study)));
  return [...cases.keys()].filter((index) => fits(cases[index]));
}

// What her rows say of her cases, as a table for `Reading`, and the rows that name none of them.
function placeRows(rows, cases) {
  const [lesions, known, clear, others] = [new Map(), [], [], []];
  for (const row of rows) {
    const named = casesOf(row, cases);
    // Any mass that has a place, even in an image that is not here, is part of a whole reading.
    known.push(...(row.view ? casesOf({ study: row.study }, cases) : named));
    if (!named.length) others.push(row);
    else if (row.label === NORMAL) clear.push(...(row.laterality ? [row.laterality] : []));
    else {
      const lesion = markLesion({ case: named[0], at: picked(row, isPlaced(row) ? PLACES : ["laterality"]) }, row.label);
      lesions.set(lesion.id, lesion);
    }
  }
  return { table: known.length ? { lesions: [...lesions.values()], known: union(known), clear: union(clear) } : null, others };
}

// Each kind of table, read by the rules of its branch's index/user_tables.py.
const FORMATS = {
  circle: {
    required: ["patient", "laterality", "label"],
    optional: ["view", ...CIRCLE, ...PIXEL_BOX, ...MASK, "study"],

    parse(row) {
      const has = (columns) => columns.some((name) => row.get(name));
      const numbers = (columns) => Object.fromEntries(columns.map((name) => [name, row.number(name)]));
      const side = () => row.choice("laterality", ["L", "R", "left", "right"])[0].toUpperCase();
      const label = row.choice("label", ["benign", "suspicious", "malignant", NORMAL]).replace("malignant", "suspicious");
      const [cells, placed] = [{ patient: row.text("patient"), study: row.get("study"), label }, has([...CIRCLE, ...PIXEL_BOX, "mask"])];
      if (label === NORMAL) return placed ? row.refuse("label", "but the row has a mark. Label it benign or suspicious") : cells;
      if (!placed && !has(["view"])) return { ...cells, laterality: side() };
      Object.assign(cells, { laterality: side(), view: row.choice("view", ["CC", "MLO"]) });
      if (has(["mask"])) return { ...cells, ...picked({ mask: row.get("mask"), segment: row.get("segment") }, MASK) };
      if (!placed) refuse(`row ${row.line} has a ${label} mass, but no place. To label the whole breast, leave its view empty`);
      const at = numbers(has(PIXEL_BOX) && !has(["radius"]) ? PIXEL_BOX : CIRCLE);
      if (at.radius < 1) row.refuse("radius", "but must be at least 1 pixel");
      for (const axis of "xy") if (at[`${axis}_max`] < at[`${axis}_min`]) row.refuse(`${axis}_max`, `which is less than ${axis}_min. Swap them`);
      return { ...cells, ...at };
    },

    // Only in a table that gives some breast a lesion does a normal row speak of one breast.
    relate(parsed) {
      if (!parsed.some(([, cells]) => isOfBreast(cells))) return;
      const [normal, breastOf] = [new Map(), ({ patient, study, laterality }) => JSON.stringify([patient, study, laterality])];
      for (const [row, cells] of parsed.filter(([each, { label }]) => label === NORMAL && each.get("laterality") && !each.get("view"))) {
        cells.laterality = row.choice("laterality", ["L", "R", "left", "right"])[0].toUpperCase();
        normal.set(breastOf(cells), row.line);
      }
      for (const [row, cells] of parsed.filter(([, each]) => each.label !== NORMAL && normal.has(breastOf(each)))) {
        refuse(`row ${row.line} gives a lesion to a breast of ${cells.patient} that row ${normal.get(breastOf(cells))} calls normal`);
      }
    },

    check(row, cells, [exam]) {
      const [x, y] = ["x", "y"].map((axis) => Math.round(cells[axis] ?? (cells[`${axis}_min`] + cells[`${axis}_max`]) / 2));
      const [, rows, columns] = exam.shape;
      if (x < 0 || y < 0 || x >= columns || y >= rows) {
        refuse(`the mark in row ${row.line} lies outside its image, which is ${columns} pixels wide and ${rows} high`);
      }
    },
  },

  box: {
    required: ["patient", ...VOXEL_BOX],
    optional: ["study"],

    // Only empty cells mean that there is no lesion. Training takes a box whatever its label.
    parse(row) {
      const cells = { patient: row.text("patient"), study: asDate(row.get("study")), label: NORMAL };
      if (!VOXEL_BOX.some((name) => row.cells[name])) return cells;
      const heading = Object.keys(row.cells).find((name) => name.toLowerCase() === "label");
      const label = row.get(heading).toLowerCase().replace(/^malignant$/, "suspicious").replace(/^(normal)?$/, "lesion");
      return { ...cells, label, ...Object.fromEntries(VOXEL_BOX.map((name) => [name, row.integer(name)])) };
    },

    relate(parsed, patients) {
      const names = new Set(patients.flatMap(({ cases }) => cases.map(({ cells }) => cells.study)));
      const isNamed = [...names].some((name) => !UID.test(name));
      for (const [row, { study }] of parsed) {
        if (study && !isNamed && !DATE.test(study) && !UID.test(study)) row.refuse("study", "but must be a StudyInstanceUID or a date such as 2024-01-31");
      }
    },

    check(row, cells, exams) {
      if (exams.length > 1) refuse(`row ${row.line} could be for any of ${exams.length} studies of ${cells.patient}. Give the UID or the date of one, in a column named study`);
      ["slice", "row", "column"].forEach((axis, at) => {
        const [start, end, count] = [cells[`start_${axis}`], cells[`end_${axis}`], exams[0].shape[at]];
        const span = `the box in row ${row.line} runs from ${axis} ${start} to ${end}`;
        if (start > end) refuse(`${span}, which is reversed. Put the smaller number first`);
        if (start < 1 || end > count) refuse(`${span}, outside the images' ${axis}s 1 to ${count}`);
      });
    },
  },
};

// A file's rows by patient ID, and notes on what was skipped. Any row that a study would refuse,
// or for which it would exclude a patient, is an error.
async function readMarks(file, patients, { shape }) {
  const format = FORMATS[shape];
  const [rows, notes] = await readTable(file, format.required, format.optional);
  const parsed = rows.map((row) => [row, format.parse(row)]);
  format.relate(parsed, patients);
  const byId = new Map(patients.map((patient) => [patient.id, patient]));
  const [written, loosely] = [new Set(parsed.map(([, { patient }]) => patient)), (id) => id.toLowerCase().replace(/^0+/, "")];
  const rowless = new Map([...byId.keys()].filter((id) => !written.has(id)).map((id) => [loosely(id), id]));
  for (const [row, cells] of parsed) {
    const [patient, meant] = [byId.get(cells.patient), rowless.get(loosely(cells.patient))];
    if (!patient && meant) row.refuse("patient", `but the images have "${meant}". Spell it so, in a column formatted as text`);
    const exams = patient ? casesOf(cells, patient.cases).map((index) => patient.cases[index]) : [];
    if (exams.length) format.check(row, cells, exams);
  }
  return [Map.groupBy(parsed.map(([, cells]) => cells), ({ patient }) => patient), notes];
}

// The text of a table with these rows. It has the format's columns, and any other that a row fills.
function writeMarks(rows, { keys, place }) {
  const further = PLACES.filter((name) => !place.includes(name) && rows.some((row) => name in row));
  return csvText([...keys, ...place, ...further, "label"], rows);
}
