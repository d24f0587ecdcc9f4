// A user's CSV or xlsx file as rows under their headings, by the rules of io/user_tables.py.
const MAX_TITLE_ROWS = 50;
const MISSING = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"];
const STAND_INS = { study: ["studyinstanceuid", "studyuid"], label: ["pathology"] };
const DITTO_MARKS = ['"', "''", "”", "“", "„", "″", "〃", "-//-", "ditto"];
const FORMULA = /^'*[=+\-@\t\r\n]/;
const SUMMARY = /^((grand |sub-?)?totals?|sum|mean|average|count|n ?= ?\d+)[: ]*$/i;
const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE](-\d{1,3}|\+?\d{1,2}))?$/;
const GROUPED_THOUSANDS = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;

function refuse(reason) {
  throw new Error(reason);
}

class TableRow {
  // `decimalMark` is the one that the file's format vouches for. Semicolons vouch for none.
  constructor(line, cells, decimalMark) {
    Object.assign(this, { line, cells, decimalMark });
  }

  get(column) {
    const text = this.cells[column] ?? "";
    return MISSING.includes(text) && column !== "patient" ? "" : text;
  }

  refuse(column, complaint) {
    refuse(`in row ${this.line}, ${column} is "${this.get(column)}", ${complaint}`);
  }

  text(column) {
    return this.get(column) || refuse(`in row ${this.line}, ${column} is empty. Fill it in, or remove the row`);
  }

  number(column) {
    const text = this.text(column).replace("−", "-");
    if (!NUMBER.test(text)) this.refuse(column, "which is not a plain number such as 1234.5");
    if ((text.match(GROUPED_THOUSANDS)?.[1] ?? this.decimalMark) !== this.decimalMark) {
      this.refuse(column, "which may be thousands or a fraction. Write 1234 or 1.2340");
    }
    return Number(text.replace(",", "."));
  }

  integer(column) {
    return Number.isInteger(this.number(column)) ? this.number(column) : this.refuse(column, "which is not a whole number");
  }

  choice(column, choices) {
    const chosen = choices.find((choice) => choice.toLowerCase() === this.text(column).toLowerCase());
    return chosen ?? this.refuse(column, `but must be one of ${choices.join(", ")}`);
  }
}

// The rows below the first header that names every `required` column, and notes on what was skipped.
async function readTable(file, required, optional) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const isWorkbook = bytes[0] === 0x50 && bytes[1] === 0x4b && bytes[2] === 3;
  const [tables, notes] = [[], []];
  let missing = required;
  for (const { name, lines, decimalMark, hidden } of isWorkbook ? await sheetsOf(bytes) : dialectsOf(bytes)) {
    const filled = lines.map((cells, at) => [at + 1, cells.map(tidy)]).filter(([, cells]) => cells.some(Boolean));
    const lacking = filled.slice(0, MAX_TITLE_ROWS).map(([, cells]) => required.filter((each) => !names(cells, each)));
    const start = lacking.findIndex(({ length }) => !length);
    if (start < 0) missing = [missing, ...lacking].sort((a, b) => a.length - b.length)[0];
    else if (hidden) notes.push(`The hidden sheet "${name}" was not read.`);
    else tables.push(withoutTotals(bodyOf(filled.slice(start), [...required, ...optional], decimalMark), notes));
    if (tables.length && !isWorkbook) break;
  }
  if (!tables.length) refuse(`it has no column ${missing.join(", ")}. It needs a header row with ${required.join(", ")}`);
  return [tables.flat(), notes];
}

const keyOf = (name) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "").replace(/^patientid$/, "patient");

const names = (header, column) => header.some((heading) => [keyOf(column), ...(STAND_INS[column] ?? [])].includes(keyOf(heading)));

function tidy(cell) {
  const text = cell.normalize("NFC").replace(/^[\s\u200b]+|[\s\u200b]+$/g, "");
  return text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text;
}

