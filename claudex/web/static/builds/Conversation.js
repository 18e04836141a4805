// What has been said in a build, by each person, by the engines and by Claudex.

import { useEffect, useRef } from "preact/hooks";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { announce } from "../state/attention.js";
import { NAMES } from "../state/engines.js";
import { compact, dollars } from "../text/format.js";
import { say, t } from "../text/i18n.js";
import { Markdown } from "../thread/Markdown.js";
import { useScrolling } from "../thread/scrolling.js";
import { PromptNotes, versionOf } from "./Prompts.js";
import { callout, labelOfTarget } from "./words.js";

export function Conversation({ build: { messages, runs, listening, simulated } }) {
  const { scroller } = useScrolling();
  const answer = messages.findLast(({ role }) => role !== "user");
  const heard = useRef(answer?.messageId);
  useEffect(() => {
    if (answer?.messageId === heard.current) return;
    heard.current = answer.messageId;
    announce(answer.words ? say(answer.words) : answer.text);
  }, [answer?.messageId]);

  const show = (message) => html`
    <li key=${message.messageId} class="stack" data-engine=${message.provider}>
      ${message.role === "user" ? request(message) : reply(message, simulated)}
      ${message.error && html`<${Callout} tone="error" ...${callout(message.error)} />`}
    </li>
  `;
  return html`
    <div class="stage">
      <div ref=${scroller} class="thread" role="group" aria-label=${t("Conversation")} tabindex="0">
        <ol class="turns">
          ${messages.map(show)}
          ${messages.length === 0 && html`<li class="quiet">${t("Say what you want below.")}</li>`}
          <${PromptNotes} messages=${messages} runs=${runs} />
          ${listening &&
          html`<li class="progress"><span class="mark running" />${t("Thinking…")}</li>`}
        </ol>
      </div>
    </div>
  `;
}

function request({ speaker, text, spoken, target }) {
  const pointed = target && t("About “{text}”", { text: labelOfTarget(target) });
  const who = [speaker, spoken && t("Spoken"), pointed].filter(Boolean).join(" · ");
  return html`
    <div class="prompt">
      ${who && html`<small>${who}</small>`}
      <p class="bubble" dir="auto">${text}</p>
    </div>
  `;
}

function reply({ role, text, words, provider, usage, prompt }, simulated) {
  if (words) return html`<${Callout} ...${callout(words)} />`;
  const facts = [
    role === "coordinator" ? t("Planning") : t("Building"),
    usage && t("{count} in", { count: compact(usage.inputTokens) }),
    usage && t("{count} out", { count: compact(usage.outputTokens) }),
    usage?.pricing === "metered" && usage.costUsd > 0 && dollars(usage.costUsd),
  ];
  return html`
    <div class="reply">
      <div class="byline">
        <span class="engine-name">${NAMES[provider] ?? "Claudex"}</span>
        <span class="quiet clip">${facts.filter(Boolean).join(" · ")}</span>
        ${simulated && html`<span class="tag">${t("Simulated")}</span>`}
      </div>
      <div class="reply-body"><${Markdown} text=${text} done /></div>
      ${prompt && prompt.source !== "bundled" && html`<small>${versionOf(prompt)}</small>`}
    </div>
  `;
}
