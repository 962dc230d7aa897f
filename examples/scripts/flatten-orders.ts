interface Item {
  sku: string;
  price: number;
  options?: object;
}

/** `{a: {b: 1}}` is `a.b=1`. */
function leaves(value: unknown, path: string[]): string[] {
  if (typeof value !== "object" || value === null) return [`${path.join(".")}=${value}`];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
}

export function onProcessFields(context: IDataFlowScriptNodeContext): DbFieldInfo[] {
  const [orderId, placedAt] = context.getInput().getFields();
  return [orderId, placedAt, { name: "sku" }, { name: "price", dataType: FieldDataType.N }, { name: "options" }];
}

export function onProcessData(context: IDataFlowScriptNodeContext): void {
  const [orders, output] = [context.getInput(), context.getOutput()];
  while (orders.hasNext()) {
    const [orderId, placedAt, items] = orders.nextRow();
    for (const { sku, price, options } of (items ?? []) as Item[]) {
      output.writeRow([orderId, placedAt, sku, price, leaves(options ?? {}, []).join(" ") || null]);
    }
  }
}
