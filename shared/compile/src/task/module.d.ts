// What a task gets for `expr_builder`, so that the examples are checked against it.
declare module "expr_builder" {
  const exports: ReturnType<typeof import("./expr_builder.js").default>["exports"];
  export = exports;
}
