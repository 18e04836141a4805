// An engine's request for leave or for an answer, in its place; afterwards, what became of it.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Diff } from "../controls/Diff.js";
import { Fold } from "../controls/Fold.js";
import { Icon } from "../controls/Icon.js";
import { html, memo } from "../html.js";
import { editDraft } from "../state/drafts.js";
import { route } from "../state/route.js";
import { answer } from "../state/turns.js";
import { within } from "../text/format.js";
import { t } from "../text/i18n.js";
import { FileEdits } from "./FileEdits.js";
import { Markdown } from "./Markdown.js";
import { Prefixes } from "./Prefixes.js";
import { Question } from "./Question.js";

export const Approval = memo(({ approval, project }) =>
  approval.status === "open"
    ? html`<${Open} approval=${approval} project=${project} />`
    : settled(approval, project),
);

function Open({ approval, project }) {
  const { kind, rule } = approval;
  const questions = approval.questions ?? [];
  const [note, setNote] = useState("");
  const [answers, setAnswers] = useState({});
  const { heading, allow, deny } = wording(kind);
  const decide = (decision, fields) => async () => {
    await answer(approval, { decision, ...fields });
    if (kind === "plan" && decision === "allow") {
      editDraft(approval.chatId ?? route.value.chatId, { plan: false });
    }
    // The pressed button is about to go. The next card takes the focus, but none of its buttons.
    const others = `.approval.open:not([data-id="${CSS.escape(approval.approvalId)}"]), #message`;
    document.querySelector(others)?.focus();
  };
  const ask = (question) => html`
    <${Question}
      key=${question.id}
      question=${question}
      onAnswer=${(given) => setAnswers((held) => ({ ...held, [question.id]: given }))}
    />
  `;
  return html`
    <div
      class="approval open stack"
      role="group"
      aria-label=${heading}
      data-id=${approval.approvalId}
      tabindex="-1"
    >
      <p class="approval-heading"><${Icon} name="shield" />${heading}</p>
      ${kind === "question" ? questions.map(ask) : subject(approval, project)}
      <div class="row">
        <${Button}
          look="primary"
          disabled=${questions.some(({ id }) => !answers[id]?.length)}
          onClick=${decide("allow", kind === "question" && { answers })}
        >
          ${allow}
        <//>
        ${rule &&
        html`
          <${Button} look="outline" title=${rule} onClick=${decide("allowForChat")}>
            ${t("Allow for this chat")}
          <//>
        `}
        <span class="denial">
          <input
            aria-label=${t("Note for a refusal")}
            placeholder=${t("Or say what to do instead")}
            value=${note}
            onInput=${(event) => setNote(event.target.value)}
          />
          <${Button} look="outline" onClick=${decide("deny", note && { note })}>${deny}<//>
        </span>
      </div>
      ${approval.prefixes?.length > 0 &&
      html`<${Prefixes} prefixes=${approval.prefixes} decide=${decide} />`}
    </div>
  `;
}

function wording(kind) {
  if (kind === "question") {
    return { heading: t("A question for you"), allow: t("Answer"), deny: t("Decline") };
  }
  if (kind === "plan") {
    return { heading: t("A plan is ready"), allow: t("Carry it out"), deny: t("Keep planning") };
  }
  const headings = { command: t("Run this command?"), edit: t("Make this change?") };
  return { heading: headings[kind] ?? t("Allow this?"), allow: t("Allow"), deny: t("Deny") };
}

function subject({ kind, title, detail, diff, files }, project) {
  if (files?.length) return html`<${FileEdits} files=${files} project=${project} />`;
  if (kind === "plan") return html`<${Markdown} text=${detail || title} done />`;
  // The title may be shortened. The detail never is, so that is what the user agrees to.
  const [first, more] = kind === "tool" && detail !== title ? [title, detail] : [detail || title];
  return html`
    <pre class="output" tabindex="0"><b>${first}</b>${more && `\n${more}`}</pre>
    ${diff && html`<${Diff} diff=${diff} />`}
  `;
}

function settled(approval, project) {
  const { kind, status, note, answers } = approval;
  const title = within(project, approval.title);
  const fates = {
    allowed: kind === "question" ? t("Answered") : t("Allowed"),
    denied: t("Denied"),
    withdrawn: t("Withdrawn by the engine"),
    expired: t("Expired unanswered"),
  };
  const given = ({ id, options, field }) =>
    (answers?.[id] ?? []).map((value) => field?.labels[options.indexOf(value)] ?? value).join(", ");
  const said = note || (approval.questions ?? []).map(given).filter(Boolean).join(", ");
  const summary = html`
    <${Icon} name="shield" />
    <span class="verb">${fates[status] ?? status}</span>
    <span class="clip grow">${said ? `${title} · ${said}` : title}</span>
  `;
  const rules = approval.allowedBy?.join(", ");
  const recall = (question) => html`<p>${question.text} <b>${given(question)}</b></p>`;
  return html`
    <${Fold} class="approval settled" summary=${summary}>
      <div class="stack">
        ${kind === "question" ? approval.questions.map(recall) : subject(approval, project)}
        ${note && html`<p>${note}</p>`}
        ${rules && html`<p>${t("By your rule: {rules}", { rules })}</p>`}
      </div>
    <//>
  `;
}
