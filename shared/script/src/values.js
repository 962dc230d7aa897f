// The values that are objects in a script. Each remembers what it was made of, which holds while it is not changed.

const ORIGIN = Symbol("origin");
const [FIRST_INSTANT, LAST_INSTANT] = [Date.parse("0001-01-01T00:00:00Z"), Date.parse("9999-12-31T23:59:59.999Z")];
/** Only a number this long, or with an exponent, can have more in it than a float. */
const MAY_BE_INEXACT = /[\d.]{16}|\d[eE][-+]?\d{3}/;

/** @type {{ rawJSON(text: string): unknown } & JSON} */
const json = /** @type {any} */ (JSON);

/**
 * @template {object} T
 * @param {T} value
 * @param {unknown} origin
 */
function remembering(value, origin) {
  return Object.defineProperty(value, ORIGIN, { value: origin });
}

/** @type {(key: string, value: any) => unknown} */
function spelled(_, value) {
  if (typeof value === "bigint") return json.rawJSON(String(value));
  if (value instanceof Number && ORIGIN in value) return json.rawJSON(String(value[ORIGIN]));
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${value} is not a finite number`);
  if (value instanceof Map || value instanceof Set || value instanceof Promise) {
    throw new TypeError(`a ${value.constructor.name} is not a value`);
  }
  return value;
}

/**
 * Its `Date` is the engine's own, which is quicker than the one that scripts have, and makes the same objects.
 * @param {{ isExact(number: string): boolean, Date: DateConstructor }} host
 */
export default function install({ isExact, Date }) {
  /** @type {(key: string, value: unknown, context?: { source: string }) => unknown} */
  function revived(_, value, context) {
    const source = typeof value === "number" ? context?.source : undefined;
    if (source === undefined || !MAY_BE_INEXACT.test(source)) return value;
    if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
    return isExact(source) ? value : remembering(new Number(value), source);
  }

  return {
    /** @type {(millis: number, micros: number) => Date} */
    date: (millis, micros) => (micros ? remembering(new Date(millis), { millis, micros }) : new Date(millis)),
    /** @type {(millis: number, days: number) => Date} */
    day: (millis, days) => remembering(new Date(millis), { millis, days }),

    /** @param {string} text */
    parse(text) {
      const value = MAY_BE_INEXACT.test(text) ? json.parse(text, revived) : json.parse(text);
      return typeof value === "object" && value !== null && !(ORIGIN in value) ? remembering(value, text) : value;
    },

    /**
     * Its kind, and two things that tell its value.
     * @param {any} value
     * @param {boolean} isForJson
     */
    read(value, isForJson) {
      const origin = value[ORIGIN];
      if (value instanceof Date) {
        const millis = value.getTime();
        if (Number.isNaN(millis)) return ["unfit", "an Invalid Date is no date", null];
        if (origin?.millis === millis) return "days" in origin ? ["day", origin.days, null] : ["date", millis, origin.micros];
        if (millis >= FIRST_INSTANT && millis <= LAST_INSTANT) return ["date", millis, 0];
        return ["unfit", `${value.toISOString()} is outside the years 1 to 9999`, null];
      }
      if (value instanceof Uint8Array) return ["bytes", Array.from(value), null];
      if (value instanceof String && !isForJson) return ["plain", String(value), null];
      try {
        const text = json.stringify(value, spelled);
        return text === undefined ? ["unfit", `a ${typeof value} is not a value`, null] : ["json", text, origin];
      } catch (error) {
        if (!(error instanceof TypeError)) throw error;
        return ["unfit", error.message, null];
      }
    },
  };
}
