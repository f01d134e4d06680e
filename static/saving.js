// Edits inside [data-saves] are sent one by one, as they were when made, and any other request waits for them.
// htmx's own queue forgets a request whose element is drawn again meanwhile, and then stalls.
//   data-locks="selector"        that ancestor takes no input until the answer has redrawn it
//   data-needs-valid="selector"  the request is not made while a form in that ancestor shows a fault
//   data-aside                   the request only looks: it waits for no edit, and takes no other request's turn
(() => {
  "use strict";
  const TYPING_PAUSE_MS = 250;
  const UNHEARD = [0, 401]; // No network, or a token that was not renewed.
  const courier = Object.assign(document.createElement("span"), { id: "saving", hidden: true });
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const edits = [];
  let waiting = null, answer = null, isPressing = false;

  // Pressing a button ends an edit, whose answer must not replace the button before the click is complete.
  addEventListener("pointerdown", ({ target, button }) => (isPressing = button === 0 && Boolean(target.closest("button"))));
  for (const name of ["pointerup", "pointercancel", "keydown"]) addEventListener(name, () => (isPressing = false));

  function showsFault(scope) {
    const fault = scope?.querySelector(".step-form .notice.error, [name=pattern] + .fault");
    fault?.scrollIntoView({ block: "center" });
    fault?.closest("form").querySelector("input:not([type=hidden]), textarea")?.focus({ preventScroll: true });
    return Boolean(fault);
  }

  const ancestor = (element, selector) => (selector ? element.closest(selector) : null);

  // Resolves to the answer's status, which is 0 if there was none.
  async function send(edit) {
    while (isPressing || performance.now() < edit.dueAt) await pause(20);
    edit.isSent = true;
    if (showsFault(edit.mustBeValid)) return 200;
    await htmx.ajax("POST", edit.path, { source: courier, ...edit.request }).catch(() => {});
    await answer.repeated;
    return answer.status;
  }

  async function sendAll() {
    document.body.append(courier);
    while (edits.length) {
      const status = await send(edits[0]);
      if (edits[0].locked) edits[0].locked.inert = false;
      if (status !== 200) waiting = null;
      if (UNHEARD.includes(status)) break; // It is sent again with whatever the person does next.
      edits.splice(0, courier.isConnected ? 1 : Infinity);
    }
    courier.remove();
    const next = waiting;
    waiting = null;
    next?.();
  }

  document.addEventListener("htmx:beforeSend", ({ target, detail }) => target === courier && (answer = detail.xhr));

  document.addEventListener("htmx:configRequest", (event) => {
    const { elt, path, formData, headers, triggeringEvent } = event.detail;
    if (!elt.closest("[data-saves]")) return;
    event.preventDefault();
    const swap = elt.closest("[hx-select=main]") ? { target: "main", select: "main", swap: "outerHTML" } : { swap: "none" };
    const edit = {
      elt,
      path,
      request: { values: formData, headers, ...swap },
      dueAt: triggeringEvent?.type === "input" ? performance.now() + TYPING_PAUSE_MS : 0,
      locked: ancestor(elt, elt.dataset.locks),
      mustBeValid: ancestor(elt, elt.dataset.needsValid),
    };
    const last = edits.at(-1);
    const isDoubleClick = last?.elt === elt && courier.isConnected && ["click", "submit"].includes(triggeringEvent?.type);
    if (isDoubleClick) return;
    if (last?.elt === elt && !last.isSent) Object.assign(last, edit);
    else edits.push(edit);
    if (edit.locked) edit.locked.inert = true;
    if (!courier.isConnected) sendAll();
  });

  document.addEventListener("htmx:confirm", (event) => {
    const { elt, issueRequest } = event.detail;
    if (elt === courier || elt.closest("[data-saves], [data-aside]")) return;
    const isHeldBack = () => showsFault(ancestor(elt, elt.dataset.needsValid));
    if (edits.length || isHeldBack()) event.preventDefault();
    if (!edits.length) return;
    waiting = () => {
      if (!elt.isConnected) document.getElementById(elt.id)?.requestSubmit();
      else if (!isHeldBack()) issueRequest(false);
    };
    if (!courier.isConnected) sendAll();
  });

  // By the time that a look is answered, the draft may be finished. Events of a removed element do not reach the document.
  document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr, pathInfo } }) => {
    if (!target.matches("[data-aside]")) return;
    target.addEventListener("htmx:beforeOnLoad", (event) => {
      if (!target.isConnected || xhr.status !== 200 || !xhr.responseURL.includes(pathInfo.requestPath)) event.preventDefault();
    });
  });

  addEventListener("beforeunload", (event) => edits.length && event.preventDefault());
})();
