// Runs in the iframe: takes the token and the options from the host, and tells the host what happens.
import { overrideTexts } from "./texts.js";

const { host, open: openAddress } = document.documentElement.dataset;
const THEME = ["accent", "onAccent", "text", "muted", "page", "surface", "font", "radius"];
const RENEWAL_MS = 10_000;

let token, opening, callbacks = [], renewal = null, endRenewal;
const repeats = new WeakMap();

const tell = (type, detail) => parent.postMessage({ headrace: type, detail }, host);
const credentials = () => ({ Authorization: `Bearer ${token}`, "X-Host-Origin": host });
const open = () => htmx.ajax("POST", openAddress, { source: document.body, target: "body", values: opening });

// Resolves to whether the host came up with another token.
function renewed() {
  renewal ??= new Promise((resolve) => {
    endRenewal = resolve;
    tell("tokenExpired");
    setTimeout(() => resolve(false), RENEWAL_MS);
  }).finally(() => (renewal = null));
  return renewal;
}

async function fetchWithToken(address) {
  const response = await fetch(address, { headers: credentials() });
  return response.status === 401 && (await renewed()) ? fetch(address, { headers: credentials() }) : response;
}

const commands = {
  open({ accessToken, page, options, theme, i18nOverrides, callbackNames }) {
    token = accessToken;
    callbacks = callbackNames;
    opening = { page, options: JSON.stringify(options) };
    for (const name of THEME.filter((name) => theme?.[name])) {
      document.documentElement.style.setProperty(`--${name.replace("onA", "on-a")}`, theme[name]);
    }
    overrideTexts(i18nOverrides ?? {});
    open();
  },
  token(accessToken) {
    const isNew = Boolean(accessToken) && accessToken !== token;
    token = accessToken || token;
    endRenewal?.(isNew);
    if (isNew && !renewal && document.getElementById("opening")) open();
  },
  reload() {
    document.querySelector("[data-reloads]")?.dispatchEvent(new Event("reload"));
  },
};

addEventListener("message", ({ source, origin, data }) => {
  if (source === parent && origin === host && Object.hasOwn(commands, data?.headrace)) commands[data.headrace](data.detail);
});

document.addEventListener("htmx:configRequest", ({ detail }) => Object.assign(detail.headers, credentials()));
document.addEventListener("htmx:confirm", ({ detail }) => repeats.set(detail.elt, () => detail.issueRequest(true)));

document.addEventListener("htmx:beforeSwap", async ({ detail }) => {
  const problem = JSON.parse(detail.xhr.getResponseHeader("X-Problem"));
  if (!problem) return;
  if (["token_expired", "token_revoked"].includes(problem.code)) {
    // Nothing on the page is touched: with a new token, the same request is made again.
    detail.shouldSwap = false;
    const repeat = repeats.get(detail.requestConfig.elt);
    // Later edits wait for this promise.
    detail.xhr.repeated = renewed().then((isRenewed) => isRenewed && repeat()).catch(() => {});
    if (await renewed()) return;
    htmx.swap("#notices", detail.serverResponse, { swapStyle: "innerHTML" });
    document.querySelectorAll(".dropzone").forEach((form) => form.reset());
  }
  document.getElementById("opening")?.toggleAttribute("hidden", true);
  tell("problem", problem);
});

async function announce(name, { resource, connectorType }) {
  tell("callback", { name, connectorType, data: resource && (await (await fetchWithToken(resource)).json()) });
}

// A plain link could not send the token.
async function download(address) {
  const response = await fetchWithToken(address);
  if (!response.ok) return tell("problem", { code: "download_failed", detail: `${address} answered ${response.status}.` });
  const [, encoded, plain] = /filename(?:\*=utf-8''(.*)|="(.*)")/.exec(response.headers.get("Content-Disposition"));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: encoded ? decodeURIComponent(encoded) : plain }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

document.addEventListener(
  "click",
  (event) => {
    const hook = event.target.closest("[data-callback]");
    const file = event.target.closest("a[hx-boost=false]");
    const takeOver = () => (event.preventDefault(), event.stopPropagation());
    if (hook && callbacks.includes(hook.dataset.callback)) {
      takeOver();
      announce(hook.dataset.callback, hook.dataset);
    } else if (file) {
      takeOver();
      download(file.href);
    } else if (event.target.closest("[data-closes]")) {
      takeOver();
      // The host may remove the frame at once, and the draft must go all the same.
      const cancelled = fetch(event.target.form.action, { method: "POST", headers: credentials(), keepalive: true });
      tell("close");
      cancelled.then(async (response) => response.ok && htmx.swap("body", await response.text(), { swapStyle: "innerHTML" }));
    } else if (event.target.closest("[data-reopen]")) {
      open();
    }
  },
  { capture: true },
);

document.addEventListener("keydown", ({ key, target }) => key === "Escape" && !target.matches("input, select, textarea") && tell("escape"));

htmx.onLoad((root) => {
  const announced = root.querySelector("[data-announce]");
  if (announced) announce(announced.dataset.announce, announced.dataset);
});

document.addEventListener("htmx:afterSettle", ({ detail }) => {
  if (detail.target === document.body || detail.target?.id === "notices") tell("top");
});

new ResizeObserver(() => tell("height", Math.ceil(document.body.getBoundingClientRect().height))).observe(document.body);
tell("ready");
