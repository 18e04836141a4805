// Loaded into Vite. An `npm install` puts a second React in the workspace, which a running Vite
// would mix with the first. So Vite ends when npm has finished, and is started afresh.
require("node:fs")
  .watchFile("node_modules/.package-lock.json", { interval: 250 }, (now, before) => {
    if (now.mtimeMs !== before.mtimeMs) process.exit();
  })
  .unref();
