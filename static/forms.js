// Fields that depend on others, and typing that outlasts a redraw.
(() => {
  "use strict";
  const CONTROLS = "input, select, textarea";

  // data-when='{"name": ["value"]}' shows its element while each of those fields has one of the values.
  function showWhatApplies() {
    for (const part of document.querySelectorAll("[data-when]")) {
      const { elements } = part.closest("form");
      const conditions = Object.entries(JSON.parse(part.dataset.when));
      part.hidden = !conditions.every(([name, values]) => values.includes(elements[name].value));
    }
    // A disabled field is neither required nor sent.
    for (const control of document.querySelectorAll(`[data-when] :is(${CONTROLS})`)) {
      control.disabled = Boolean(control.closest("[data-when][hidden]"));
    }
  }

  htmx.onLoad(showWhatApplies);
  document.addEventListener("input", ({ target }) => target.matches("select, [type=radio]") && showWhatApplies(), true);

  // A fault was about the text that is now being changed.
  document.addEventListener("input", ({ target }) => {
    const field = target.closest?.(".settings .field");
    field?.querySelector(".fault")?.remove();
    field?.querySelectorAll("[aria-invalid]").forEach((control) => control.removeAttribute("aria-invalid"));
  });

  // A secret's field is kept over a redraw, so it has not heard of its fault.
  htmx.onLoad((root) => {
    for (const secret of root.querySelectorAll(".settings [id^=id-]")) {
      const notes = [...secret.closest(".field").querySelectorAll(".help[id], .fault[id]")];
      secret.setAttribute("aria-describedby", notes.map(({ id }) => id).join(" "));
      secret.ariaInvalid = notes.some((note) => note.matches(".fault")) ? "true" : null;
    }
  });

  // The browser cannot point at an empty required field that is folded away.
  document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

  // An answer draws the form as it was sent. Under data-keeps-typing, what was entered since then is put back.
  const entries = new Map();
  let focus = null;
  const isToggle = (control) => control.matches("[type=checkbox], [type=radio]");
  const twinOf = (old) =>
    [...document.getElementsByName(old.name)].find((control) => !isToggle(old) || control.value === old.value);

  document.addEventListener("input", ({ target }) => target.name && entries.set(target, performance.now()));
  document.addEventListener("htmx:beforeSend", ({ detail }) => (detail.xhr.sentAt = performance.now()));
  document.addEventListener("htmx:beforeSwap", () => (focus = document.activeElement));

  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    const keeps = detail.requestConfig?.elt.matches("[data-keeps-typing]");
    for (const [old, enteredAt] of entries) {
      if (old.isConnected) continue;
      entries.delete(old);
      const control = keeps && enteredAt > detail.xhr.sentAt && twinOf(old);
      if (!control) continue;
      Object.assign(control, isToggle(old) ? { checked: old.checked } : { value: old.value });
      entries.set(control, enteredAt);
    }
    showWhatApplies();
    const focused = keeps && focus?.name && focus !== document.activeElement && twinOf(focus);
    if (focused) focused.focus({ preventScroll: true });
    if (keeps && focus?.name && focus.selectionStart != null) twinOf(focus)?.setSelectionRange(focus.selectionStart, focus.selectionEnd);
  });

  document.addEventListener("click", ({ target }) => {
    const secret = document.getElementById(target.dataset.generates);
    if (!secret) return;
    const bytes = crypto.getRandomValues(new Uint8Array(20));
    secret.type = "text";
    secret.value = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    secret.dispatchEvent(new Event("input", { bubbles: true }));
    secret.select();
    secret.closest(".field").querySelector("[role=status]").hidden = false;
  });

  // What a test said was about other settings.
  document.addEventListener("input", ({ target }) => target.closest?.(".card")?.querySelector("[data-test-result]")?.replaceChildren());

  // A button of a test's result with data-fills="name" puts its value into that field, and tests again.
  document.addEventListener("click", ({ target }) => {
    if (!target.dataset.fills) return;
    target.form.elements[target.dataset.fills].value = target.value;
    target.closest(".card").querySelector("[name=test]").click();
  });

  // data-removes="selector" takes that ancestor out of its form, which counts as an edit.
  document.addEventListener("click", ({ target }) => {
    const { form, dataset } = target;
    if (!dataset.removes) return;
    target.closest(dataset.removes).remove();
    form.dispatchEvent(new Event("input"));
  });

  // A search box with data-filters="id" hides those of that list's items that lack one of its words.
  document.addEventListener(
    "input",
    (event) => {
      const list = document.getElementById(event.target.dataset.filters);
      if (!list) return;
      event.stopPropagation(); // It is no edit.
      const words = event.target.value.toLowerCase().split(/\s+/);
      for (const item of list.querySelectorAll("[data-words]")) item.hidden = !words.every((word) => item.dataset.words.includes(word));
    },
    true,
  );
  document.addEventListener("keydown", (event) => event.key === "Enter" && event.target.dataset.filters && event.preventDefault());

  // A long form's first fault may lie out of sight, above the button or below it.
  document.addEventListener("htmx:afterSettle", ({ detail }) => {
    if (!detail.target?.matches("body, main")) return;
    const fault = document.querySelector("#screen :is([aria-invalid=true], .variable .fault, [data-in-sight])");
    if (fault) setTimeout(() => fault.scrollIntoView({ block: "center" }));
  });

  htmx.onLoad((root) => {
    const chosen = root.querySelector("[data-words]:has(:checked)");
    if (chosen) chosen.parentElement.scrollTop = chosen.offsetTop - chosen.offsetHeight;
  });
})();
