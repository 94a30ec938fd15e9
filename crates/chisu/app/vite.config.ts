import { defineConfig } from "vite";

// The server embeds these files by name.
export default defineConfig({
  logLevel: "warn",
  build: {
    modulePreload: false,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      output: { entryFileNames: "app.js", assetFileNames: "app[extname]", codeSplitting: false },
    },
  },
});
