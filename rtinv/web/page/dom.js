// Small tools for the document. Text goes in through `textContent` alone, so a label is never markup.

export const element = (id) => document.getElementById(id);

export const chosen = (group) => group.querySelector(":checked")?.value;

/** Leaves the document alone if nothing changed, since this is called for every picture. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function showProblem(text) {
  setText(element("problem"), text ?? "");
  element("problem").hidden = !text;
}

/** Wraps what a control does, so that its failure is shown and the last one cleared. */
export function reported(action) {
  return async (...values) => {
    showProblem(null);
    try {
      await action(...values);
    } catch (error) {
      showProblem(error.message);
    }
  };
}

export function pickFile(use) {
  const picker = Object.assign(document.createElement("input"), { type: "file", accept: "audio/*,video/*" });
  picker.onchange = () => use(picker.files[0]);
  picker.click();
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
