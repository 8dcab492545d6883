// `make lint` finds these through NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  { ignores: [".tools/", "dist/"] },
  js.configs.recommended,
  { files: ["packaging/clients/**"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["cmd/**", "node/**/testdata/**", "*.cjs"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
  // The console's tests pass functions to the browser.
  { files: ["node/internal/door/console/**", "node/internal/suite/doors/**"], languageOptions: { globals: globals.browser } },
];
