// Headrace in another site's page. The types are in embed.d.ts, beside this file.
(() => {
  "use strict";
  if (window.Headrace) return;

  const server = new URL(document.currentScript.src).origin;
  const PAGES = ["createPipeline", "pipelineList", "pipelineDetails", "executionList", "executionDetails", "upload"];
  const CALLBACKS = ["onPipelineCreate", "onClose", "onConnectorCreate", "onTdmCreate", "onExecutionView", "onSuccessContinue"];
  const SILENCE_MS = 15_000;

  // Styles are set as properties, which a host's content security policy allows.
  function make(tag, properties, style) {
    const node = Object.assign(document.createElement(tag), properties);
    node.style.cssText = style;
    return node;
  }

  function modalAround(frame, { theme, text, close }) {
    const dialog = make("dialog", { ariaLabel: frame.title }, `width:min(1180px,96vw);max-width:none;max-height:none;padding:0;border:0;border-radius:12px;overflow:hidden;box-shadow:0 24px 64px #0005;background:${theme?.page ?? theme?.surface ?? "#fff"}`);
    const button = make("button", { type: "button", textContent: "\u2715", ariaLabel: text("Close"), onclick: close }, `display:block;margin:6px 8px -14px auto;position:relative;width:32px;height:32px;padding:0;border:0;background:none;font:16px sans-serif;cursor:pointer;color:${theme?.muted ?? "#566173"}`);
    frame.style.maxHeight = "calc(94vh - 24px)";
    dialog.addEventListener("cancel", (event) => (event.preventDefault(), close()));
    dialog.append(frame, button);
    Object.assign(dialog.style, { display: "flex", flexDirection: "column-reverse" });
    return dialog;
  }

  function mount(page, element, options = {}) {
    if (!(element instanceof Element)) throw new TypeError(`Headrace.${page}: the first argument must be an element.`);
    const { theme, i18nOverrides, modal = page === "createPipeline", ...settings } = options.settings ?? {};
    const { templateId, pipelineId, executionId, configuration } = options;
    const text = (english) => i18nOverrides?.[english] ?? english;
    const src = `${server}/embed?origin=${encodeURIComponent(location.origin)}`;
    const frame = make("iframe", { src, title: text("Data import") }, "display:block;width:100%;height:240px;border:0");
    const send = (type, detail) => frame.contentWindow?.postMessage({ headrace: type, detail }, server);
    const root = modal ? modalAround(frame, { theme, text, close }) : frame;
    const silence = setTimeout(() => console.error(`Headrace: ${src} did not load. Is it allowed by this page's frame-src?`), SILENCE_MS);
    let accessToken = options.accessToken;

    function destroy() {
      clearTimeout(silence);
      removeEventListener("message", listen);
      if (modal) root.close();
      root.remove();
    }

    function close() {
      if (modal) destroy();
      options.onClose?.();
    }

    function setAccessToken(token) {
      accessToken = token ?? accessToken;
      send("token", accessToken);
    }

    const reload = () => send("reload");
    const handlers = {
      ready() {
        clearTimeout(silence);
        const callbackNames = CALLBACKS.filter((name) => typeof options[name] === "function");
        const wanted = { templateId, pipelineId, executionId, configuration: configuration ?? undefined, settings };
        // Through JSON, for dates, and for the proxies of Vue, which cannot be posted.
        send("open", JSON.parse(JSON.stringify({ accessToken, page, options: wanted, theme, i18nOverrides, callbackNames })));
      },
      height: (pixels) => (frame.style.height = `${pixels}px`),
      top: () => !modal && frame.getBoundingClientRect().top < 0 && frame.scrollIntoView(),
      close,
      escape: () => modal && close(),
      problem: ({ code, detail }) => console.error(`Headrace (${code}): ${detail}`),
      callback({ name, data, connectorType }) {
        if (CALLBACKS.includes(name)) options[name]?.(data ? { data } : { reload, ...(connectorType && { connectorType }) });
      },
      async tokenExpired() {
        try {
          accessToken = (await options.onTokenExpire?.()) ?? accessToken;
        } finally {
          send("token", accessToken);
        }
      },
    };

    function listen({ source, origin, data }) {
      if (source === frame.contentWindow && origin === server && Object.hasOwn(handlers, data?.headrace)) handlers[data.headrace](data.detail);
    }

    addEventListener("message", listen);
    element.append(root);
    if (modal) root.showModal();
    return { destroy, setAccessToken };
  }

  // <headrace-embed page="pipelineList" access-token="…">, or any of the options as a property.
  class HeadraceEmbed extends HTMLElement {
    static observedAttributes = ["page", "access-token", "template-id", "pipeline-id", "execution-id"];
    static #properties = ["page", "accessToken", "templateId", "pipelineId", "executionId", "configuration", "settings", "onTokenExpire", ...CALLBACKS];
    #options = {};
    #mounted = null;
    #mountedWith = null;

    static {
      for (const name of this.#properties) {
        Object.defineProperty(this.prototype, name, {
          get() {
            return this.#options[name];
          },
          set(value) {
            this.#options[name] = value ?? undefined;
            queueMicrotask(() => this.#update());
          },
        });
      }
    }

    constructor() {
      super();
      // A framework may have set them before this script arrived.
      for (const name of [...HeadraceEmbed.#properties, "options"].filter((name) => Object.hasOwn(this, name))) {
        const value = this[name];
        delete this[name];
        this[name] = value;
      }
    }

    // Several at once.
    set options(options) {
      Object.assign(this, options);
    }

    attributeChangedCallback(attribute, _, value) {
      this[attribute.replace(/-(.)/, (_, letter) => letter.toUpperCase())] = value;
    }

    connectedCallback() {
      this.style.display ||= "block";
      queueMicrotask(() => this.#update());
    }

    disconnectedCallback() {
      this.#mounted?.destroy();
      this.#mounted = this.#mountedWith = null;
    }

    #update() {
      const { accessToken, page = "createPipeline", ...others } = this.#options;
      if (!this.isConnected || !accessToken) return;
      // Frameworks pass equal objects anew on every render, which must not restart the wizard.
      const wanted = JSON.stringify([page, others]);
      if (wanted === this.#mountedWith) return this.#mounted.setAccessToken(accessToken);
      this.#mounted?.destroy();
      this.#mountedWith = wanted;
      this.#mounted = mount(page, this, this.#options);
    }
  }

  customElements.define("headrace-embed", HeadraceEmbed);
  window.Headrace = Object.fromEntries(PAGES.map((page) => [page, (element, options) => mount(page, element, options)]));
})();
