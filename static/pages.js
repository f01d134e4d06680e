// The little that htmx and CSS leave to do: local times, upload progress and word of a lost connection.
"use strict";

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

htmx.onLoad((root) => {
  for (const time of root.querySelectorAll("time[datetime]")) {
    time.title = time.dateTime;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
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

document.addEventListener("htmx:sendError", ({ target }) => {
  document.getElementById("offline").hidden = false;
  if (target.matches(".dropzone")) {
    // Otherwise choosing the same file again would be no change, and would upload nothing.
    target.reset();
    Object.assign(target.querySelector("progress"), { hidden: true, value: 0 });
  }
});