function bodyOf([[, header], ...lines], wanted, decimalMark) {
  const columns = header.map((heading, at) => wanted.find((name) => keyOf(name) === keyOf(heading)) ?? (header.indexOf(heading) < at ? `${at}` : heading));
  for (const name of wanted) {
    if (columns.indexOf(name) !== columns.lastIndexOf(name)) refuse(`it has the column ${name} twice. Remove one`);
    if (columns.includes(name)) continue;
    const others = header.map((heading, at) => (wanted.includes(columns[at]) ? "" : keyOf(heading)));
    const standIn = STAND_INS[name]?.find((key) => others.includes(key));
    const near = others.findIndex((key) => similarity(key, keyOf(name)) >= 0.85);
    if (standIn) columns[others.indexOf(standIn)] = name;
    else if (near >= 0) refuse(`it has a column "${header[near]}". Did you mean ${name}`);
  }
  return lines.filter(([, cells]) => cells.join("\0") !== header.join("\0")).map(([line, cells]) => {
    if (cells.slice(header.length).some(Boolean)) refuse(`row ${line} has more cells than the header. Put quotes around a cell that holds a comma`);
    const row = new TableRow(line, Object.fromEntries(columns.map((name, at) => [name, cells[at] ?? ""])), decimalMark);
    for (const name of wanted) if (DITTO_MARKS.includes(row.get(name))) row.refuse(name, "which is a ditto mark. Write the value out");
    return row;
  });
}

// Twice the length of the longest common subsequence, over the sum of both lengths.
function similarity(a, b) {
  let above = Array(b.length + 1).fill(0);
  for (const letter of a) {
    const row = [0];
    [...b].forEach((other, at) => row.push(letter === other ? above[at] + 1 : Math.max(row[at], above[at + 1])));
    above = row;
  }
  return (2 * above[b.length]) / (a.length + b.length);
}

function withoutTotals(rows, notes) {
  const valueOf = (cell) => (NUMBER.test(cell) ? Number(cell.replace(",", ".")) : 0);
  const holdsSums = (row, above) => {
    const isNumbered = (each) => /\d/.test(each.get("patient"));
    if (above.length < 2 || (row.get("patient") && (isNumbered(row) || !above.every(isNumbered)))) return false;
    const totals = Object.entries(row.cells).filter(([, cell]) => valueOf(cell));
    const sum = (column) => above.reduce((total, each) => total + valueOf(each.get(column)), 0);
    return totals.length && totals.every(([column, cell]) => Math.abs(valueOf(cell) - sum(column)) <= 1e-3 * Math.abs(sum(column)));
  };
  return rows.filter((row, at) => {
    const isNamed = at && SUMMARY.test(row.get("patient") || Object.values(row.cells).find(Boolean));
    const isTotals = isNamed || (at === rows.length - 1 && holdsSums(row, rows.slice(0, -1)));
    if (isTotals) notes.push(`Row ${row.line} is a row of totals, so it was not read.`);
    return !isTotals;
  });
}

function decoded(bytes) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

function* dialectsOf(bytes) {
  const text = decoded(bytes).replaceAll("\0", "");
  for (const [delimiter, decimalMark] of Object.entries({ ",": ".", ";": "", "\t": ".", "|": "." })) {
    const cell = new RegExp(` *(?:"((?:[^"]|"")*)("?))?([^${delimiter}\r\n]*)([${delimiter}]|\r\n?|\n|$)`, "g");
    const lines = [[]];
    for (const [, quoted = "", closing, plain, end] of text.matchAll(cell)) {
      // Stray quotation marks would swallow the rows between them.
      const swallows = /[\r\n]/.test(quoted) && quoted.replaceAll(`${delimiter} `, "").split(delimiter).length >= Math.max(lines.at(-2)?.length ?? 0, 2);
      if (lines.at(-2)?.length > 1 && (closing === "" || swallows)) {
        refuse(`row ${lines.length} has a quotation mark (") that is not closed in its cell, so later rows would be lost`);
      }
      lines.at(-1).push(quoted.replaceAll('""', '"') + plain);
      if (end !== delimiter) lines.push([]);
    }
    yield { lines, decimalMark };
  }
}

