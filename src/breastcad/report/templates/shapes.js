// Marks as shapes on a case's pixels, which count from its top left corner.
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rectangle = (left, top, right, bottom) => [[left, top], [right, top], [right, bottom], [left, bottom]];
const mapped = (matrix, point) => matrix.map((row) => row[3] + point.reduce((sum, x, axis) => sum + x * row[axis], 0));
const AXES = ["slice", "row", "column"];

function boundsOf(contours) {
  const [xs, ys] = [0, 1].map((axis) => contours.flatMap(({ points }) => points.map((point) => point[axis])));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

// The axis of the table along which the shown slices run. In a sagittal scan it is not "slice".
const stackAxis = ({ to_table }) => AXES[to_table.findIndex(([step]) => to_table.every(([other]) => Math.abs(step) >= Math.abs(other)))];

// The cells that place a mark, from a drag on slice `slice` of `exam`, or null if it marks nothing.
const SKETCHES = {
  circle(exam, _slice, [x, y], [toX, toY]) {
    if (x < 0 || y < 0 || x >= exam.width || y >= exam.height) return null;
    return { x: Math.floor(x), y: Math.floor(y), radius: Math.max(Math.round(Math.hypot(toX - x, toY - y)), 1) };
  },

  // A box starts as deep as it is wide.
  box(exam, slice, start, end) {
    const [left, top, right, bottom] = boundsOf([{ points: [start, end] }]).map((x, at) => clamp(x, 0, at % 2 ? exam.height : exam.width));
    const reach = Math.floor((Math.min(right - left, bottom - top) * exam.voxel_mm[2]) / exam.voxel_mm[0] / 2);
    const [first, last] = [slice - reach, slice + reach].map((index) => clamp(index, 0, exam.slice_numbers.length - 1));
    const [a, b] = [[first, top, left], [last + 1, bottom, right]].map((corner) => mapped(exam.to_table, corner));
    const spans = a.map((x, axis) => [Math.min, Math.max].map((pick) => clamp(pick(x, b[axis]), 0, exam.shape[axis])));
    if (spans.some(([low, high]) => low === high)) return null; // It lies beside the images.
    const cells = spans.flatMap(([low, high], axis) => {
      const from = Math.min(Math.round(low) + 1, exam.shape[axis]);
      return [[`start_${AXES[axis]}`, from], [`end_${AXES[axis]}`, Math.max(Math.round(high), from)]];
    });
    return Object.fromEntries(cells);
  },
};

// The shape that the table holds for a mark, and its words. A mask or a whole breast has no contour.
function shapeOf(exam, at) {
  const flat = (points, size, x, y) => ({
    contours: [{ points, first: 0, last: 0 }],
    summary: `${Math.round(size * exam.voxel_mm[2])} mm, at x ${Math.round(x)}, y ${Math.round(y)}`,
  });
  if ("laterality" in at) return { contours: [], summary: "Somewhere in this breast: the table gives no place" };
  if ("mask" in at) return { contours: [], summary: `The mask ${at.mask}. To see it, predict with this table as --marks` };
  if ("radius" in at) {
    const around = (turn) => [at.x + 0.5 + at.radius * Math.cos(turn), at.y + 0.5 + at.radius * Math.sin(turn)];
    return flat(Array.from({ length: 72 }, (_, step) => around((step * Math.PI) / 36)), 2 * at.radius, at.x, at.y);
  }
  if ("x_min" in at) {
    const [left, top, right, bottom] = [at.x_min, at.y_min, at.x_max + 1, at.y_max + 1];
    return flat(rectangle(left, top, right, bottom), Math.sqrt((right - left) * (bottom - top)), (left + right) / 2, (top + bottom) / 2);
  }
  const corners = [AXES.map((name) => at[`start_${name}`] - 1), AXES.map((name) => at[`end_${name}`])];
  const [a, b] = corners.map((corner) => mapped(exam.from_table, corner));
  const [low, high] = [Math.min, Math.max].map((pick) => a.map((x, axis) => pick(x, b[axis])));
  const size = Math.max(...low.map((x, axis) => (high[axis] - x) * exam.voxel_mm[axis]));
  const first = clamp(Math.round(low[0]), 0, exam.slice_numbers.length - 1);
  const last = clamp(Math.round(high[0]) - 1, first, exam.slice_numbers.length - 1);
  const spans = [...new Set(["slice", stackAxis(exam)])].map((axis) => `${axis}s ${at[`start_${axis}`]} to ${at[`end_${axis}`]}`);
  return {
    contours: [{ points: rectangle(low[2], low[1], high[2], high[1]), first, last }],
    summary: `${Math.round(size)} mm, on ${spans.join(" and ")}`,
  };
}
