// The project's own configuration, with relative assets, and with its router and its elements
// taking addresses from the top of the site wherever that turns out to be.
import { resolve } from "node:path";
import { defineConfig, mergeConfig, type Plugin } from "vite";
import project from "./project.config";

const STAND_INS: Record<string, string> = {
  "react-router": "portable.router.ts",
  "react/jsx-runtime": "portable.jsx.ts",
};

const standIns: Plugin = {
  name: "portable",
  enforce: "pre",
  resolveId(id, importer) {
    const ours = importer && !/\/node_modules\/|\/portable\.\w+\.ts$/.test(importer);
    return ours && Object.hasOwn(STAND_INS, id) ? resolve(STAND_INS[id]) : null;
  },
};

export default defineConfig(async (environment) => {
  const own = await (typeof project === "function" ? project(environment) : project);
  return mergeConfig(own, { base: "./", build: { assetsDir: "assets" }, plugins: [standIns] });
});
