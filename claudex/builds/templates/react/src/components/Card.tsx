import type { ReactNode } from "react";

type Props = { title?: string; className?: string; children: ReactNode };

export function Card({ title, className = "", children }: Props) {
  return (
    <article className={`rounded-card border border-line bg-surface p-6.5 ${className}`}>
      {title && <h3 className="mb-2.5 text-[1.4rem]">{title}</h3>}
      {children}
    </article>
  );
}
