// For the report page's scripts, joined as the Makefile joins them. scripts/lint runs it.
const { createRequire } = require("node:module");
const installed = createRequire(`${process.cwd()}/build/lint/`);

module.exports = [
  installed("@eslint/js").configs.recommended,
  { languageOptions: { sourceType: "script", globals: installed("globals").browser } },
];
