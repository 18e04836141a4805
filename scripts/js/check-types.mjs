// Type-checks the source by its JSDoc. `tsc` alone would also report on each exempt file that a
// checked one imports; here those only lend the types that can be inferred from them.

import { relative } from "node:path";
import ts from "typescript";
import { EXEMPT, VENDORED } from "./files.mjs";

const isChecked = (file) => {
  const path = relative(".", file);
  return !EXEMPT.includes(path) && !path.startsWith(VENDORED);
};

const { config, error } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
const { fileNames, options, errors } = ts.parseJsonConfigFileContent(config, ts.sys, ".");
const checked = fileNames.filter(isChecked);
const program = ts.createProgram(checked, options);
const faults = [
  ...(error ? [error] : errors),
  ...program.getOptionsDiagnostics(),
  ...checked
    .map((name) => program.getSourceFile(name))
    .flatMap((file) => [
      ...program.getSyntacticDiagnostics(file),
      ...program.getSemanticDiagnostics(file),
    ]),
];

process.stdout.write(ts.formatDiagnostics(faults, ts.createCompilerHost(options)));
console.log(`${faults.length} type errors in ${checked.length} JavaScript files`);
process.exitCode = faults.length > 0 ? 1 : 0;
