/** A sentence keeps its spaces around a Latin name or a number, and drops them around a Chinese name. */
export function tight(words: TemplateStringsArray, ...values: (string | number)[]): string {
  return values.map(String).reduce((sentence, value, index) => {
    const rest = words[index + 1] ?? "";
    const before = /^\p{Script=Han}/u.test(value) ? sentence.trimEnd() : sentence;
    return before + value + (/\p{Script=Han}$/u.test(value) ? rest.trimStart() : rest);
  }, words[0] ?? "");
}
