// Say beside the input that a file is too large, without sending it. The server checks too.
document.addEventListener("change", (event) => {
  const box = event.target.type === "file" && event.target.closest("[data-max-bytes]");
  if (!box) return;
  const tooLarge = [...event.target.files].some((file) => file.size > box.dataset.maxBytes);
  box.querySelector(".too-large").hidden = !tooLarge;
  if (tooLarge) {
    event.stopPropagation();
    event.target.value = "";
  }
}, true);

document.addEventListener("click", async (event) => {
  if (event.target.id !== "copy_python") return;
  const code = document.getElementById("python");
  getSelection().selectAllChildren(code); // for hosts where the clipboard is not allowed
  await navigator.clipboard?.writeText(code.textContent);
  event.target.textContent = navigator.clipboard ? "Copied" : "Selected: press Ctrl+C";
});

// A problem may land in a closed part of the form, or beyond the edge of the window.
$(document).on("shiny:value", ({ name, value, target }) => {
  if (!name.startsWith("problem_") || !value?.html) return;
  target.closest("details")?.setAttribute("open", "");
  setTimeout(() => target.firstElementChild?.scrollIntoView({ block: "center" }), 100);
});
