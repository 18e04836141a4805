// The path of the site's top. Every script is built into assets/, one level below it.
const script = import.meta.url;

export const top = new URL("..", script).pathname;
