// weir's own `expr_builder`. It only writes down what a task asks for, as the npm package's JSON does. Whether that
// makes sense, and whether weir can do it, is judged from the JSON, so a script and its JSON have the same mistakes.

/**
 * A file's path, and the bytes of a call in it.
 * @typedef {[string, number, number]} Place
 * @typedef {<T>(places: Place[], value: T) => unknown} Mark
 * @typedef {{ locate(stack: string): string, variable(name: string): string | undefined }} Host
 */

/** @type {Host} */
let host;

/** The task's call that is under way, and then the call that led to that one. @returns {Place[]} */
const here = () => JSON.parse(host.locate(new Error().stack ?? ""));

/**
 * JSON would turn these into NULL, or leave them out.
 * @param {unknown} args
 */
function encode(args) {
  return JSON.stringify(args, function (_, value) {
    if (typeof value === "bigint") return String(value);
    const isLost = Array.isArray(this) && ["undefined", "function", "symbol"].includes(typeof value);
    if (isLost || (typeof value === "number" && !Number.isFinite(value))) {
      throw new TypeError(`an argument is ${typeof value === "function" ? "a function" : String(value)}`);
    }
    if (value instanceof Node) throw new TypeError("an argument is a node; `concat` joins nodes, as `$1` and `$2`");
    return value;
  });
}

class Node {
  /** What `field` knows its values by. @type {string[]} */
  fields;

  /**
   * @param {Context} ctx
   * @param {string} type
   * @param {Node[]} prev
   * @param {{ NodeArgs?: unknown, HandlerType?: string, HandlerArgs?: string }} args
   */
  constructor(ctx, type, prev, args) {
    this.ctx = ctx;
    this.type = type;
    this.prev = prev;
    this.args = args;
    this.places = here();
    this.fields = prev.flatMap((node) => node.fields);
    this.index = ctx.nodes.push(this) - 1;
  }

  /**
   * @template T
   * @param {(node: Node) => T} apply
   */
  pipe(apply) {
    return apply(this);
  }

  /** @param {(string | number)[]} expressions */
  map(...expressions) {
    const node = new Node(this.ctx, "map", [this], { HandlerType: "expr", HandlerArgs: encode(expressions) });
    return Object.assign(node, { fields: this.fields.slice(0, expressions.length) });
  }

  /** @param {{ targetColumns: string[], [setting: string]: unknown }} query */
  mapQuery(query) {
    const node = new Node(this.ctx, "map", [this], { HandlerType: "query", HandlerArgs: encode(query) });
    return Object.assign(node, { fields: [query?.targetColumns].flat() });
  }

  /**
   * @param {string} expression
   * @param {string[]} more
   */
  filter(expression, ...more) {
    if (more.length > 0) throw new TypeError("`filter` takes one expression; join several with `and`");
    return new Node(this.ctx, "filter", [this], { NodeArgs: expression });
  }

  /** @param {number[]} numbers From 1. */
  select(...numbers) {
    const node = new Node(this.ctx, "field", [this], { NodeArgs: encode(numbers.map((number) => number - 1)) });
    node.fields = numbers.map((number) => this.fields[number - 1] ?? "");
    return node;
  }

  /** @param {string[]} names One for each value, or `-` to leave it its name. */
  rename(...names) {
    for (const [index, name] of names.entries()) if (name !== "-") this.fields[index] = name;
    return this;
  }

  /** @param {string[]} names */
  field(...names) {
    const unknown = names.find((name) => !this.fields.includes(name));
    if (unknown !== undefined) throw new Error(`there is no field \`${unknown}\` here, but ${this.fields.join(", ")}`);
    return this.select(...names.map((name) => this.fields.indexOf(name) + 1));
  }

  /** @param {string[]} names One, or one for each value. */
  output(...names) {
    if (names.length > 1) for (const [index, name] of names.entries()) this.select(index + 1).output(name);
    else new Node(this.ctx, "output", [this], { NodeArgs: names[0] });
  }

  /**
   * @param {string} type
   * @param {string[]} expr
   * @param {unknown[]} args
   */
  summary(type, expr, ...args) {
    return new Node(this.ctx, "summary", [this], { NodeArgs: encode({ expr, type, args }) });
  }

  aggr() {
    return new Node(this.ctx, "aggr", [this], {});
  }
}

class Context {
  /** @type {Node[]} */
  nodes = [];
  /** @type {Record<string, any>} */
  taskInfo = {};
  taskName = "";
  /** @type {{ Type: string }[]} */
  layers = [];
  /** Of each setting by its key, and of each table, sink and layer. @type {Map<unknown, Place[]>} */
  places = new Map([["Info", here()]]);