// Each file of a zip archive by name, as a function that gives its XML.
function zipParts(bytes) {
  const view = new DataView(bytes.buffer);
  const [short, long] = [(at) => view.getUint16(at, true), (at) => view.getUint32(at, true)];
  const end = bytes.findLastIndex((_, at) => at <= bytes.length - 22 && long(at) === 0x06054b50);
  if (end < 0) refuse("it is cut short, and cannot be read as a table");
  const parts = new Map();
  for (let [left, at] = [short(end + 10), long(end + 16)]; left; left -= 1) {
    const [isDeflated, size, head] = [short(at + 10), long(at + 20), long(at + 42)];
    const start = head + 30 + short(head + 26) + short(head + 28);
    parts.set(new TextDecoder().decode(bytes.subarray(at + 46, at + 46 + short(at + 28))), async () => {
      const stream = new Blob([bytes.subarray(start, start + size)]).stream();
      const text = await new Response(isDeflated ? stream.pipeThrough(new DecompressionStream("deflate-raw")) : stream).text();
      return new DOMParser().parseFromString(text, "application/xml");
    });
    at += 46 + short(at + 28) + short(at + 30) + short(at + 32);
  }
  return parts;
}

async function sheetsOf(bytes) {
  const parts = zipParts(bytes);
  if (!parts.has("xl/workbook.xml")) refuse("it is not an xlsx workbook. Save it as xlsx or CSV");
  const inside = (element, tag) => [...(element?.getElementsByTagNameNS("*", tag) ?? [])];
  const [workbook, relations, shared, styles] = await Promise.all(
    ["workbook.xml", "_rels/workbook.xml.rels", "sharedStrings.xml", "styles.xml"].map((name) => parts.get(`xl/${name}`)?.()),
  );
  const textOf = (element) => inside(element, "t").filter((t) => t.parentNode.localName !== "rPh").map((t) => t.textContent).join("");
  const strings = inside(shared, "si").map(textOf);
  const codes = new Map(inside(styles, "numFmt").map((each) => [each.getAttribute("numFmtId"), each.getAttribute("formatCode")]));
  const formats = inside(inside(styles, "cellXfs")[0], "xf").map((each) => +each.getAttribute("numFmtId"));
  const cellText = (cell) => {
    const [type, value] = [cell.getAttribute("t") ?? "n", inside(cell, "v")[0]?.textContent ?? ""];
    if (type !== "n" || !value) return type === "s" ? strings[value] : value || textOf(cell);
    const format = formats[cell.getAttribute("s") ?? 0];
    const code = codes.get(String(format)) ?? "";
    // A date counts days from 30 December 1899. The ID 007 may be the number 7, formatted 000.
    if ((format >= 14 && format <= 22) || /yy/i.test(code)) return new Date((value - 25569) * 864e5).toISOString().slice(0, 10);
    return /^00+$/.test(code) ? value.padStart(code.length, "0") : String(Number(value));
  };
  const read = async (sheet) => {
    const id = [...sheet.attributes].find(({ localName }) => localName === "id").value;
    const target = inside(relations, "Relationship").find((each) => each.getAttribute("Id") === id).getAttribute("Target");
    const lines = [];
    for (const row of inside(await parts.get(target.startsWith("/") ? target.slice(1) : `xl/${target}`)(), "row")) {
      const cells = (lines[(row.getAttribute("r") ?? lines.length + 1) - 1] = []);
      for (const cell of inside(row, "c")) {
        const letters = cell.getAttribute("r")?.replace(/\d+/, "");
        cells[letters ? [...letters].reduce((sum, letter) => 26 * sum + parseInt(letter, 36) - 9, 0) - 1 : cells.length] = cellText(cell);
      }
    }
    const hidden = (sheet.getAttribute("state") ?? "visible") !== "visible";
    return { name: sheet.getAttribute("name"), lines: lines.map((cells) => Array.from(cells, (cell) => cell ?? "")), decimalMark: ".", hidden };
  };
  return Promise.all(inside(workbook, "sheet").map(read));
}

// Rows as the text of a CSV file, in which users' text stays text in a spreadsheet.
function csvText(columns, rows) {
  const cell = (value = "") =>
    typeof value === "string" && /[^\w.-]|^-/.test(value) ? `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"` : value;
  const lines = [columns, ...rows.map((row) => columns.map((column) => cell(row[column])))];
  return `\uFEFF${lines.join("\r\n")}\r\n`;
}
