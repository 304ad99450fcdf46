// The file input covers the drop zone, so the browser does the dropping itself.
for (const input of document.querySelectorAll(".drop input")) {
  const zone = input.closest(".drop");
  input.addEventListener("dragenter", () => zone?.classList.add("over"));
  input.addEventListener("dragleave", () => zone?.classList.remove("over"));
  input.addEventListener("change", () => {
    if (input instanceof HTMLInputElement) {
      zone?.querySelector("span")?.replaceChildren(input.files?.[0]?.name ?? "");
    }
  });
}

for (const form of document.forms) {
  if (form.classList.contains("live")) {
    form.addEventListener("change", () => form.submit());
  }
}

/** Shows the apply's counts until it ends. */
async function watch() {
  /** @type {{counters: Record<string, number>, done: boolean}} */
  const { counters, done } = await (await fetch("progress")).json();
  for (const name of ["processed", "imported", "errors"]) {
    document.getElementById(name)?.replaceChildren(String(counters[name]));
  }
  if (done) {
    location.reload();
  } else {
    setTimeout(watch, 200);
  }
}

if (document.querySelector("progress")) {
  watch();
}
