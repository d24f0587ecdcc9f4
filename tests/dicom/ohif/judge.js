// Loads a segmentation and a report as OHIF does, and prints where their findings land, as JSON.
// Usage: node judge.cjs SEGMENTATION REPORT IMAGE...
import { readFileSync } from "node:fs";
import { adaptersSEG, adaptersSR } from "@cornerstonejs/adapters";
import { metaData, utilities } from "@cornerstonejs/core";
import { data } from "dcmjs";

const bytes = (path) => new Uint8Array(readFileSync(path)).buffer;
const read = (path) =>
  data.DicomMetaDictionary.naturalizeDataset(data.DicomMessage.readFile(bytes(path)).dict);

// Like OHIF, this lays an image that has no place in the patient at the origin, unturned.
function modules(image) {
  const axes = image.ImageOrientationPatient ?? [1, 0, 0, 0, 1, 0];
  const [rowPixelSpacing, columnPixelSpacing] = image.PixelSpacing ?? image.ImagerPixelSpacing;
  return {
    instance: image,
    generalSeriesModule: { seriesInstanceUID: image.SeriesInstanceUID, modality: image.Modality },
    generalImageModule: { sopInstanceUID: image.SOPInstanceUID },
    sopCommonModule: { sopInstanceUID: image.SOPInstanceUID },
    imagePixelModule: { samplesPerPixel: 1, bitsAllocated: 16 },
    imagePlaneModule: {
      frameOfReferenceUID: image.FrameOfReferenceUID,
      rows: image.Rows,
      columns: image.Columns,
      imageOrientationPatient: axes,
      rowCosines: axes.slice(0, 3),
      columnCosines: axes.slice(3),
      imagePositionPatient: image.ImagePositionPatient ?? [0, 0, 0],
      rowPixelSpacing,
      columnPixelSpacing,
    },
  };
}

async function segments(path, images) {
  const series = read(path).ReferencedSeriesSequence.SeriesInstanceUID;
  const ids = [...images.keys()].filter((id) => images.get(id).SeriesInstanceUID === series);
  const { createFromDICOMSegBuffer } = adaptersSEG.Cornerstone3D.Segmentation;
  const loaded = await createFromDICOMSegBuffer(ids, bytes(path), { metadataProvider: metaData });
  const pixels = [];
  for (const labels of loaded.labelMapImages.flat()) {
    labels.getPixelData().forEach((segment, at) => {
      const [row, column] = [Math.floor(at / labels.columns), at % labels.columns];
      if (segment) pixels.push([segment, labels.referencedImageId, row, column]);
    });
  }
  return pixels;
}

function points(path, images) {
  const ids = Object.fromEntries([...images.keys()].map((id) => [`${id}:1`, id]));
  const tools = adaptersSR.Cornerstone3D.MeasurementReport.generateToolState(read(path), ids, metaData);
  return (tools.Probe ?? []).map(({ annotation }) => {
    const [id, [world]] = [annotation.metadata.referencedImageId, annotation.data.handles.points];
    return id ? [id, ...utilities.worldToImageCoords(id, world)] : [null, ...world];
  });
}

async function main([segmentation, report, ...paths]) {
  const images = new Map(paths.map(read).map((image) => [image.SOPInstanceUID, image]));
  metaData.addProvider((type, id) => images.has(id) ? modules(images.get(id))[type] : undefined);
  const judged = { pixels: await segments(segmentation, images), points: points(report, images) };
  console.log(`\n${JSON.stringify(judged)}`);
}

main(process.argv.slice(2));
