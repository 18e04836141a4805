import { Button } from "../components/Button";
import { Section } from "../components/Section";

export function NotFound() {
  return (
    <Section eyebrow="Not found" title="There is no page at this address.">
      <div data-not-found>
        <Button to="/">Go to the home page</Button>
      </div>
    </Section>
  );
}
