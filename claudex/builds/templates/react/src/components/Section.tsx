import type { ReactNode } from "react";

type Props = {
  id?: string;
  eyebrow?: string;
  title: string;
  lead?: string;
  tinted?: boolean;
  children?: ReactNode;
};

export function Section({ id, eyebrow, title, lead, tinted, children }: Props) {
  return (
    <section id={id} className={`gutter py-12 md:py-20 ${tinted ? "bg-soft" : ""}`}>
      <header className="mb-9 space-y-4">
        {eyebrow && <p className="eyebrow">{eyebrow}</p>}
        <h2 className="text-[clamp(1.9rem,4vw,2.6rem)]">{title}</h2>
        {lead && <p className="lead">{lead}</p>}
      </header>
      {children}
    </section>
  );
}
