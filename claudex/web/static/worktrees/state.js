// Worktrees as the server has them, kept up to date. It also fetches this folder's styles and words.

import { useEffect } from "preact/hooks";
import { addStyles } from "../demand.js";
import { get } from "../state/api.js";
import { openDialog } from "../state/overlays.js";
import { onEvent } from "../state/socket.js";
import { useLoad } from "../state/tasks.js";
import { addPhrases } from "../text/i18n.js";

/**
 * The records of docs/api.md.
 * @typedef {{command: string, status: string, output: string, exitCode?: number, seconds: number}} Run
 * @typedef {{copy: string[], setup: string, check: string}} Recipe
 * @typedef {object} Work
 * @property {string} fingerprint
 * @property {number} unmerged
 * @property {number} stranded
 * @property {number} uncommitted
 * @property {string[]} files
 * @property {string[]} ignored
 * @property {boolean} unknown
 * @typedef {object} Worktree
 * @property {string} worktreeId
 * @property {string} folder
 * @property {string} branch
 * @property {string | null} base
 * @property {string} origin
 * @property {"making" | "ready" | "missing" | "removing" | "removed"} state
 * @property {string | null} chatId
 * @property {string | null} title
 * @property {number | null} seconds
 * @property {Run | null} check
 */

/**
 * @template T
 * @typedef {{value: T | null, error: Error | null, reload: () => void}} Loading
 */

const NEWS = ["hello", "worktree.changed"];

await Promise.all([addStyles("worktrees"), addPhrases("worktrees")]);

/** @type {(name: "Worktrees" | "Recipe" | "Diffs", props: object) => Promise<void>} */
export const open = (name, props) => openDialog(`../worktrees/${name}`, props);

/** @param {{worktreeId: string}} worktree */
export const pathOf = ({ worktreeId }) => `/worktrees/${worktreeId}`;

/**
 * One chat's, or else all that are on disk.
 * @param {string | undefined} chatId
 * @param {unknown[]} [occasions] They are read again when one of these changes.
 * @returns {Loading<Worktree[]>}
 */
export function useWorktrees(chatId, occasions = []) {
  const read = async () => (await get("/worktrees", { chatId })).worktrees;
  const found = useLoad(read, [chatId, ...occasions]);
  useEffect(
    () => onEvent((/** @type {{type: string}} */ { type }) => NEWS.includes(type) && found.reload()),
    [],
  );
  return found;
}

/**
 * @param {string} path
 * @param {unknown[]} [occasions]
 * @returns {Loading<{recipe: Recipe, repository?: Recipe, trusted: boolean, base?: string, baseCommit: string}>}
 */
export const useRecipe = (path, occasions = []) =>
  useLoad(() => get("/project/recipe", { path }), [path, ...occasions]);
