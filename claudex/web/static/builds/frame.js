// The live preview's frame: where it has been, and what its page says. That page is untrusted.

import { useEffect, useRef, useState } from "preact/hooks";

/** @typedef {import("preact").RefObject<HTMLIFrameElement>} FrameRef */

/**
 * @param {FrameRef} frame
 * @param {(message: any) => void} hear
 */
export function useMessages(frame, hear) {
  const latest = useRef(hear);
  latest.current = hear;
  useEffect(() => {
    const listen = (/** @type {MessageEvent} */ { source, data }) => {
      if (source === frame.current?.contentWindow && data?.claudex) latest.current(data);
    };
    addEventListener("message", listen);
    return () => removeEventListener("message", listen);
  }, []);
}

/**
 * Each move gets a new frame, as changing a frame's address would add to the browser's history.
 * @param {FrameRef} frame
 */
export function useTrail(frame) {
  const [trail, setTrail] = useState(["/"]);
  const [visit, setVisit] = useState({ key: 0, address: "/" });
  useMessages(frame, ({ claudex, address }) => {
    if (claudex !== "at" || !/^\/(?![/\\])[!-~]*$/.test(address)) return;
    setTrail((was) => (was.at(-1) === address ? was : [...was.slice(-50), address]));
  });
  /** @param {string[]} next */
  function go(next) {
    setTrail(next);
    setVisit({ key: visit.key + 1, address: next.at(-1) ?? "/" });
  }
  return {
    visit,
    back: trail.length > 1 ? () => go(trail.slice(0, -1)) : null,
    home: () => go(trail.at(-1) === "/" ? trail : [...trail, "/"]),
    reload: () => go(trail),
  };
}
