// Logs what a reader would stumble on, and then how many figures it looked at.
window.addEventListener("load", () => {
  if (document.documentElement.scrollWidth > window.innerWidth) console.error("the page is too wide");
  for (const table of document.querySelectorAll(".table")) {
    if (table.scrollWidth > table.clientWidth) console.error(`a table is too wide in ${table.parentElement.id}`);
    const cut = table.scrollHeight > table.clientHeight + 1;
    if (cut && table.querySelectorAll("tbody tr").length <= 40) console.error(`rows are hidden in ${table.parentElement.id}`);
  }
  const stage = document.createElement("div").attachShadow({ mode: "open" });
  document.body.append(stage.host);
  for (const image of document.images) {
    const section = image.parentElement.id;
    if (image.naturalWidth === 0) {
      console.error(`a figure is missing in ${section}`);
      continue;
    }
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (character) => character.charCodeAt(0));
    stage.replaceChildren(new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml").documentElement);
    const frame = stage.firstChild.getBoundingClientRect();
    for (const text of stage.querySelectorAll("text")) {
      const box = text.getBoundingClientRect();
      const beyond = Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
      if (beyond > 1) console.error(`${text.textContent} is clipped in ${section}`);
    }
  }
  console.log(`${document.images.length} figures`);
});
