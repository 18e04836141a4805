import { Card } from "../components/Card";
import { ImageSlot } from "../components/ImageSlot";

const STEPS = [
  ["Describe it", "Who it is for and what they should find. One sentence is enough to begin."],
  ["Watch it grow", "Each part appears as it is made. Ask for changes at any time."],
  ["Change your mind", "Every step is saved, so you can always return to an earlier version."],
];

export function Home() {
  return (
    <>
      <section className="grid items-center gap-8 gutter pt-6 pb-10 sm:grid-cols-[1.1fr_1fr] lg:gap-16 lg:pt-12 lg:pb-16">
        <div className="space-y-5">
          <p className="eyebrow">A fresh start</p>
          <h1 className="text-[clamp(2.6rem,6.2vw,4.5rem)]/[1.04]">Your page begins here.</h1>
          <p className="lead">
            Say what you would like, in your own words. It will take shape on this page, one section
            at a time.
          </p>
        </div>
        <ImageSlot shape="landscape" description="A place for your first picture" />
      </section>

      <section className="grid gap-5 gutter pb-16 sm:grid-cols-3">
        <h2 className="sr-only">How it works</h2>
        {STEPS.map(([title, text]) => (
          <Card key={title} title={title}>
            <p className="text-[0.95rem] text-muted">{text}</p>
          </Card>
        ))}
      </section>
    </>
  );
}
