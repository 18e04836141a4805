import { jsx as one, jsxs as many } from "react/jsx-runtime";
import { top } from "./portable.top";

export { Fragment } from "react/jsx-runtime";

const ADDRESSES = ["href", "src", "poster", "action"];

function rewrite(holder: any, name: string, before: RegExp) {
  if (typeof holder[name] !== "string") return;
  holder[name] = holder[name].replace(before, (_: string, start: string) => start + top);
}

const portable = (make: typeof one): typeof one => (type, given: any, key) => {
  if (typeof type !== "string") return make(type, given, key);
  const props = { ...given, ...(given.style && { style: { ...given.style } }) };
  for (const name of ADDRESSES) rewrite(props, name, /^()\/(?!\/)/);
  rewrite(props, "srcSet", /(^|,\s*)\/(?!\/)/g);
  for (const name in props.style) rewrite(props.style, name, /(url\(["']?)\/(?!\/)/g);
  return make(type, props, key);
};

export const jsx = portable(one);
export const jsxs = portable(many);
