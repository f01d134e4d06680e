// The little that htmx and CSS leave to do.
"use strict";

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

htmx.onLoad((root) => {
  for (const time of root.querySelectorAll("time[datetime]")) {
    time.title = time.dateTime;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
  const zone = root.querySelector(`[data-local-zone] [value="${localTime.resolvedOptions().timeZone}"]`);
  if (zone) zone.selected = true;
});

document.addEventListener("htmx:xhr:progress", ({ target, detail }) => {
  const bar = target.matches(".dropzone") && target.querySelector("progress");
  if (bar && detail.lengthComputable) {
    bar.hidden = false;
    bar.value = Math.max(bar.value, detail.loaded / detail.total);
  }
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const notice = document.getElementById("offline");
  if (notice && detail.xhr.status) notice.hidden = true;
});

document.addEventListener("htmx:sendError", () => {
  const notice = document.getElementById("offline");
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
});

// Otherwise choosing the same file again would be no change, and would upload nothing.
document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  if (target.matches(".dropzone") && !detail.xhr.repeated) {
    target.reset();
    Object.assign(target.querySelector("progress"), { hidden: true, value: 0 });
  }
});

// A separator that is one space cannot be seen, so typing replaces it.
for (const name of ["focusin", "click"]) {
  document.addEventListener(name, ({ target }) => target.matches(".step-form input") && target.value === " " && target.select());
}

// "Create …" opens the form in place, by choosing the list's first new item. In an iframe, the host may take it over.
document.addEventListener("click", ({ target }) => {
  const list = document.getElementById(target.closest("[data-creates]")?.dataset.creates);
  if (list && !list.value.startsWith("new:")) {
    list.value = list.querySelector("[value^='new:']").value;
    list.dispatchEvent(new Event("change", { bubbles: true }));
  }
});

// A new page starts at its heading, for the keyboard and for screen readers.
document.addEventListener("htmx:afterSettle", ({ detail }) => {
  const heading = detail.target === document.body && document.hasFocus() && document.querySelector("h1");
  if (heading && document.activeElement === document.body) {
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
  }
});

htmx.onLoad((root) => {
  const grid = root.querySelector("#fix-grid");
  const cell = grid?.querySelector("td:has(small)");
  if (cell && cell.offsetLeft + cell.offsetWidth > grid.clientWidth) grid.scrollLeft = cell.offsetLeft - grid.clientWidth / 2;
});

// In the fix grid, Enter goes on to the next bad cell, once it has had its own effect of saving this one.
document.addEventListener("keydown", ({ key, target, isComposing }) => {
  if (key !== "Enter" || isComposing || !target.matches("#fix-grid input")) return;
  const bad = document.querySelectorAll("#fix-grid tr:not(:has(.dropped)) td:has(small.error) :is(input, textarea)");
  const next = [...bad].find((cell) => target.compareDocumentPosition(cell) === Node.DOCUMENT_POSITION_FOLLOWING);
  if (next) setTimeout(() => (next.focus(), next.select()));
});
