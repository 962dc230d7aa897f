// What a weir script can use.

/**
 * A value in a row. Int is a number, or a BigInt past 2^53. Numeric is a number where that is exact, else its text.
 * Date and Timestamp are a Date, Time and Interval text, and a Blob a Uint8Array. Json is itself.
 */
type Cell = any;

/** The values in the order of the fields, or by their names. */
type Row = Cell[] | Record<string, Cell>;

declare enum FieldDataType {
  /** Text. The default. */
  C = "C",
  /** Long text. */
  M = "M",
  /** Int. */
  I = "I",
  /** Numeric, rounded to `decimal` places. */
  N = "N",
  /** Date. */
  D = "D",
  /** Time. */
  T = "T",
  /** Timestamp. */
  P = "P",
}

interface DbFieldInfo {
  name: string;
  dataType?: FieldDataType;
  /** 50 by default. It never cuts a value. */
  length?: number;
  /** For N, 2 by default. With null, each value keeps its own. */
  decimal?: number | null;
  /** Its column in a table or a query to read on from, if that is not `name`. */
  dbfield?: string;
  /** For the types that have no `FieldDataType`. Null is a column that has had no value yet. */
  type?: "Bool" | "Float" | "Blob" | "Interval" | "Json" | "Null";
}

/** A table, or with `ddl` a query, to read on from. Needs `allow: [db]`. */
interface DbTableInfo {
  datasourceName: string | IDataSource;
  schema?: string | null;
  table?: string;
  name?: string;
  ddl?: string;
}

interface NodeInfo {
  id: string;
  name: string;
  type: string;
}

/** A connection. As text, it is its name. In a statement, `?` marks a value. */
interface IDataSource {
  getName(): string;
  getDefaultSchema(): string;
  isTableExists(name: string, schema?: string): boolean;
  /** Commits by itself, and gives how many rows it changed. */
  executeUpdate(sql: string, values?: Cell[]): number;
  executeQuery(sql: string, values?: Cell[]): Record<string, Cell>[];
}

interface IDataFlowScriptInput {
  getNodeInfo(): NodeInfo;
  getFields(): DbFieldInfo[];
  hasNext(): boolean;
  /** null after the last. */
  nextRow(): Cell[];
  /** A query for these rows: the source's own, or one over a table on the step's `scratch` connection. */
  getSql(): string;
  /** The connection that `getSql` is for. */
  getDataSource(): IDataSource;
  getDataSouce(): IDataSource;
}

interface IDataFlowScriptOutput {
  setFields(fields: DbFieldInfo[]): void;
  /** A name that is already there is replaced. */
  addFields(fields: DbFieldInfo[]): void;
  addField(field: DbFieldInfo, index?: number): DbFieldInfo;
  addField(name: string, dataType?: FieldDataType, length?: number, decimal?: number, dbfield?: string): DbFieldInfo;
  removeField(name: string): DbFieldInfo | null;
  getFields(): DbFieldInfo[];
  /** A value converts to its field as a cast would. One that does not fit rejects the row. */
  writeRow(row: Row): void;
  /** Reads on from a table once the script has ended. Needs `allow: [db]`. */
  setDbTableInfo(connection: string | IDataSource, schema: string | null, name: string): void;
  /** Reads on from a query once the script has ended. Needs `allow: [db]`. */
  setSql(sql: string, connection?: string | IDataSource, schema?: string | null): void;
}

interface IDataFlowScriptNodeContext {
  /** True under `weir preview`. */
  isPreview: boolean;
  /** `limit` is how many rows a preview shows. */
  queryInfo: { params: Record<string, Cell>; limit: number | null };
  /** With input 0, which a source lacks. */
  getInputCount(): number;
  /** 0 is the rows so far. Those under `inputs` count from 1. */
  getInput(index?: number): IDataFlowScriptInput;
  getOutput(): IDataFlowScriptOutput;
  getNodeInfo(): NodeInfo;
  /** Needs `allow: [secrets]`. */
  getSecret(name: string): string;
}

interface Array<T> {
  pushAll(items: Iterable<T>): this;
}

/** Writes to the run's log. */
declare function print(...values: unknown[]): void;

interface Console {
  log(...values: unknown[]): void;
  info(...values: unknown[]): void;
  debug(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  error(...values: unknown[]): void;
}

declare var console: Console;

/** Needs `allow: [http]`. Each request is made once, and any status is a reply. */
declare module "svr-api/http" {
  interface Request {
    /** Without a scheme, it is `http://`. */
    url: string;
    method?: string;
    headers?: Record<string, unknown>;
    /** Text is sent as it is. An object is the query of a GET, a form if Content-Type says so, and otherwise JSON. */
    data?: unknown;
    /** In milliseconds. 60,000 by default. */
    timeout?: number;
  }
  function request(request: Request): { httpCode: number; responseText: string; headers: Record<string, string> };
  function get(url: string): string;
  function post(url: string, data?: unknown): string;
}

/** Needs `allow: [db]`. */
declare module "svr-api/db" {
  /** By its name or its URL. */
  function getDataSource(name: string | IDataSource): IDataSource;
}

/** Needs `allow: [files]`. Paths start at the pipeline file's folder. */
declare module "svr-api/fs" {
  function readText(path: string, encoding?: string): string;
  function readBytes(path: string): Uint8Array;
}

/** Needs `allow: [exec]`. */
declare module "svr-api/os" {
  /** With no shell. `timeout` is in milliseconds. `code` is null if a signal ended it. */
  function exec(
    program: string,
    args?: unknown[],
    options?: { stdin?: string; timeout?: number },
  ): { code: number | null; stdout: string; stderr: string };
}

/** Geocoding with Amap. Needs `allow: [http]`, the secret `amap_key` and the variable `amap_url`. */
declare module "svr-api/etl" {
  interface Options {
    geoserver?: "amap";
    /** Put before an address that does not begin with it. */
    default_province_prefix?: string;
    /** Requests at once. 1 by default. */
    threadsCount?: number;
  }

  /** The first of a row's addresses that is found gives its position. */
  function transformLocations(
    options: Options & { addresses: { address1?: string; address2?: string; address3?: string }[] },
  ): { lng: number | null; lat: number | null }[];

  /** Fills the rows that have no position yet. Also needs `db`. But for the first two, its options name columns. */
  function transformDbTableLocations(
    options: Options & {
      /** `connection/table` or `connection/schema/table`. */
      geotable: string | DbTableInfo;
      /** A condition, in SQL. */
      geotable_filter?: string;
      id: string;
      /** The city to look in: its name, or its `adcode`. */
      district?: string;
      address: string;
      address2?: string;
      address3?: string;
      lng: string;
      lat: string;
    },
  ): { total: number; located: number };
}
