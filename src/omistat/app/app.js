const send = (name, value) => Shiny.setInputValue(name, value, { priority: "event" });

// Say beside the input that a file is too large, without sending it. The server checks too.
document.addEventListener("change", (event) => {
  const { target } = event;
  if (target.dataset?.view) send("present", [target.dataset.view, target.value]);
  if (target.type !== "file") return;
  const { maxBytes, message } = document.getElementById("limit").dataset;
  const notice = target.closest(".upload").querySelector(".too-large");
  notice.textContent = message;
  notice.hidden = [...target.files].every((file) => file.size <= maxBytes);
  if (!notice.hidden) {
    event.stopPropagation();
    target.value = "";
  }
}, true);

document.addEventListener("click", async ({ target }) => {
  if (target.dataset?.event) send(target.dataset.event, target.dataset.value);
  if (target.id !== "copy_python") return;
  const code = document.getElementById("python");
  getSelection().selectAllChildren(code); // for hosts where the clipboard is not allowed
  await navigator.clipboard?.writeText(code.textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Selected: press Ctrl+C";
});

// A problem may land in a closed part of the form. It, or the results on a narrow screen, may lie
// beyond the edge of the window. An output that has left the page has no element.
$(document).on("shiny:value", ({ name, value }) => {
  const output = document.getElementById(name);
  if (!output || !value?.html) return;
  if (name.startsWith("problem_")) {
    const form = output.closest("details") ?? output.closest("#files")?.querySelector("details");
    form?.setAttribute("open", ""); // where the remedies for a file are, too
    setTimeout(() => output.firstElementChild?.scrollIntoView({ block: "center" }), 100);
  } else if (name === "results") {
    setTimeout(() => document.getElementById("tab").scrollIntoView({ block: "start" }), 100);
  }
});

$(document).on("shiny:disconnected", () => {
  const notice = document.getElementById("lost");
  notice.hidden = false;
  for (const part of document.querySelectorAll(".sidebar, .actions, .views")) part.inert = true;
});

// Leaving the page deletes the visitor's files.
addEventListener("beforeunload", (event) => {
  const isLive = document.getElementById("lost").hidden;
  if (isLive && document.querySelector(".files, .finding")) event.preventDefault();
});
