import type { ComponentProps } from "react";
import { Link } from "react-router";

type Props = { quiet?: boolean } & (ComponentProps<typeof Link> | ComponentProps<"button">);

export function Button({ quiet, className = "", ...props }: Props) {
  const colours = quiet ? "border-line bg-surface" : "border-transparent bg-accent text-on-accent";
  const classes = `inline-flex cursor-pointer items-center gap-2 rounded-full border px-5.5 py-2.5
    font-medium transition-opacity hover:opacity-85 disabled:opacity-50 ${colours} ${className}`;
  return "to" in props ? (
    <Link className={classes} {...props} />
  ) : (
    <button type="button" className={classes} {...props} />
  );
}
