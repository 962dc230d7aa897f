// The shape of `svr-api/http`, `db`, `fs` and `os`.

/**
 * @typedef {object} Host
 * @property {(request: object) => [number, string, Record<string, string>]} request
 * @property {(connection: string) => void} connect
 * @property {(connection: string) => string} defaultSchema
 * @property {(connection: string, schema: string | undefined, table: string) => [string, [string, string][]] | undefined} locate
 * @property {(connection: string, sql: string, values: unknown[]) => number} update
 * @property {(connection: string, sql: string, values: unknown[]) => Record<string, Cell>[]} query
 * @property {(path: string, encoding: string | undefined) => string} readText
 * @property {(path: string) => Uint8Array} readBytes
 * @property {(program: string, args: string[], options: object) => [number | undefined, string, string]} exec
 */

/** @type {(value: unknown, what: string) => string} */
function text(value, what) {
  if (typeof value !== "string" && !(value instanceof String)) throw new TypeError(`${what} must be text`);
  return String(value);
}

/**
 * A list repeats its name, and null leaves it out.
 * @param {object} object
 */
function pairs(object) {
  const all = Object.entries(object).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  return all.filter(([, value]) => value != null).map(([name, value]) => [name, String(value)]);
}

/** @type {(method: string, headers: string[][], data: unknown) => object} */
function payload(method, headers, data) {
  if (data == null) return {};
  if (typeof data !== "object") return /^\s*[[{]/.test(String(data)) ? { json: data } : { text: String(data) };
  if (method === "GET" || method === "HEAD") return { query: pairs(data) };
  const isForm = headers.some(([name, value]) => /^content-type$/i.test(name) && value.includes("urlencoded"));
  return isForm ? { form: pairs(data) } : { json: JSON.stringify(data) };
}

/** @param {Host} host */
export default function install(host) {
  /** @type {typeof import("svr-api/http").request} */
  function request({ url, method = "GET", headers, data, timeout }) {
    const [verb, sent] = [text(method, "`method`").toUpperCase(), pairs(headers ?? {})];
    const [httpCode, responseText, got] = host.request({
      url: text(url, "`url`"),
      method: verb,
      headers: sent,
      timeout,
      ...payload(verb, sent, data),
    });
    const inAnyCase = new Proxy(got, { get: (all, name) => Reflect.get(all, name) ?? all[String(name).toLowerCase()] });
    return { httpCode, responseText, headers: inAnyCase };
  }

  /**
   * It is also its name, so that it can be given wherever a connection is wanted.
   * @param {string} name
   * @returns {IDataSource}
   */
  function dataSource(name) {
    /** @type {(sql: string, values: unknown) => [string, string, unknown[]]} */
    const statement = (sql, values) => [name, text(sql, "the statement"), values === undefined ? [] : [values].flat()];
    /** @type {Omit<IDataSource, keyof string>} */
    const methods = {
      getName: () => name,
      getDefaultSchema: () => host.defaultSchema(name),
      isTableExists: (table, schema) => host.locate(name, schema || undefined, text(table, "the table's name")) != null,
      executeQuery: (sql, values) => host.query(...statement(sql, values ?? undefined)),
      executeUpdate: (sql, values) => host.update(...statement(sql, values ?? undefined)),
    };
    return Object.assign(Object(name), methods);
  }

  return {
    dataSource,
    "svr-api/http": {
      request,
      /** @param {string} url */
      get: (url) => request({ url }).responseText,
      /** @type {(url: string, data: unknown) => string} */
      post: (url, data) => request({ url, method: "POST", data }).responseText,
    },
    "svr-api/db": {
      /** @param {unknown} connection */
      getDataSource(connection) {
        const name = text(connection, "the connection's name");
        host.connect(name);
        return dataSource(name);
      },
    },
    "svr-api/fs": {
      /** @type {(path: string, encoding?: string) => string} */
      readText: (path, encoding) => host.readText(text(path, "the path"), encoding),
      /** @param {string} path */
      readBytes: (path) => host.readBytes(text(path, "the path")),
    },
    "svr-api/os": {
      /** @type {typeof import("svr-api/os").exec} */
      exec(program, args, options) {
        const given = { stdin: String(options?.stdin ?? ""), timeout: options?.timeout };
        const [code, stdout, stderr] = host.exec(text(program, "the program"), (args ?? []).map(String), given);
        return { code: code ?? null, stdout, stderr };
      },
    },
  };
}
