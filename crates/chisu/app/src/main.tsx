import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { queries } from "./state/queries";
import { run } from "./state/session";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/overlays.css";
import "./styles/gate.css";
import "./styles/layout.css";
import "./styles/timeline.css";
import "./styles/composer.css";

// A file that is dropped beside a conversation must not take the window's place.
for (const type of ["dragover", "drop"] as const) {
  addEventListener(type, (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}

void run();
createRoot(document.getElementById("root") ?? document.body).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
