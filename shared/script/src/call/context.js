// The context of a script, its input and output, and the calls of its entry points.

/**
 * @typedef {object} Host
 * @property {{ params: Record<string, Cell>, limit?: number, label: string, file: string, inputCount: number, isIdle: boolean }} about
 * @property {(name: string) => IDataSource} dataSource
 * @property {(input: number) => [string, string, number?][]} fields
 * @property {(input: number) => boolean} hasNext
 * @property {(input: number) => Cell[]} nextRow
 * @property {(input: number) => void} checkInput
 * @property {(input: number) => string} inputConnection
 * @property {(input: number) => string} inputSql
 * @property {(row: unknown) => void} writeRow
 * @property {(fields: { name: string, column: string, type: string, scale?: number | null }[]) => void} declare
 * @property {(name: string) => string} secret
 * @property {(warning: string) => void} warn
 */

/** The type of each `FieldDataType`. @type {Record<string, string>} */
const TYPES = { C: "Text", M: "Text", I: "Int", N: "Numeric", D: "Date", T: "Time", P: "Timestamp" };
/** What stands for the other types, whose fields also have `type`. @type {Record<string, string>} */
const STAND_INS = { Bool: "C", Float: "N", Blob: "M", Interval: "C", Json: "M", Null: "C" };

/**
 * With its defaults.
 * @param {any} given
 * @returns {DbFieldInfo}
 */
function completed(given) {
  if (typeof given?.name !== "string" || !given.name) throw new TypeError("a field is an object with a `name`");
  const dataType = given.dataType ?? STAND_INS[given.type] ?? "C";
  if (!Object.hasOwn(TYPES, dataType)) {
    throw new TypeError(`the \`dataType\` of \`${given.name}\` is not one of ${Object.keys(TYPES).join(", ")}`);
  }
  const field = { ...given, dataType, length: given.length ?? 50 };
  if (dataType === "N" && field.decimal === undefined) field.decimal = given.type === "Float" ? null : 2;
  return field;
}

/** @param {DbFieldInfo} given */
function declared(given) {
  const { name, dbfield, dataType = "C", type = "", decimal } = completed(given);
  const scale = dataType === "N" ? decimal : null;
  if (scale !== null && !(Number.isInteger(scale) && Number(scale) >= 0 && Number(scale) <= 38)) {
    throw new RangeError(`the \`decimal\` of \`${name}\` is not a whole number from 0 to 38`);
  }
  // A copy of an input's field keeps its `type` only while the script leaves the rest alone.
  return { name, column: dbfield || name, type: STAND_INS[type] === dataType && scale === null ? type : TYPES[dataType], scale };
}

/** @param {[string, string, number?]} column */
function reported([name, type, scale]) {
  const dataType = STAND_INS[type] ?? Object.keys(TYPES).find((letter) => TYPES[letter] === type);
  return completed({ name, dataType, ...(dataType === "N" && { decimal: scale ?? null }), ...(type in STAND_INS && { type }) });
}

/** @type {(host: Host, index: number) => IDataFlowScriptInput} */
function input(host, index) {
  if (!Number.isInteger(index) || index < 0) throw new RangeError(`there is no input ${index}`);
  host.checkInput(index);
  const getDataSource = () => host.dataSource(host.inputConnection(index));
  return {
    getNodeInfo: () => ({ id: `input ${index}`, name: `input ${index}`, type: "input" }),
    getFields: () => host.fields(index).map(reported),
    hasNext: () => host.hasNext(index),
    nextRow: () => host.nextRow(index),
    getDataSource,
    getDataSouce: getDataSource,
    getSql: () => host.inputSql(index),
  };
}

