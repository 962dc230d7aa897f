import etl from "svr-api/etl";

export function onProcessFields(): DbFieldInfo[] {
  const degrees = { dataType: FieldDataType.N, decimal: 6 };
  return [{ name: "id", dataType: FieldDataType.I }, { name: "lng", ...degrees }, { name: "lat", ...degrees }];
}

export function onProcessData(context: IDataFlowScriptNodeContext): DbTableInfo {
  const stores = { datasourceName: "warehouse", table: "stores" };
  if (!context.isPreview) {
    const { total, located } = etl.transformDbTableLocations({
      geoserver: "amap",
      geotable: stores,
      geotable_filter: "closed_on is null",
      id: "id",
      district: "city",
      address: "address",
      address2: "name",
      lng: "lng",
      lat: "lat",
      default_province_prefix: "湖北省",
      threadsCount: 3,
    });
    console.log(`found ${located} of ${total} stores`);
  }
  return stores;
}
