// The page behind a contact's link is its own host: it hands the token to the iframe's script, which does the rest.
"use strict";

document.documentElement.dataset.host = location.origin;

addEventListener("message", ({ source, data }) => {
  if (source !== window) return;
  if (data?.headrace === "top") scrollTo(0, 0);
  if (data?.headrace !== "ready") return;
  const accessToken = `hrl_${location.hash.replace(/^#?(hrl_)?/, "")}`;
  postMessage({ headrace: "open", detail: { accessToken, callbackNames: [] } }, location.origin);
});

addEventListener("hashchange", () => location.reload());

// The server would refuse these, so they are not offered.
htmx.onLoad((root) => {
  for (const link of root.querySelectorAll("a[href]:not([href^='/executions/'], [href^='?'])")) {
    link.replaceWith(link.matches(".button") ? "" : Object.assign(document.createElement("span"), { textContent: link.textContent, translate: false }));
  }
});
