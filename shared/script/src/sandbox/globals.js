// The globals that QuickJS lacks, and what weir needs to tell of an error.

/** @param {unknown} value */
function shown(value) {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part));
  } catch {
    return String(value);
  }
}

/** @param {{ print(text: string): void, stopForMemory(): void }} host */
export default function install(host) {
  /** @param {unknown[]} values */
  const print = (...values) => host.print(values.map(shown).join(" ").toWellFormed());
  /** @type {{ value: unknown, stack?: string } | undefined} */
  let lastThrown;
  /** @type {Map<unknown, unknown>} */
  const unhandled = new Map();

  /**
   * With no memory left for an error, QuickJS throws null.
   * @param {any} error
   */
  function $caught(error) {
    const isOutOfMemory = error instanceof Error && error.name === "InternalError" && error.message === "out of memory";
    if (isOutOfMemory || (error === null && lastThrown?.value !== null)) host.stopForMemory();
    return error;
  }

  Object.assign(globalThis, {
    // Every `try` is compiled to call this, so that a script cannot go on without the rows that it had no memory for.
    $caught,
    print,
    console: { log: print, info: print, debug: print, warn: print, error: print },
    /**
     * Every `throw` is compiled to call this, since only an `Error` knows its own line.
     * @param {unknown} value
     */
    $thrown(value) {
      if (!(value instanceof Error)) lastThrown = { value, stack: new Error().stack };
      return value;
    },
  });

  return {
    /** @param {unknown} value */
    describe(value) {
      const stack = lastThrown?.value === value ? lastThrown?.stack : undefined;
      return [value === null && !stack ? "" : shown(value).toWellFormed() || '""', stack ?? ""];
    },
    /** @type {(promise: unknown, reason: unknown, isHandled: boolean) => void} */
    track(promise, reason, isHandled) {
      if (isHandled) unhandled.delete(promise);
      else unhandled.set(promise, $caught(reason));
    },
    throwUnhandled() {
      for (const reason of unhandled.values()) throw reason;
    },
  };
}
