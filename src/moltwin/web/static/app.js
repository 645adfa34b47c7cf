// Small comforts. Every page works without them.
"use strict";

// Say that a slow form is at work, send it once, and refuse an oversized upload before sending.
for (const form of document.forms) {
  const chosen = [...form.querySelectorAll("input[type=file]")];
  form.addEventListener("change", () => {
    const size = chosen.flatMap((input) => [...input.files]).reduce((n, file) => n + file.size, 0);
    chosen[0]?.setCustomValidity(size > Number(form.dataset.most) ? form.dataset.tooLarge : "");
  });
  form.addEventListener("submit", (event) => {
    const button = event.submitter;
    if (form.ariaBusy) return event.preventDefault();
    if (!button?.dataset.busy) return;
    const label = button.textContent;
    form.ariaBusy = "true";
    button.textContent = button.dataset.busy;
    addEventListener("pagehide", () => {
      form.ariaBusy = null;
      button.textContent = label;
    });
  });
}

// Follow a run by fetching its own page, so that the wording stands in one place.
const followed = document.querySelector("[data-follow]");
async function follow() {
  const progress = document.getElementById("progress");
  try {
    const text = await (await fetch(location.href)).text();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    const state = fresh.querySelector("[data-follow]")?.dataset.follow;
    if (state !== followed.dataset.follow) return location.reload();
    const next = fresh.getElementById("progress");
    if (!next.isEqualNode(progress)) progress.replaceWith(next);
  } catch {
    progress.querySelector("p").textContent =
      "moltwin is not answering. The run resumes when moltwin serve is started again.";
  }
  setTimeout(follow, 1000);
}
if (followed) setTimeout(follow, 500);

// Let a report take its full height, with no scroll bar of its own.
for (const frame of document.querySelectorAll("iframe.report")) {
  const fit = () => {
    const body = frame.contentDocument?.body;
    if (!body?.children.length) return;
    new ResizeObserver(() => (frame.style.height = `${body.offsetHeight + 4}px`)).observe(body);
  };
  frame.addEventListener("load", fit);
  fit();
}
