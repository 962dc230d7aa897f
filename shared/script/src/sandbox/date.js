// Makes `Date` work in the pipeline's zone. QuickJS would ask the machine for its own.

const NAMES_A_ZONE = /(?<![a-z])(Z|GMT|UTC?|[ECMP][SD]T|[CEW]ES?T)(?![a-z])|:\d\d(\.\d+)?\s*([AP]M\s*)?[+-]\d/i;
/** The standard reads these as UTC. */
const ISO_DAY = /^([+-]\d\d)?\d{4}(-\d\d){0,2}$/;

/**
 * @param {object} target
 * @param {string} name
 * @param {unknown} value
 */
function define(target, name, value) {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

/**
 * Each gives milliseconds ahead of UTC: at an instant, and at what the clock shows.
 * @param {{ offset(instant: number): number, offsetAt(wall: number): number }} host
 */
export default function install({ offset, offsetAt }) {
  const Native = Date;
  /** @type {Record<string, any>} */
  const methods = Native.prototype;
  /** A date whose UTC parts are what the zone's clock shows. @param {Date} date */
  const wall = (date) => new Native(date.getTime() + offset(date.getTime()));
  /** @param {number} shown */
  const instant = (shown) => shown - offsetAt(shown);

  /** @param {unknown} given */
  function parse(given) {
    const text = String(given).trim();
    if (ISO_DAY.test(text) || NAMES_A_ZONE.test(text)) return Native.parse(text);
    return instant(Native.parse(text + (/\dT\d/.test(text) ? "Z" : " GMT")));
  }

  /** @param {any[]} parts */
  function Zoned(...parts) {
    if (!new.target) return new Native().toString();
    if (parts.length > 1) parts = [instant(Native.UTC(parts[0], ...parts.slice(1)))];
    else if (typeof parts[0] === "string" || parts[0] instanceof String) parts = [parse(parts[0])];
    return Reflect.construct(Native, parts, new.target);
  }
  Zoned.prototype = Native.prototype;
  for (const [name, value] of Object.entries({ name: "Date", now: Native.now, UTC: Native.UTC, parse })) {
    define(Zoned, name, value);
  }
  define(methods, "constructor", Zoned);
  define(globalThis, "Date", Zoned);

  for (const part of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    const [get, set] = [methods[`getUTC${part}`], methods[`setUTC${part}`]];
    methods[`get${part}`] = /** @this {Date} */ function () {
      return get.call(wall(this));
    };
    if (!set) continue;
    methods[`set${part}`] = /** @this {Date} @param {number[]} values */ function (...values) {
      return this.setTime(instant(set.apply(wall(this), values)));
    };
  }
  methods.getYear = /** @this {Date} */ function () {
    return this.getFullYear() - 1900;
  };
  methods.setYear = /** @this {Date} @param {number} year */ function (year) {
    return this.setFullYear(year >= 0 && year < 100 ? year + 1900 : year);
  };
  methods.getTimezoneOffset = /** @this {Date} */ function () {
    return (this.getTime() - wall(this).getTime()) / 60_000;
  };

  /** @param {number} number */
  const two = (number) => String(Math.trunc(number)).padStart(2, "0");
  /** @type {Record<string, (date: Date) => string>} */
  const texts = {
    toDateString: (date) => wall(date).toUTCString().replace(/^(\w+), (\d+) (\w+) (\S+).*/, "$1 $3 $2 $4"),
    toTimeString(date) {
      const [time, behind] = [wall(date).toUTCString().slice(-12), date.getTimezoneOffset()];
      return `${time}${behind > 0 ? "-" : "+"}${two(Math.abs(behind) / 60)}${two(Math.abs(behind) % 60)}`;
    },
    toString: (/** @type {Date} */ date) => `${date.toDateString()} ${date.toTimeString()}`,
    toLocaleDateString: (date) => `${date.getMonth() + 1}/${date.getDate()}/${date.getFullYear()}`,
    toLocaleTimeString(date) {
      const hours = date.getHours();
      return `${hours % 12 || 12}:${two(date.getMinutes())}:${two(date.getSeconds())} ${hours < 12 ? "AM" : "PM"}`;
    },
    toLocaleString: (/** @type {Date} */ date) => `${date.toLocaleDateString()}, ${date.toLocaleTimeString()}`,
  };
  for (const [name, text] of Object.entries(texts)) {
    methods[name] = /** @this {Date} */ function () {
      return Number.isNaN(this.getTime()) ? "Invalid Date" : text(this);
    };
  }
}