/** @param {Host} host */
export default function install(host) {
  const { params, limit, label, file, inputCount, isIdle } = host.about;
  /** @type {DbFieldInfo[]} */
  let fields = [];
  /** Whoever has been given a field may have changed it. */
  let mayHaveChanged = true;
  let declaredCount = 0;
  /** @type {{ connection: string, schema?: string, table?: string, sql?: string } | undefined} */
  let target;
  /** @type {IDataFlowScriptInput[]} */
  const inputs = [];

  function declare() {
    host.declare(fields.map(declared));
    [mayHaveChanged, declaredCount] = [false, fields.length];
  }

  /**
   * A promise or a Map has none of the fields, and would make a row of NULLs.
   * @param {object} row
   */
  function vet(row) {
    const kind = Object.prototype.toString.call(row).slice("[object ".length, -1);
    if (kind !== "Object") {
      throw new TypeError(`a row is an array, or an object with its fields' names, and this is of the kind ${kind}`);
    }
    if (fields.length && !fields.some(({ name }) => name in row) && Object.keys(row).length) {
      host.warn("a row has none of the fields' names, so all its values are NULL");
    }
  }

  /** @type {(given: DbFieldInfo, index?: number) => DbFieldInfo} */
  function put(given, index) {
    const [field, known] = [completed(given), fields.findIndex(({ name }) => name === given.name)];
    if (known >= 0) fields.splice(known, 1);
    fields.splice(index ?? (known >= 0 ? known : fields.length), 0, field);
    mayHaveChanged = true;
    return field;
  }

  /** @type {(connection: unknown, schema: string | null | undefined, what: { table?: string, sql?: string }) => void} */
  function readOn(connection, schema, what) {
    if (typeof (what.table ?? what.sql) !== "string") {
      throw new TypeError("`onProcessData` returns an array of rows, or a `datasourceName` with a `table` or a `ddl`");
    }
    target = { connection: String(connection ?? host.inputConnection(0)), schema: schema || undefined, ...what };
  }

  /** @type {IDataFlowScriptOutput} */
  const output = {
    setFields(given) {
      const copy = [...given];
      fields = [];
      mayHaveChanged = true;
      output.addFields(copy);
    },
    addFields: (given) => [...given].forEach((field) => put(field)),
    /** @type {(field: any, ...rest: any[]) => DbFieldInfo} */
    addField(field, ...rest) {
      if (typeof field !== "string") return put(field, rest[0]);
      const [dataType, length, decimal, dbfield] = rest;
      return put({ name: field, dataType, length, decimal: decimal ?? undefined, ...(dbfield && { dbfield }) });
    },
    removeField(name) {
      const known = fields.findIndex((field) => field.name === name);
      mayHaveChanged = true;
      return known < 0 ? null : fields.splice(known, 1)[0];
    },
    getFields() {
      mayHaveChanged = true;
      return fields;
    },
    writeRow(row) {
      if (mayHaveChanged || fields.length !== declaredCount) declare();
      if (!Array.isArray(row)) vet(row);
      host.writeRow(row);
    },
    setDbTableInfo: (connection, schema, table) => readOn(connection, schema, { table }),
    setSql: (sql, connection, schema) => readOn(connection, schema, { sql }),
  };

  /** @type {IDataFlowScriptNodeContext} */
  const context = {
    isPreview: limit !== undefined,
    queryInfo: { params, limit: limit ?? null },
    getInputCount: () => inputCount,
    getInput: (index = 0) => (inputs[index] ??= input(host, index)),
    getOutput: () => output,
    getNodeInfo: () => ({ id: label, name: file, type: "script" }),
    getSecret: (name) => host.secret(name),
  };

  Object.assign(globalThis, {
    FieldDataType: Object.freeze(Object.fromEntries(Object.keys(TYPES).map((letter) => [letter, letter]))),
    Java: {
      /** @param {string} name */
      type(name) {
        throw new Error(`weir has no Java, so no ${name}; to read MongoDB, use the \`mongodb\` source`);
      },
    },
  });
  Object.defineProperty(Array.prototype, "pushAll", {
    /** @this {unknown[]} @param {Iterable<unknown>} items */
    value(items) {
      for (const item of Array.from(items ?? [])) this.push(item);
      return this;
    },
    writable: true,
    configurable: true,
  });

  return {
    /** @param {{ exports: any, top: any }} script */
    async run({ exports, top }) {
      /** @param {string} name */
      const entry = (name) => [exports, exports?.default, top].find((it) => typeof it?.[name] === "function");
      if (!entry("onProcessData")) throw new Error("the script has no top-level function `onProcessData`");
      const given = await entry("onProcessFields")?.onProcessFields(context);
      if (given != null && !Array.isArray(given)) throw new TypeError("`onProcessFields` returns an array of fields");
      if (given) output.setFields(given);
      const result = isIdle && given ? null : await entry("onProcessData").onProcessData(context);
      if (typeof result === "object" && result?.[Symbol.iterator]) for (const row of result) output.writeRow(row);
      else if (result != null) {
        readOn(result.datasourceName, result.schema, result.ddl ? { sql: result.ddl } : { table: result.table ?? result.name });
      }
    },
    /** Gives what to read on from. */
    end() {
      declare();
      return target;
    },
  };
}
