// Puts query results through Grafana's own data library, as a dashboard does before it draws them.
// Reads a JSON list of {panel, frames} from stdin, and writes what each panel would show.
const fs = require("node:fs");
const { JSDOM } = require("jsdom");

globalThis.window = new JSDOM("", { url: "http://localhost" }).window;
globalThis.document = window.document;
globalThis.navigator ??= window.navigator;
console.info = console.error; // the libraries announce themselves, and stdout is for the result
const grafana = require("@grafana/data");
const { lastValueFrom } = require("rxjs");

const theme = grafana.createTheme();
const isNumber = (field) => field.type === grafana.FieldType.number;

// The library leaves its registries for the application to fill.
const transformers = new Map(Object.values(grafana.standardTransformers).map((t) => [t.id, t]));
grafana.standardTransformersRegistry.setInit(() =>
  [...transformers].map(([id, transformation]) => ({ id, name: id, transformation })),
);
const option = (id, process, shouldApply = () => true) => (
  { id, name: id, path: id, process, shouldApply, settings: {} }
);
grafana.standardFieldConfigEditorRegistry.setInit(() => [
  ...["min", "max", "decimals"].map((id) => option(id, grafana.numberOverrideProcessor, isNumber)),
  ...["unit", "noValue"].map((id) => option(id, grafana.stringOverrideProcessor)),
  option("color", grafana.identityOverrideProcessor),
  option("thresholds", grafana.thresholdsOverrideProcessor),
  option("mappings", grafana.valueMappingsOverrideProcessor),
  option("links", grafana.dataLinksOverrideProcessor),
]);
const CUSTOM = [
  "axisLabel", "axisPlacement", "cellOptions", "fillBelowTo", "fillOpacity", "hideFrom",
  "lineInterpolation", "lineStyle", "lineWidth", "showPoints", "width", "wrapText",
];
const plugin = new grafana.PanelPlugin(null).useFieldConfig({
  useCustomConfig: (builder) => CUSTOM.forEach((path) =>
    builder.addCustomEditor(option(path, grafana.identityOverrideProcessor))),
});

// What each type of panel says in place of a chart. The panels are not on npm.
function problem(panel, frames) {
  const fields = frames.flatMap((frame) => frame.fields);
  const has = (type) => fields.some((field) => field.type === type);
  const empty = frames.every((frame) => frame.length === 0);
  const noData = panel.fieldConfig?.defaults.noValue ?? "No data";
  if (panel.type === "trend") {
    const x = fields.find(isNumber);
    if (frames.length > 1) return "Only one frame is supported";
    if (!x) return "No numeric fields found for X axis";
    if (!grafana.isLikelyAscendingVector(x.values)) return "Values must be in ascending order";
    if (fields.filter(isNumber).length > 1) return null;
    return empty ? noData : "Cannot visualize data";
  }
  if (empty) return noData;
  if (panel.type === "table") return frames.length > 1 ? "One frame at a time is shown" : null;
  if (panel.type === "timeseries" && !has("time")) return "Data is missing a time field";
  if (panel.type === "barchart" && !has("string")) return "Bar charts require a string field";
  return has("number") ? null : "Data is missing a number field";
}

// Only a row's own cells are filled in, which is all that a data link needs of its panel.
function replaceVariables(text, scope) {
  const { frame, rowIndex } = scope?.__dataContext?.value ?? {};
  if (rowIndex === undefined) return text;
  const cells = grafana.getFieldDisplayValuesProxy({ frame, rowIndex });
  return text.replace(/\$\{__data\.fields\.(\w+):percentencode\}/g,
    (_, name) => encodeURIComponent(cells[name].text));
}

function describe(field, frame, frames) {
  const shown = field.values.map((value) => field.display(value));
  return {
    name: grafana.getFieldDisplayName(field, frame, frames),
    type: field.type,
    config: field.config,
    values: field.values,
    texts: shown.map(grafana.formattedValueToString),
    colours: shown.map((value) => value.color),
    links: field.values.flatMap((_, valueRowIndex) => field.getLinks({ valueRowIndex }))
      .map((link) => link.href),
  };
}

async function render({ panel, frames: results }) {
  const properties = (panel.fieldConfig?.overrides ?? []).flatMap((each) => each.properties);
  properties.forEach(({ id }) => plugin.fieldConfigRegistry.get(id)); // throws for an unknown one
  const { fieldConfig } = grafana.getPanelOptionsWithDefaults({
    plugin, currentOptions: {}, currentFieldConfig: panel.fieldConfig,
  });
  for (const field of results.flatMap((frame) => frame.fields).filter(isNumber)) {
    field.values = field.values.map((value) => (value === null ? null : Number(value)));
  }
  const data = await lastValueFrom(
    grafana.transformDataFrame(panel.transformations ?? [], results.map(grafana.createDataFrame)),
  );
  const frames = grafana.applyFieldOverrides({
    data, fieldConfig, fieldConfigRegistry: plugin.fieldConfigRegistry, replaceVariables, theme,
  });
  const fields = frames.flatMap((frame) => frame.fields.map((f) => describe(f, frame, frames)));
  return { message: problem(panel, frames), fields };
}

Promise.all(JSON.parse(fs.readFileSync(0, "utf8")).map(render))
  .then((panels) => console.log(JSON.stringify(panels)));
