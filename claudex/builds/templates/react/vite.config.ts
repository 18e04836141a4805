import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react(), tailwindcss()],
  // Claudex's preview shows errors in its own words.
  server: { hmr: { overlay: false } },
  // Prepared at the start, so that the first icon on the page does not make it reload.
  optimizeDeps: { include: ["lucide-react"] },
});
