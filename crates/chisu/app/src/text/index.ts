/** The window's words, in the reader's language. */

import type { Language } from "../api/types";
import { useApp } from "../state/app";
import { en, type Text } from "./en";
import { zh } from "./zh";

export type { Text };

export function useText(): Text {
  return useApp(({ preferences }) => inLanguage(preferences.language));
}

export function text(): Text {
  return inLanguage(useApp.getState().preferences.language);
}

function inLanguage(language: Language | null): Text {
  return { en, zh }[language ?? (navigator.language.startsWith("zh") ? "zh" : "en")];
}
