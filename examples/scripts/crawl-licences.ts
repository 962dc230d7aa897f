import { request } from "svr-api/http";

interface Listed {
  no: string;
  issued: string;
}

interface Holder {
  name: string;
  share: number;
}

function fetchJson<T>(url: string, query: object): T {
  const reply = request({ url, data: query, timeout: 10_000 });
  if (reply.httpCode !== 200) throw new Error(`${url} answered ${reply.httpCode}`);
  return JSON.parse(reply.responseText);
}

export function onProcessFields(): DbFieldInfo[] {
  return [
    { name: "number" },
    { name: "issued", dataType: FieldDataType.D },
    { name: "holders", dataType: FieldDataType.M },
    { name: "largest_share", dataType: FieldDataType.N, decimal: 2 },
  ];
}

export function onProcessData(context: IDataFlowScriptNodeContext): void {
  const { register } = context.queryInfo.params;
  for (let page = 1; ; page++) {
    const licences = fetchJson<Listed[]>(`${register}/licences`, { page });
    if (licences.length === 0) return;
    for (const { no, issued } of licences) {
      const holders = fetchJson<Holder[]>(`${register}/holders`, { licence: no });
      const largest = holders.length ? Math.max(...holders.map((holder) => holder.share)) : null;
      context.getOutput().writeRow([no, issued, holders.map((holder) => holder.name).join("; "), largest]);
    }
    console.log(`page ${page} had ${licences.length} licences`);
  }
}
