// Where to publish: Netlify with the user's token, or a branch of a git repository.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Select } from "../controls/Select.js";
import { html } from "../html.js";
import { get, remove } from "../state/api.js";
import { useLoad } from "../state/tasks.js";
import { t } from "../text/i18n.js";

const TOKENS = "https://app.netlify.com/user/applications#personal-access-tokens";

/**
 * @param {object} props
 * @param {import("./Publish.js").Publication | undefined} props.last
 * @param {boolean} props.busy
 * @param {(fields: object) => void} props.onPublish
 */
export function PublishTarget({ last, busy, onPublish }) {
  const [to, setTo] = useState(last?.to ?? "netlify");
  const token = useLoad(() => get("/netlify/token"), [busy]);
  const { source } = /** @type {{source?: string}} */ (token.value ?? {});
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function submit(event) {
    event.preventDefault();
    const typed = [...new FormData(event.currentTarget)].map(([name, text]) => [name, `${text}`.trim()]);
    onPublish({ to, ...Object.fromEntries(typed.filter(([, text]) => text)) });
  }
  /** @type {(name: string, label: string, rest: object) => unknown} */
  const field = (name, label, rest) => html`
    <label key=${name} class="stack">
      ${label}<input name=${name} autocomplete="off" autocapitalize="off" ...${rest} />
    </label>
  `;
  const forget = () => remove("/netlify/token").then(token.reload);
  const netlify = html`
    ${field("token", t("Your Netlify token"), {
      type: "password",
      required: !source,
      placeholder: source ? t("Leave empty to use the one that Claudex has") : "",
    })}
    <p class="quiet">
      <a href=${TOKENS} target="_blank" rel="noreferrer">${t("Make a token at Netlify")}</a>${" · "}
      ${t("It is kept on this computer, and the engine is not given it.")}
    </p>
  `;
  const git = html`
    ${field("remote", t("Repository"), {
      required: true,
      defaultValue: last?.remote ?? "",
      placeholder: "https://github.com/you/site",
    })}
    ${field("branch", t("Branch for the site"), { defaultValue: last?.branch ?? "gh-pages" })}
    ${field("url", t("The site's address, if it is not on GitHub"), { type: "url" })}
  `;
  const hosts = [["netlify", "Netlify"], ["git", t("GitHub Pages, or another git branch")]];
  return html`
    <form class="publish-target stack" onSubmit=${submit}>
      <${Select} label=${t("Where to publish")} value=${to} options=${hosts} onChange=${setTo} />
      ${to === "git" ? git : netlify}
      <div class="row">
        <${Button} type="submit" look="primary" disabled=${busy}>${t("Publish")}<//>
        ${to === "netlify" &&
        source === "saved" &&
        html`<${Button} onClick=${forget}>${t("Forget the token")}<//>`}
      </div>
    </form>
  `;
}
