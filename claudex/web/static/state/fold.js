// Folds events into a branch of turns. Pure: what did not change is the same object as before.

/** The branch after a turn's event, or null if it is of a branch that the page does not hold. */
export function fold(turns, event) {
  if (event.type === "turn.started") return start(turns, event.turn);
  const { turnId } = event;
  const index = turns.findLastIndex((turn) => turn.turnId === turnId || turn.rivalId === turnId);
  if (index < 0) return turns;
  const turn = turns[index];
  if (turn.turnId === turnId) return turns.with(index, apply(turn, event));
  return turn.rival ? turns.with(index, { ...turn, rival: apply(turn.rival, event) }) : turns;
}

export const textOf = (turn) =>
  turn.parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("");

/** The engine of the last turn before `end`. A reviewer does not take the chat over. */
export function lastAuthor(turns, end = turns.length) {
  while (turns[end - 1]?.origin === "review") end--;
  return turns[end - 1]?.provider;
}

/** The turn with this id, on the branch or beside it as a rival. */
export const findTurn = (turns, turnId) =>
  turns.flatMap((turn) => [turn, turn.rival]).findLast((turn) => turn?.turnId === turnId);

function start(turns, turn) {
  const place = turns.findLastIndex(({ turnId }) => turnId === turn.parentId) + 1;
  if (turn.parentId && place === 0) return null;
  const displaced = turns[place]?.parentId === turn.parentId ? turns[place] : null;
  const siblings = turn.siblings ?? [...(displaced?.siblings ?? []), turn.turnId];
  const started =
    displaced && displaced.turnId === turn.rivalId
      ? { ...displaced, siblings, rivalId: turn.turnId, rival: { ...turn, siblings } }
      : { ...turn, siblings };
  return [...turns.slice(0, place), started];
}

function apply(turn, event) {
  // A retry or a silence lasts until the next event.
  return { ...turn, retry: null, silentSince: null, ...changes(turn.parts, event) };
}

function changes(parts, event) {
  const { blockId } = event;
  switch (event.type) {
    case "text.delta":
    case "reasoning.delta": {
      const text = (parts.findLast((part) => part.blockId === blockId)?.text ?? "") + event.text;
      return { parts: put(parts, "blockId", { type: event.type.split(".")[0], blockId, text }) };
    }
    case "text.done":
      return { parts: parts.map((p) => (p.blockId === blockId ? { ...p, done: true } : p)) };
    case "text.retracted":
    case "reasoning.retracted":
      return { parts: parts.filter((part) => part.blockId !== blockId) };
    case "action.updated":
      return { parts: put(parts, "actionId", event.action) };
    case "approval.requested":
    case "approval.resolved":
      return { parts: put(parts, "approvalId", event.approval) };
    case "turn.notice":
      return { parts: [...parts, event.notice] };
    case "turn.steered":
      return { parts: put(parts, "queueId", event.steer) };
    case "worktree.updated":
      return { setup: event.setup };
    case "handoff.done":
      return { handoff: event.handoff };
    case "prompt.expanded":
      return { expansion: event.expansion };
    case "model.reported":
      return { answeredBy: event.model };
    case "todos.updated":
      return { todos: event.todos };
    case "usage.updated":
      return { usage: event.usage };
    case "changes.updated":
      return { changes: event.changes };
    case "review.done":
      return { summary: event.summary, findings: event.findings, prose: event.prose };
    case "turn.retrying":
      return { retry: event.retry };
    case "turn.silent":
      return { silentSince: event.since };
    case "turn.ended": {
      const { status, error, empty, leftOut } = event;
      return { status, error, empty, leftOut, parts: parts.map(close) };
    }
    default:
      return {}; // A newer server may send more.
  }
}

function put(parts, id, part) {
  const index = parts.findLastIndex((held) => held.type === part.type && held[id] === part[id]);
  return index < 0 ? [...parts, part] : parts.with(index, part);
}

function close(part) {
  if (part.status === "running") return { ...part, status: "unknown" };
  if (part.status === "open") return { ...part, status: "expired" };
  return part;
}
