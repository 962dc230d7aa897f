// `svr-api/etl`: positions for addresses, in a list or in a table.

/**
 * @typedef {import("./api.js").Host & {
 *   warn(warning: string): void,
 *   geocode(wanted: [string[], string][], atOnce: number): ([number, number] | undefined)[],
 * }} Host
 */

const SHARED = ["geoserver", "default_province_prefix", "threadsCount"];
const COLUMNS = /** @type {const} */ (["id", "district", "address", "address2", "address3", "lng", "lat"]);
/** A failure costs the requests for at most so many rows. */
const ROWS_AT_ONCE = 50;

/** @type {(geotable: string | DbTableInfo) => [string, string | undefined, string]} */
function tableOf(geotable) {
  if (typeof geotable === "object") {
    return [String(geotable.datasourceName ?? "default"), geotable.schema || undefined, geotable.table ?? geotable.name ?? ""];
  }
  const parts = String(geotable).split("/").filter(Boolean);
  const table = parts.pop() ?? "";
  return [parts[0] ?? "default", parts[1], table];
}

/** @param {Host} host */
export default function install(host) {
  /** @type {(options: import("svr-api/etl").Options, known: readonly string[]) => void} */
  function check(options, known) {
    if ((options.geoserver ?? "amap") !== "amap") throw new Error(`\`geoserver\` must be amap, not ${options.geoserver}`);
    for (const [name, value] of Object.entries(options)) {
      if (value != null && value !== "" && !known.includes(name) && !SHARED.includes(name)) {
        host.warn(`the option \`${name}\` of geocoding has no effect`);
      }
    }
    // What would fail the first request fails also when there is none.
    host.geocode([], 1);
  }

  /** @type {(options: import("svr-api/etl").Options, wanted: { addresses: unknown[], city?: unknown }[]) => ([number, number] | undefined)[]} */
  function geocode(options, wanted) {
    const prefix = options.default_province_prefix ?? "";
    /** @param {unknown[]} addresses */
    const full = (addresses) =>
      addresses.map((it) => String(it ?? "").trim()).filter(Boolean).map((it) => (it.startsWith(prefix) ? it : prefix + it));
    return host.geocode(wanted.map(({ addresses, city }) => [full(addresses), String(city ?? "")]), Number(options.threadsCount) || 1);
  }

  return {
    /** @type {typeof import("svr-api/etl").transformLocations} */
    transformLocations(options) {
      check(options, ["addresses"]);
      const wanted = options.addresses.map((it) => ({ addresses: [it.address1, it.address2, it.address3] }));
      return geocode(options, wanted).map((place) => ({ lng: place?.[0] ?? null, lat: place?.[1] ?? null }));
    },

    /** @type {typeof import("svr-api/etl").transformDbTableLocations} */
    transformDbTableLocations(options) {
      check(options, ["geotable", "geotable_filter", ...COLUMNS]);
      const missing = ["geotable", "id", "address", "lng", "lat"].find((name) => !Reflect.get(options, name));
      if (missing) throw new TypeError(`the option \`${missing}\` is missing`);
      const [connection, schema, name] = tableOf(options.geotable);
      const [table, columns] = host.locate(connection, schema, name) ?? [];
      if (!columns) throw new Error(`there is no table ${name} on \`${connection}\``);
      const [id, district, address, address2, address3, lng, lat] = COLUMNS.map((option) => {
        const wanted = options[option];
        const found = columns.find((it) => it[1] === wanted) ?? columns.find((it) => it[1].toLowerCase() === wanted?.toLowerCase());
        if (wanted && !found) throw new Error(`the table ${name} has no column \`${wanted}\``);
        return found?.[0] ?? "NULL";
      });
      const unplaced = `(${lng} IS NULL OR ${lat} IS NULL) AND (${options.geotable_filter || "1 = 1"}\n)`;
      const read = `SELECT ${id} AS id, ${district} AS city, ${address} AS a1, ${address2} AS a2, ${address3} AS a3 FROM ${table}`;
      let [total, located] = [0, 0];
      /** @type {Cell[]} */
      let after = [];
      do {
        const where = `${unplaced} AND ${id} ${after.length ? "> ?" : "IS NOT NULL"}`;
        const rows = host.query(connection, `${read} WHERE ${where} ORDER BY ${id} LIMIT ${ROWS_AT_ONCE}`, after);
        const places = geocode(options, rows.map(({ a1, a2, a3, city }) => ({ addresses: [a1, a2, a3], city })));
        for (const [index, place] of places.entries()) {
          if (place) host.update(connection, `UPDATE ${table} SET ${lng} = ?, ${lat} = ? WHERE ${id} = ?`, [...place, rows[index].id]);
        }
        total += rows.length;
        located += places.filter(Boolean).length;
        after = rows.slice(ROWS_AT_ONCE - 1).map((row) => row.id);
      } while (after.length);
      return { total, located };
    },
  };
}
