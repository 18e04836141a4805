// `vite build`, with its errors as data. check.sh says where it runs.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "vite";

const describe = ({ id, loc, message }) => {
  const file = (id ?? loc?.file)?.split("?")[0];
  return file ? `${file}: ${message}` : message;
};
const errors = await build({ logLevel: "silent", build: { outDir: resolve("../out/site") } }).then(
  () => [],
  (error) => (error.errors?.length ? error.errors : [error]).map(describe),
);
writeFileSync("../out/build", JSON.stringify(errors));
process.exit();