  /**
   * @param {string} key
   * @param {unknown} value
   */
  #set(key, value) {
    this.taskInfo[key] = value;
    this.places.set(key, here());
    return this;
  }

  /**
   * @param {object[]} list
   * @param {object} item
   */
  #add(list, item) {
    list.push(item);
    this.places.set(item, here());
    return this;
  }

  /** @param {object} sink */
  #sink(sink) {
    this.taskInfo.Sinks ??= [];
    return this.#add(this.taskInfo.Sinks, sink);
  }

  /** @param {string} name */
  name(name) {
    this.taskName = name;
    this.places.set("Name", here());
    return this;
  }

  /** @param {string} name */
  dataSource(name) {
    return this.#set("DataSourceName", name);
  }

  /**
   * @param {string} Schema
   * @param {string} Table
   */
  sourceTable(Schema, Table) {
    this.taskInfo.SourceTable ??= [];
    /** @type {{ Schema: string, Table: string }[]} */
    const tables = this.taskInfo.SourceTable;
    const isKnown = tables.some((it) => it.Schema === Schema && it.Table === Table);
    return isKnown ? this : this.#add(tables, { Schema, Table });
  }

  /** @param {string[]} columns */
  primaryKeys(...columns) {
    return this.#set("PrimaryKeys", columns);
  }

  /** @param {string[]} outputs */
  deduplicateKeys(...outputs) {
    return this.#set("DeduplicateKeys", outputs);
  }

  /** @param {string[]} outputs */
  outPrimaryKeys(...outputs) {
    return this.deduplicateKeys(...outputs);
  }

  /** @param {number} rows */
  fetchCount(rows) {
    return this.#set("FetchCount", rows);
  }

  /** @param {number} workers */
  parallel(workers) {
    return this.#set("Workers", workers);
  }

  /**
   * @param {string} DataSource
   * @param {string} Schema
   * @param {string} Table
   */
  dbSink(DataSource, Schema, Table, Upsert = false, TruncateBeforeStart = false) {
    return this.#sink({ Type: "db", Args: { DataSource, Schema, Table, Upsert, TruncateBeforeStart } });
  }

  /** @param {string[]} names */
  column(...names) {
    return Object.assign(new Node(this, "column", [], { NodeArgs: encode(names) }), { fields: names });
  }

  /** @param {(string | number)[]} expressions */
  const(...expressions) {
    return new Node(this, "const", [], { HandlerType: "expr", HandlerArgs: encode(expressions) });
  }

  /** @param {Node[]} nodes */
  concat(...nodes) {
    const wrong = nodes.findIndex((node) => !(node instanceof Node) || node.ctx !== this);
    if (wrong >= 0) throw new TypeError(`argument ${wrong + 1} of \`concat\` is not a node of this Context`);
    return new Node(this, "map", nodes, { HandlerType: "empty" });
  }

  taskgroup() {
    return this;
  }

  priority() {
    return this;
  }

  Init() {
    return this;
  }

  CDC() {
    return this.#set("CDC", true);
  }

  useOutPutAggregation() {
    return this.#set("OutputAggregation", { UseAggr: true });
  }

  jsonSink() {
    return this.#sink({ Type: "json" });
  }

  empiSink() {
    return this.#sink({ Type: "empi" });
  }

  columnToRow() {
    return this.#add(this.layers, { Type: "ColumnToRow" });
  }

  rowToColumn() {
    return this.#add(this.layers, { Type: "RowToColumn" });
  }

  build() {
    return built(this, (_, value) => value);
  }
}

/**
 * @param {Context} ctx
 * @param {Mark} mark Says where a value was given.
 */
function built(ctx, mark) {
  /** @type {(key: unknown, value: unknown) => unknown} */
  const placed = (key, value) => mark(ctx.places.get(key) ?? [], value);
  /** @param {unknown} value */
  const each = (value) =>
    Array.isArray(value) ? value.map((it) => (it?.constructor === Object ? placed(it, it) : it)) : value;
  const Graph = ctx.nodes.map(({ index, type, prev, args, places }) => {
    const From = places.length > 1 ? mark(places.slice(1), true) : undefined;
    return mark(places, { Index: index, NodeType: type, Pre: prev.map((node) => node.index), ...args, From });
  });
  const Info = Object.fromEntries(Object.entries(ctx.taskInfo).map(([key, value]) => [key, placed(key, each(value))]));
  const Layers = [{ Type: "Graph", Graph }, ...ctx.layers.map((layer) => placed(layer, layer))];
  return placed("Info", { Layers, Info, Name: placed("Name", ctx.taskName) });
}

/** @param {Host} given */
export default function install(given) {
  host = given;
  const types = ["count", "sum", "notNullPercent", "groupCount", "histogram"];
  const SummaryType = Object.fromEntries(types.map((type) => [type, type]));
  const defaultContext = new Context();
  /** @type {(_: unknown, name: string | symbol) => string | undefined} */
  const get = (_, name) => (typeof name === "string" ? host.variable(name) : undefined);
  const env = new Proxy({}, { get, has: (_, name) => get(_, name) !== undefined });
  Object.assign(globalThis, { process: { env }, global: globalThis });
  // calls.rs puts these into the task's code.
  Object.assign(globalThis, { $none: Object.freeze([]), $turn() {} });

  return {
    exports: { Context, Node, SummaryType, defaultContext },
    /**
     * The JSON of the task that a file exports, if it does.
     * @param {any} exported
     */
    json(exported) {
      const isUsed = defaultContext.nodes.length > 0 || defaultContext.places.size > 1;
      const ctx = [exported, exported?.default, isUsed && defaultContext].find((it) => it instanceof Context);
      return ctx && JSON.stringify(built(ctx, ([$at], $value) => ($at ? { $at, $value: $value ?? null } : $value)));
    },
  };
}
