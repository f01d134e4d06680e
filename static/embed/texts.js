// i18nOverrides. A key is the English text as the page shows it, and {name} in a key stands for any part of it.
// Working on the finished page reaches every text, whether it comes from a template, a form or an error.
const ATTRIBUTES = ["aria-label", "hx-confirm", "placeholder", "title"];
const PLACEHOLDER = /\{(\w+)\}/g;

const squeezed = (text) => text.replace(/\s+/g, " ").trim();

function patternOf(key) {
  const literals = squeezed(key).split(PLACEHOLDER).filter((_, place) => place % 2 === 0);
  const names = [...key.matchAll(PLACEHOLDER)].map(([, name]) => name);
  const escaped = literals.map((literal) => literal.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return { names, regex: new RegExp(`^${escaped.join("(.+?)")}$`), fixed: literals.join("").length };
}

export function overrideTexts(overrides) {
  const rules = Object.entries(overrides).map(([key, text]) => ({ ...patternOf(key), text: String(text) }));
  if (!rules.length) return;
  rules.sort((a, b) => b.fixed - a.fixed);
  const done = new WeakSet();

  function reworded(original) {
    for (const { regex, names, text } of rules) {
      const found = regex.exec(squeezed(original));
      if (!found) continue;
      const filled = text.replace(PLACEHOLDER, (whole, name) => (names.includes(name) ? found[names.indexOf(name) + 1] : whole));
      return original.match(/^\s*/)[0] + filled + original.match(/\s*$/)[0];
    }
    return original;
  }

  function reword(node) {
    if (done.has(node)) return;
    done.add(node);
    if (node.nodeType === Node.TEXT_NODE) {
      // Customers' own data is marked as not to be translated.
      if (node.data.trim() && node.parentElement?.translate && !node.parentElement.matches("textarea")) node.data = reworded(node.data);
    } else if (node.nodeType === Node.ELEMENT_NODE) {
      for (const name of ATTRIBUTES.filter((name) => node.hasAttribute(name))) node.setAttribute(name, reworded(node.getAttribute(name)));
      node.childNodes.forEach(reword);
    }
  }

  reword(document.body);
  const observer = new MutationObserver((changes) => changes.forEach(({ addedNodes }) => addedNodes.forEach(reword)));
  observer.observe(document.body, { childList: true, subtree: true });
}
